"""The `serve` command."""

import importlib.util
import signal
import sys
from typing import Any

import click

from searchnb.cli import options as shared
from searchnb.cli.output import note
from searchnb.errors import SearchNBError

_NEEDED = ("starlette", "uvicorn", "httptools", "msgspec", "prometheus_client")
_seconds = click.FloatRange(0, min_open=True)


@click.command()
@shared.index
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: loopback.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="Default: 8000; 0: any.")
@click.option("--token", envvar="SEARCHNB_TOKEN", help="Default: $SEARCHNB_TOKEN, else a new one.")
@click.option(
    "--classify-token",
    envvar="SEARCHNB_CLASSIFY_TOKEN",
    help="One that may only classify. Default: $SEARCHNB_CLASSIFY_TOKEN.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="A name that clients or a proxy know the server by. Can be repeated.",
)
@click.option("--workers", type=click.IntRange(1), default=1, help="Answer in this many processes.")
@click.option("--open", "open_browser", is_flag=True, help="Open the link in a browser.")
@shared.timeout
@click.option("--query-timeout", type=_seconds, default=20.0, help="Seconds for a query: 20.")
@click.option(
    "--measure-timeout", type=_seconds, default=600.0, help="Seconds for an evaluation: 600."
)
@click.option(
    "--client-timeout", type=_seconds, default=30.0, help="Seconds to await a client: 30."
)
@click.option("--log-all", is_flag=True, help="Log each classification and health check too.")
def serve(token: str | None, open_browser: bool, **options: Any) -> None:
    """Answer and learn over HTTP. A missing collection is made; an export can only classify.

    Example: searchnb serve -i indexes/news --port 8080
    """
    if not all(map(importlib.util.find_spec, _NEEDED)):
        raise SearchNBError("the server needs an extra: pip install '.[serve]' in the clone")
    from searchnb.server import running
    from searchnb.server.access import is_loopback
    from searchnb.server.settings import Settings, new_token

    settings = Settings(token=new_token() if token is None else token, **options)

    def announce(link: str) -> None:
        address = link.partition("/?")[0]
        click.echo(f"Serving {click.format_filename(settings.path)} at {address}")
        if token is None:
            click.echo(f"Token: {settings.token}")
        # Output that is no terminal may be a log, where a lasting token must not stand.
        shown = link if token is None or sys.stdout.isatty() else f"{address}/?token=YOUR-TOKEN"
        click.echo(f"In a browser: {shown}")
        if not is_loopback(settings.host):
            note("Other machines can connect, and nothing is encrypted; put a TLS proxy in front.")
        if open_browser:
            click.launch(link)

    # The server passes the signal on once it has finished, and that is a good end.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    running.serve(settings, announce)
