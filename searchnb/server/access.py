"""The one check that every request passes: its host, its site, its token and its size."""

import hmac
import ipaddress
import re
from collections.abc import Awaitable
from urllib.parse import parse_qs

from starlette.requests import Request, cookie_parser
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from searchnb.server.errors import Refusal
from searchnb.server.settings import MAX_BODY, Settings

OPEN_PATH = "/health"
CLASSIFY_PATHS = frozenset({"/api/classify", "/huggingface"})

Headers = dict[bytes, bytes]

_BODY_LIMIT = "searchnb.body_limit"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::\d{1,5})?")
_COOKIE_SECONDS = 30 * 24 * 3600
_MOST_KNOWN_HOSTS = 100
_SIGN_IN = (
    "To sign in, open the link that `searchnb serve` printed.\n"
    "请打开 `searchnb serve` 启动时显示的链接来登录。\n"
)


def allow_body(request: Request, size: int) -> None:
    """Let this request's body have `size` bytes. Call it before reading the body."""
    request.scope[_BODY_LIMIT] = size


def _host_name(host: str) -> str | None:
    """Without the port or the brackets."""
    match = _HOST.fullmatch(host.lower())
    return match and (match[1] or match[2])


def _address(name: str | None) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name or "")
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _is_page_load(scope: Scope, headers: Headers) -> bool:
    """A person opens the start page. That changes nothing, and no other site can read it."""
    return (scope["method"], scope["path"]) == ("GET", "/") and (
        headers.get(b"sec-fetch-dest", b"document") == b"document"
    )


def _limited(scope: Scope, receive: Receive, declared: int) -> Receive:
    received = 0

    def check() -> None:
        if max(declared, received) > (limit := scope.get(_BODY_LIMIT, MAX_BODY)):
            raise Refusal(413, "too_large", f"the body is over the limit of {limit:,} bytes")

    async def limited() -> Message:
        nonlocal received
        check()
        message = await receive()
        received += len(message.get("body", b""))
        check()
        return message

    return limited


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._token = settings.token.encode()
        self._bearer = b"Bearer " + self._token
        self._classify_token = settings.classify_token
        # Browsers send a cookie to every port of a host, so it is not the token itself.
        self._cookie = hmac.new(self._token, b"cookie", "sha256").hexdigest()
        self._cookie_name = f"searchnb-{settings.port}"
        self._proxies = {_host_name(name) or name.lower() for name in settings.allowed_hosts}
        self._names = {"localhost", "127.0.0.1", "::1", settings.host.lower(), *self._proxies}
        # An attacker's site can take over this server's address only under a name of its own.
        self._any_address = not is_loopback(settings.host)
        self._known_hosts: set[bytes] = set()

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http":
            return self._app(scope, receive, send)
        headers: Headers = dict(scope["headers"])
        if (host := headers.get(b"host", b"")) not in self._known_hosts:
            self._check_host(host)
        if b"origin" in headers or b"sec-fetch-site" in headers:
            self._check_site(scope, headers)
        if not hmac.compare_digest(headers.get(b"authorization", b""), self._bearer) and (
            reply := self._admit(scope, headers)
        ):
            return reply(scope, receive, send)
        declared = int(headers.get(b"content-length", 0))
        if declared > MAX_BODY or b"transfer-encoding" in headers:
            receive = _limited(scope, receive, declared)
        return self._app(scope, receive, send)

    def _check_host(self, host: bytes) -> None:
        name = _host_name(host.decode("latin-1"))
        if name not in self._names and not (self._any_address and _address(name)):
            raise Refusal(403, "foreign_host", "unknown host; name it with --allow-host")
        if len(self._known_hosts) < _MOST_KNOWN_HOSTS:
            self._known_hosts.add(host)

    def _check_site(self, scope: Scope, headers: Headers) -> None:
        own = headers.get(b"sec-fetch-site", b"none") in (b"same-origin", b"none")
        own = own or _is_page_load(scope, headers)
        if (origin := headers.get(b"origin")) is not None:
            host = origin.lower().partition(b"://")[2]
            proxied = _host_name(host.decode("latin-1")) in self._proxies
            own = own and (host == headers[b"host"].lower() or proxied)
        if not own:
            raise Refusal(403, "cross_site", "requests from other sites are refused")

    def _admit(self, scope: Scope, headers: Headers) -> Response | None:
        """None lets the request pass. A browser may get a reply of its own instead."""
        if scope["path"] == OPEN_PATH:
            return None
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            if hmac.compare_digest(token.strip(), self._token):
                return None
            second = self._classify_token
            if second and hmac.compare_digest(token.strip(), second.encode()):
                if scope["path"] in CLASSIFY_PATHS:
                    return None
                raise Refusal(403, "classify_only", "this token may only classify")
        elif _is_page_load(scope, headers) and (reply := self._sign_in(scope, headers)):
            return reply
        elif self._has_cookie(headers):
            vouched = b"origin" in headers or headers.get(b"sec-fetch-site") == b"same-origin"
            if vouched or scope["method"] in ("GET", "HEAD"):
                return None
            raise Refusal(403, "cross_site", "with a cookie, this request must name its origin")
        challenge = {"WWW-Authenticate": "Bearer"}
        if _is_page_load(scope, headers) and b"text/html" in headers.get(b"accept", b""):
            return PlainTextResponse(_SIGN_IN, 401, challenge)
        message = "send the server's token as `Authorization: Bearer TOKEN`"
        raise Refusal(401, "no_token", message, challenge)

    def _has_cookie(self, headers: Headers) -> bool:
        cookies = cookie_parser(headers.get(b"cookie", b"").decode("latin-1"))
        sent = cookies.get(self._cookie_name, "")
        return hmac.compare_digest(sent.encode(), self._cookie.encode())

    def _sign_in(self, scope: Scope, headers: Headers) -> Response | None:
        """Trade the launch link's token for a cookie, and take it out of the address bar."""
        offered = parse_qs(scope["query_string"].decode("latin-1")).get("token")
        if not offered or not (
            hmac.compare_digest(offered[0].encode(), self._token) or self._has_cookie(headers)
        ):
            return None
        reply = RedirectResponse("./", 303)
        reply.set_cookie(
            self._cookie_name,
            self._cookie,
            _COOKIE_SECONDS,
            secure=headers.get(b"x-forwarded-proto") == b"https",
            httponly=True,
            samesite="lax",  # with `strict`, a link that is clicked on a web page would fail
        )
        return reply
