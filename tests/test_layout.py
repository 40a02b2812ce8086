"""Imports run one way, and only the public nouns lie at the top of the package."""

import ast
import contextlib
import inspect

import pytest

import searchnb
from tests.helpers import ROOT

PACKAGE = ROOT / "searchnb"
LAYERS = [
    "__main__ __init__",
    "cli",
    "server sklearn",
    "workflows",
    "classifier",
    "labelling",
    "browsing",
    "reports",
    "evaluation",
    "scoring",
    "methods",
    "collection",
    "vectors",
    "counts store",
    "text",
    "files",
    "prediction",
    "documents runtime",
    "errors",
]
HEIGHT = {name: -depth for depth, names in enumerate(LAYERS) for name in names.split()}
# A result shows itself as a page through a late import.
UPWARD = {("evaluation", "reports")}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield node.module


def sources():
    return ((p.relative_to(PACKAGE).parts[0].removesuffix(".py"), p) for p in PACKAGE.rglob("*.py"))


def test_imports_run_down_the_layers():
    wrong = [
        (str(path.relative_to(ROOT)), module)
        for layer, path in sources()
        for module in imports(path)
        if module.startswith("searchnb.") and (other := module.split(".")[1]) != layer
        if HEIGHT[other] >= HEIGHT[layer] and (layer, other) not in UPWARD
    ]
    assert wrong == []


def test_only_the_store_knows_whoosh():
    users = {layer for layer, path in sources() for m in imports(path) if m.startswith("whoosh")}
    assert users == {"store"}


def test_only_the_runtime_knows_the_systems_apart():
    own = {"fcntl", "msvcrt", "portalocker", "resource", "mmap"}
    users = {path.name for _, path in sources() for module in imports(path) if module in own}
    assert users == {"system.py"}


def test_only_the_public_nouns_are_loose_files():
    loose = {path.stem for path in PACKAGE.glob("*.py")}
    assert loose == {"__init__", "__main__", "documents", "errors", "prediction", "sklearn"}


@pytest.mark.parametrize("name", searchnb.__all__)
def test_every_public_signature_can_be_inspected(name):
    """It cannot if an annotation names what is imported only for the type checker."""
    exported = getattr(searchnb, name)
    for attribute, member in inspect.getmembers(exported, callable):
        if attribute[0] != "_" or attribute in ("__init__", "__new__"):
            with contextlib.suppress(ValueError):  # some built-in ones have none
                inspect.signature(member)


@pytest.mark.parametrize("name", searchnb.__all__)
def test_every_exported_name_can_be_had_and_says_what_it_is(name):
    exported = getattr(searchnb, name)
    assert exported.__name__ == name
    assert not exported.__doc__.startswith(f"{name}(")  # which is what Python makes up
