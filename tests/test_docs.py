import os
import re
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


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/api.md"])
def test_python_examples_run(page, tmp_path):
    child = python(blocks(page, "python"), cwd=tmp_path, stderr=subprocess.PIPE)
    assert (child.communicate()[1].decode(), child.returncode) == ("", 0)


def test_the_guide_runs(tmp_path):
    script = f'searchnb() {{ "{sys.executable}" -m searchnb "$@"; }}\n'
    script += blocks("docs/guide.md", "sh")
    environment = {name: value for name, value in os.environ.items() if name != "SEARCHNB_INDEX"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    classes = Classifier.open(tmp_path / "indexes" / "both").info()["classes"]
    assert classes == {"体育": 4, "气象": 1, "财经": 5}


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_and_option_is_documented(name):
    page, command = (ROOT / "docs" / "cli.md").read_text("utf-8"), cli.commands[name]
    assert f"| `{name}" in page
    assert f"searchnb {name}" in command.help
    for option in command.params:
        assert not isinstance(option, click.Option) or option.opts[-1] in page


def test_every_public_call_is_documented():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in vars(Classifier) if name[0] != "_" and name not in page] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*pytest$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")
