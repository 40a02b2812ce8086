import itertools

import pytest

from searchnb import Classifier
from tests.helpers import NEWS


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
