"""The examples in docstrings run, and every public call has one."""

import doctest
import importlib
import inspect

import pytest

from searchnb import Classifier
from searchnb.classifier.pool import Pool
from tests.helpers import ROOT

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "searchnb").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]
EXAMPLES = [
    test
    for name in MODULES
    for test in doctest.DocTestFinder().find(importlib.import_module(name))
    if test.examples
]
CALLS = [(kind, name) for kind in (Classifier, Pool) for name in dir(kind) if name[0] != "_"]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda test: test.name)
def test_example(example, tmp_path, monkeypatch):
    """A call of `Classifier` starts from the `clf` of that class's own example."""
    monkeypatch.chdir(tmp_path)
    if example.name.startswith("searchnb.classifier.") and example.name.count(".") > 2:
        example.globs["Classifier"] = Classifier
        for step in doctest.DocTestParser().get_examples(Classifier.__doc__):
            exec(step.source, example.globs)
    if ".Pool." in example.name:
        for step in doctest.DocTestParser().get_examples(Pool.__doc__):
            exec(step.source, example.globs)
    report = []
    result = doctest.DocTestRunner().run(example, out=report.append)
    assert result.failed == 0, "".join(report)


@pytest.mark.parametrize(("kind", "name"), CALLS)
def test_every_public_call_documents_its_arguments_and_has_an_example(kind, name):
    call = getattr(kind, name)
    assert ">>> " in call.__doc__
    for parameter in inspect.signature(call).parameters.values() if callable(call) else ():
        if parameter.name != "self" and parameter.kind != parameter.VAR_KEYWORD:
            assert f"{parameter.name}: " in call.__doc__
