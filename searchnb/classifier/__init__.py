"""The library's front: one object for each collection or exported file."""

from searchnb.classifier.browsing import Browsing
from searchnb.classifier.keeping import Keeping
from searchnb.classifier.labelling import Labelling
from searchnb.classifier.measuring import Measuring


class Classifier(Labelling, Browsing, Measuring, Keeping):
    """A collection of labelled texts that classifies others. Get one from `create` or `open`.

    Threads may share it, and it can be sent to a process. Wherever a `method` can be named,
    further keywords are that method's options. The examples on its calls start from this one:

    >>> clf = Classifier.create("headlines")
    >>> summary = clf.add_many([
    ...     ("体育", "主队点球大战险胜夺得冠军"), ("体育", "女排连赢三局晋级决赛"),
    ...     ("财经", "央行宣布降息释放流动性"), ("财经", "多家银行下调存款利率"),
    ... ])
    >>> clf.classify("央行下调利率").label
    '财经'
    """
