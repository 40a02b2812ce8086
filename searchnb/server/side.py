"""A side process: takes jobs from its standard input until the server is gone."""

import gc
import os
import pickle
import signal
import sys
import threading
import time
from queue import SimpleQueue
from typing import Any, BinaryIO

from searchnb.classifier import Classifier
from searchnb.scoring.upkeep import catch_up
from searchnb.server.errors import as_refusal, log
from searchnb.server.reporting import start_log
from searchnb.server.settings import YOUNG_OBJECTS

_UPKEEP_SECONDS, _SECONDS_AFTER_FAILURE = 0.2, 10


def _take_jobs(pipe: BinaryIO, jobs: SimpleQueue[Any]) -> None:
    """A thread of its own notices the server's end even during a job. Commits are atomic."""
    try:
        while True:
            jobs.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _keep_up(classifier: Classifier) -> None:
    """Refit and merge beside the writes, whoever makes them."""
    tidy = None
    while True:
        time.sleep(_UPKEEP_SECONDS)
        try:
            if (commit := classifier.commit) != tidy and not catch_up(classifier._full):
                tidy = commit
        except Exception as error:
            log.error("refitting or merging failed: %s", as_refusal(error).code)
            time.sleep(_SECONDS_AFTER_FAILURE)


def _opened(path: str, timeout: float, *, writer: bool) -> Classifier:
    classifier = Classifier.open(path, timeout=timeout, defer=True)
    if writer:
        threading.Thread(target=_keep_up, args=[classifier], daemon=True).start()
    return classifier


def main(role: str, path: str, timeout: str) -> None:
    # A supervisor may signal every process at once, while the server has requests to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that no stray print is taken for one
    # On Windows, a library that looks at standard input as it loads would wait for the next job.
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    start_log()
    gc.set_threshold(YOUNG_OBJECTS)
    jobs: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_take_jobs, args=[pipe, jobs], daemon=True).start()
    classifier = None
    while True:
        function, arguments = jobs.get()
        try:
            classifier = classifier or _opened(path, float(timeout), writer=role == "writer")
            result = pickle.dumps(function(classifier, *arguments))
        except Exception as error:
            result = pickle.dumps(as_refusal(error))
        results.write(result)
        results.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
