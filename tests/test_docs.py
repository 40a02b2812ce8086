import os
import re
import shlex
import shutil
import subprocess
import sys

import click
import pytest

from searchnb import Classifier
from searchnb.cli import cli
from tests.helpers import ROOT, python


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return "\n".join(found)


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/api.md", "docs/answers.md"])
def test_python_examples_run(page, tmp_path):
    child = python(blocks(page, "python"), cwd=tmp_path, stderr=subprocess.PIPE)
    assert (child.communicate()[1].decode(), child.returncode) == ("", 0)


def run_page(page, tmp_path):
    if sys.platform == "win32":
        pytest.skip("the examples are for a POSIX shell")
    script = f'searchnb() {{ "{sys.executable}" -m searchnb "$@"; }}\n'
    script += blocks(page, "sh")
    environment = {name: value for name, value in os.environ.items() if name != "SEARCHNB_INDEX"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readmes_commands_run_in_a_clone(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "searchnb" / "sample", tmp_path / "searchnb" / "sample")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SEARCHNB_INDEX", raising=False)
    for line in re.findall("^searchnb (?!serve)(.*)", blocks(page, "sh"), re.MULTILINE):
        assert not cli.main(shlex.split(line, comments=True), standalone_mode=False)
    assert "天气" in Classifier.open("indexes/default").labels


def test_the_page_on_history_runs(tmp_path):
    run_page("docs/history.md", tmp_path)
    classes = Classifier.open(tmp_path / "indexes" / "default").info()["classes"]
    assert classes == {"体育": 2, "娱乐": 1, "财经": 2}


def test_the_page_on_labelling_runs(tmp_path):
    run_page("docs/labelling.md", tmp_path)
    assert (tmp_path / "answers.csv").read_text("utf-8").count(",person,") == 5
    child = python(blocks("docs/labelling.md", "python"), cwd=tmp_path, stderr=subprocess.PIPE)
    assert (child.communicate()[1].decode(), child.returncode) == ("", 0)


def test_the_page_on_embeddings_runs(tmp_path):
    run_page("docs/embeddings.md", tmp_path)
    found = Classifier.open(tmp_path / "indexes" / "default").classify_many(["降息", "决赛"])
    assert found.labels == ["财经", "体育"]


@pytest.mark.parametrize("page", ["docs/guide.md", "docs/guide.zh.md"])
def test_the_guide_runs(page, tmp_path):
    run_page(page, tmp_path)
    classes = Classifier.open(tmp_path / "indexes" / "both").info()["classes"]
    assert classes == {"体育": 4, "气象": 1, "财经": 5}


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_and_option_is_documented(name):
    page, command = (ROOT / "docs" / "cli.md").read_text("utf-8"), cli.commands[name]
    own = next(row for row in page.splitlines() if re.match(rf"\| `{name}[ `]", row))
    shared = [row.split("|") for row in page.split("## Shared options")[1].splitlines()]
    own += "".join(r[1] for r in shared if len(r) > 3 and re.search(f"`{name}`|all but", r[2]))
    assert f"searchnb {name}" in command.help
    options = [p.opts[-1] for p in command.params if isinstance(p, click.Option)]
    assert [option for option in options if not re.search(rf"{option}(?![\w-])", own)] == []


def test_every_public_call_is_documented():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    public = [name for name in dir(Classifier) if name[0] != "_"]
    assert [name for name in public if not re.search(rf"[`.]{name}[(`]", page)] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(
        r"^python3.*pytest$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE
    )
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")
