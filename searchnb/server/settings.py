"""What a server is started with, and its fixed limits. Importing this needs no extra."""

import re
import secrets
from dataclasses import dataclass, field

from searchnb.errors import InputError

MAX_HEAD = 64 * 1024  # bytes in a request's address and headers
MAX_BODY = 8 * 1024 * 1024  # bytes
MAX_BATCH = 10_000  # texts or documents in a request
MAX_RANKED = 200_000  # texts times `top`
MAX_PROBABILITIES = 20_000_000  # texts times classes
MAX_QUERY = 1_000  # characters
MAX_EXPLAINED = 100_000  # characters
MAX_RESULTS = 1_000  # of a search, an audit or the history
MAX_WAITING = 1_000  # requests in one queue

# Between two garbage collections. With fewer, a batch sets one off; with many more, the arrays of
# old commits pile up.
YOUNG_OBJECTS = 10_000

_TOKEN = re.compile("[!-~]+")


def new_token() -> str:
    return secrets.token_hex(24)


@dataclass(frozen=True)
class Settings:
    """The options of `searchnb serve`. Times are in seconds."""

    path: str
    host: str = "127.0.0.1"
    port: int = 8000
    token: str = field(default_factory=new_token, repr=False)
    classify_token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    workers: int = 1
    timeout: float = 60  # for another writer
    query_timeout: float = 20
    measure_timeout: float = 600
    client_timeout: float = 30
    log_all: bool = False

    def __post_init__(self) -> None:
        for token in (self.token, self.classify_token):
            if token is not None and not _TOKEN.fullmatch(token):
                raise InputError("a token is one or more ASCII letters, digits or signs")
        if self.token == self.classify_token:
            raise InputError("the token that may only classify must differ from the main one")
        if wrong := [name for name in self.allowed_hosts if "/" in name or "*" in name]:
            raise InputError(f"--allow-host takes a name such as example.org, not {wrong[0]!r}")
