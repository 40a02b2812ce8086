import itertools
import os
import sys
from pathlib import Path

import pytest

from searchnb import Classifier
from tests.helpers import NEWS

if sys.platform == "win32":  # the tests' own files and pipes are UTF-8 with plain line ends
    os.environ["PYTHONIOENCODING"] = "utf-8"
    _read, _write = Path.read_text, Path.write_text
    Path.read_text = lambda path, encoding="utf-8", **rest: _read(path, encoding, **rest)
    Path.write_text = lambda path, text, encoding="utf-8", newline="", **rest: _write(
        path, text, encoding, newline=newline, **rest
    )


@pytest.fixture
def make(tmp_path):
    numbers = itertools.count()

    def build(rows=(), **settings):
        classifier = Classifier.create(tmp_path / f"collection{next(numbers)}", **settings)
        classifier.add_many(rows)
        return classifier

    return build


@pytest.fixture
def news(make):
    return make(NEWS)
