"""One turn at a collection that systems pass between them: `python -m tests.crossing FOLDER`."""

import json
import sys
from pathlib import Path

import numpy as np

from searchnb import Classifier
from tests.helpers import NEWS, QUERIES

if __name__ == "__main__":
    collection, export, record = (Path(sys.argv[1], name) for name in ("新闻", "a.snb", "a.json"))
    if record.exists():
        system, documents, probabilities = json.loads(record.read_bytes())
        classifier = Classifier.open(collection)
        assert not classifier._collection.current().outdated
        assert Classifier.check(collection).problems == []
        assert sorted(document.text for document in classifier.documents()) == documents
        for source in classifier, Classifier.open(export):
            found = source.classify_many(QUERIES).probabilities
            np.testing.assert_allclose(found, probabilities, atol=1e-6)
        classifier.undo()
        print(f"{sys.platform} has read what {system} wrote")
    else:
        classifier = Classifier.create(collection, user_words=["下调利率"])
        classifier.add_many(NEWS)
    classifier.add(sys.platform, "兩行\r\n文字\x1a😀")
    classifier.remove(*NEWS[0])
    classifier.export(export)
    documents = sorted(document.text for document in classifier.documents())
    probabilities = classifier.classify_many(QUERIES).probabilities.tolist()
    record.write_text(json.dumps([sys.platform, documents, probabilities]), "ascii")
