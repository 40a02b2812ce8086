"""scikit-learn, local workers and Dask."""

import os
import pickle

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from searchnb import Classifier, Reader
from searchnb.sklearn import SearchNBClassifier
from tests.helpers import contents, counts, made_up, run

ROWS = made_up(240)
TEXTS = [text for _, text in ROWS]
Y = np.array([{"c0": 10, "c1": 2, "c2": 33, "c3": -1}[label] for label, _ in ROWS])


def test_estimator_in_pipelines_and_searches():
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), SearchNBClassifier())
    assert cross_val_score(pipeline, TEXTS, Y, cv=3).mean() > 0.65
    grid = {"options": [{"alpha": 0.5}, {"alpha": 500}]}
    search = GridSearchCV(SearchNBClassifier("multinomial"), grid, cv=2, scoring="neg_log_loss")
    assert search.fit(TEXTS, Y).best_params_ == {"options": {"alpha": 0.5}}
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(TEXTS)


def test_partial_fit_pickling_and_repeats():
    whole = SearchNBClassifier("multinomial").fit(TEXTS * 2, [*Y, *Y])
    grown = SearchNBClassifier("multinomial").partial_fit(TEXTS, Y).partial_fit(TEXTS, Y)
    assert (len(grown.classifier_), grown.classes_.tolist()) == (480, [-1, 2, 10, 33])
    data, folder = pickle.dumps(grown), grown.classifier_.path
    del grown
    assert not os.path.exists(folder)
    assert pickle.loads(data).predict_proba(TEXTS) == pytest.approx(whole.predict_proba(TEXTS))
    assert whole.predict(["", "w0 w1 w2"]).tolist() == [-1, 10]


@pytest.fixture
def files(tmp_path):
    rows = made_up(3000, classes=12)
    for part in range(6):
        (tmp_path / f"{part}.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in rows[part::6]))
    return sorted(tmp_path.glob("*.tsv"))


def assert_same_through_the_cli(files, expected, *option):
    path = files[0].parent / "spread"
    run("index", *files, "-i", path, *option)
    assert counts(Classifier.open(path)) == counts(expected)
    expected_scores = expected.classify_many(TEXTS).probabilities
    assert Classifier.open(path).classify_many(TEXTS).probabilities == pytest.approx(
        expected_scores, abs=1e-3
    )
    inputs = [word for file in files for word in ("-f", file)]
    assert (
        run("classify", *inputs, "-i", path, *option).stdout
        == run("classify", *inputs, "-i", path).stdout
    )


def test_local_workers(make, files):
    assert_same_through_the_cli(files, make(Reader(files)), "--workers", 2)


@pytest.mark.skipif(os.name == "nt", reason="a local cluster does not start under Wine")
def test_dask_even_with_a_worker_killed_midway(make, files):
    expected, spread = make(Reader(files)), make()
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        executor, victim = client.get_executor(pure=False), min(client.run(os.getpid).values())
        submit, submitted = executor.submit, []

        def submit_and_kill(*arguments):
            submitted.append(submit(*arguments))
            if len(submitted) == 8:
                submitted[1].result()
                psutil.Process(victim).kill()
            return submitted[-1]

        executor.submit = submit_and_kill
        spread.add_many(Reader(files, executor=executor), executor=executor)
        assert len(submitted) > 8
        assert (contents(spread), counts(spread)) == (contents(expected), counts(expected))
        assert_same_through_the_cli(files, expected, "--scheduler", cluster.scheduler_address)
