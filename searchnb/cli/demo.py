"""The `demo` command."""

import shlex
import tempfile
from importlib.resources import as_file, files

import click

_STEPS = [
    ("Index a small, model-written corpus of headlines.", ["index", "headlines.tsv"]),
    ("Each class has a Whoosh index of its own.", ["info", "--words"]),
    (
        "Classify with the default method.",
        ["classify", "央行宣布下调存款利率", "主队加时赛绝杀晋级决赛"],
    ),
    (
        "The paper's method asks the indexes for N(w|c).",
        ["classify", "--method", "search", "央行宣布下调存款利率", "主队加时赛绝杀晋级决赛"],
    ),
    ("There is no class for weather yet.", ["classify", "台风明天登陆沿海有暴雨"]),
    (
        "Append one. Nothing is retrained.",
        [
            "add",
            "天气",
            "台风逼近沿海地区将有暴雨",
            "冷空气南下明天大幅降温",
            "气象台发布暴雨橙色预警",
        ],
    ),
    ("The next call knows it.", ["classify", "台风明天登陆沿海有暴雨"]),
    ("And says why.", ["explain", "台风明天登陆沿海有暴雨", "--similar", "1"]),
]


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Show the main commands on a small built-in corpus. It leaves nothing behind.

    Example: searchnb demo
    """
    group = context.find_root().command
    sample = files("searchnb") / "sample" / "headlines.tsv"
    with tempfile.TemporaryDirectory() as folder, as_file(sample) as path:
        for comment, arguments in _STEPS:
            click.secho(f"# {comment}", dim=True)
            shown = " ".join(shlex.quote(a) if a.isascii() else a for a in arguments)
            click.secho(f"$ searchnb {shown}", bold=True)
            real = [
                str(path) if argument == "headlines.tsv" else argument for argument in arguments
            ]
            group.main([*real, "--index", folder], standalone_mode=False)
            click.echo()
