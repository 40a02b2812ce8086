"""The `searchnb` command. Each subcommand parses, calls the library and prints."""

import gc
import glob
import os
import sys
import warnings
from contextlib import suppress
from typing import Any

import click

from searchnb import __version__
from searchnb.cli import (
    classify,
    demo,
    history,
    index,
    inspect,
    label,
    maintain,
    measure,
    serve,
    settings,
    write,
)
from searchnb.cli.options import refuse_repeats
from searchnb.cli.output import note
from searchnb.errors import SearchNBError
from searchnb.runtime.processes import Terminated, end_as_on_ctrl_c


class _Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            refuse_repeats(command, click.Context(command, ctx, name), rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Terminated as signal:  # click would take it for Ctrl-C
            note("Terminated.")
            return 128 + signal.args[0]


def _matches(_context: Any, _parameter: Any, names: tuple[str, ...]) -> tuple[str, ...]:
    """Windows' shells leave `*.csv` to the program. click would expand it in texts too."""
    return tuple(
        match
        for name in names
        for match in ([] if os.path.exists(name) else sorted(glob.glob(name))) or [name]
    )


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="searchnb")
def cli() -> None:
    """Classify short texts with Naive Bayes over one Whoosh index per class.

    Start with: searchnb demo
    """


for _module in (
    index,
    label,
    write,
    classify,
    inspect,
    measure,
    history,
    settings,
    maintain,
    serve,
    demo,
):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            cli.add_command(_command)
            for _parameter in _command.params if sys.platform == "win32" else ():
                if _parameter.name in ("sources", "files", "others"):
                    _parameter.callback = _matches


def _run() -> int:
    try:
        status = cli.main(standalone_mode=False, prog_name="searchnb", windows_expand_args=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        note(f"Error: {' '.join(error.format_message().split())}")
        return error.exit_code
    except click.Abort, KeyboardInterrupt:
        note("Interrupted.")
        return 130
    except BrokenPipeError:
        return 1
    except MemoryError:
        note("Error: out of memory")
        return 1
    except (SearchNBError, OSError) as error:
        if sys.platform == "win32" and str(error) == "[Errno 22] Invalid argument":
            return 1  # its word for a closed pipe
        note(f"Error: {error}")
        return 1
    return status or 0


def _encoding(locale: str) -> str:
    """Windows gives redirected output its code page. One that holds every character is used."""
    if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
        return "gb18030" if locale in ("gbk", "cp936") else "utf-8"  # it extends GBK
    return "utf-8" if locale == "ascii" else locale  # an unset locale


def main() -> None:
    # The matrices are small, and idle BLAS threads only take time from other work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(encoding=_encoding(stream.encoding), errors="backslashreplace")  # type: ignore[union-attr]
    end_as_on_ctrl_c()
    gc.set_threshold(200_000)  # documents make many objects and no cycles
    warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
    status = _run()
    gc.freeze()  # nor is there a need to look for any on the way out
    try:
        sys.stdout.flush()
    except OSError:  # or Python would fail again, aloud, as it exits
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
