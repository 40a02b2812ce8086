"""The `demo` command."""

import os
import shlex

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


def _serve_sample(context: click.Context) -> None:
    """The labelled headlines are its documents, and a hundred others its pool."""
    import tempfile
    from importlib.resources import files

    from searchnb.classifier import Classifier
    from searchnb.cli.serve import serve
    from searchnb.files.inputs import MemoryFile
    from searchnb.files.labelled import Reader

    labelled, unlabelled = (
        MemoryFile(name, (files("searchnb") / "sample" / name).read_bytes())
        for name in ("headlines.tsv", "unlabelled.tsv")
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with Classifier.create(os.path.join(folder, "demo")) as classifier:
            classifier.add_many(Reader(labelled))
            classifier.pool.add(unlabelled)
        click.echo("The sample is model-written. What you do with it is discarded at Ctrl-C.")
        context.invoke(serve, path=classifier.path, port=0, open_browser=True)


@click.command()
@click.option("--serve", is_flag=True, help="Open the workbench on the corpus, in a browser.")
@click.pass_context
def demo(context: click.Context, serve: bool) -> None:
    """Show the main commands on a small built-in corpus. It leaves nothing behind.

    Example: searchnb demo
    """
    import tempfile
    from importlib.resources import as_file, files

    if serve:
        _serve_sample(context)
        return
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
