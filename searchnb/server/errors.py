"""Turns whatever goes wrong into a status, a code and a message."""

import logging
import traceback

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from searchnb.errors import BusyError, CollectionError, DamageError, SearchNBError

log = logging.getLogger("searchnb.server")

_HTTP_CODES = {400: "malformed", 404: "not_found", 405: "wrong_method", 413: "too_large"}


class Refusal(Exception):
    """An error as the client sees it: `{"error": message, "code": code}`."""

    def __init__(
        self, status: int, code: str, message: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(status, code, message, headers)
        self.status, self.code, self.message, self.headers = status, code, message, headers


def busy(message: str) -> Refusal:
    return Refusal(503, "busy", message, {"Retry-After": "1"})


def log_fault(error: BaseException) -> None:
    """Where it happened, without the message, which may quote a user's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("unexpected %s\n%s", type(error).__name__, frames.rstrip())


def as_refusal(error: BaseException) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException():
            code = _HTTP_CODES.get(error.status_code, "refused")
            return Refusal(error.status_code, code, error.detail, dict(error.headers or {}))
        case ClientDisconnect():
            return Refusal(400, "malformed", "the request ended early")
        case msgspec.ValidationError():
            return Refusal(422, "invalid", f"{error!s:.300}")
        case msgspec.DecodeError():
            return Refusal(400, "malformed", f"the body cannot be read: {error}")
        case BusyError():
            return busy(str(error))
        case DamageError():
            return Refusal(500, "damaged", str(error))
        case CollectionError() if isinstance(error.__cause__, OSError):
            return Refusal(503, "storage", str(error))
        case CollectionError():
            return Refusal(409, "not_ready", str(error))
        case SearchNBError():
            return Refusal(422, "invalid", str(error))
    log_fault(error)
    return Refusal(500, "internal", "the server failed; its log says where")
