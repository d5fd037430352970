"""The HTTP client of remote servers: proxies, sign-in, and refusals that can be told apart.

The SDK's transports keep redirects and SSE endpoints within the server's origin.
"""

import asyncio
import contextlib
import functools
import json
import ssl
import urllib.request
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.oauth import FileOAuthStore, OAuthApp, OAuthError, UserAuth

from .credentials import SHARED, Credential
from .declaration import Server
from .installation import token_folder
from .messages import MESSAGE_BYTES, REST_SECONDS, Lines
from .variables import Endpoint, is_loopback

# Calls on one connection must not queue behind each other.
LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=2)

Chunks = AsyncIterator[bytes]

_ALWAYS_REFUSED = (401, 403, 407, 429, 502, 503, 504)


@dataclass(frozen=True, repr=False)
class Sender:
    """Who a request is from."""

    headers: httpx2.Headers
    auth: httpx2.Auth | None


@dataclass
class Exchange:
    """The requests of one tool call."""

    sender: Sender
    accepted: bool = False
    """The server took one of them, so the tool may have run, whatever happens next."""


EXCHANGE: ContextVar[Exchange | None] = ContextVar("exchange", default=None)
"""The SDK sends each request in the context of the task that made it."""


class Refusal(OAuthError):
    """An HTTP status that the SDK would report as a generic error, or not at all.

    The base class makes the SDK pass it on to the one request that it concerns.
    """

    def __init__(self, response: httpx2.Response, *, in_session: bool) -> None:
        super().__init__(f"HTTP {response.status_code}")
        self.status = status = response.status_code
        self.message, has_id = _error_in(response)
        """The text of the JSON-RPC error in the body, if there is one."""
        mentions_session = b"session" in response.content[:4096].lower()
        # The spec says 404 for a forgotten session; many servers say 400.
        self.blames_session = in_session and (
            (status == 404 and not has_id) or (status in (400, 404) and mentions_session)
        )
        # A server that names the request, and asks for no credentials, has read it.
        self.wants_credentials = status == 401 and (
            not has_id or "www-authenticate" in response.headers
        )


class Unsent(OAuthError):
    """A POST to an SSE server failed. Any other error there makes the SDK stop sending."""


class Forbidden(httpx2.TransportError):
    """What a server may not do. The text is ours, and fit to show."""


def _error_in(response: httpx2.Response) -> tuple[str | None, bool]:
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(response.content):
            case {"error": {"message": str(message)}, **rest}:
                return message, type(rest.get("id")) is int
    return None, False


class _Proxies(httpx2.AsyncBaseTransport):
    """Sends each request through the proxy that the environment names, unless it is local."""

    def __init__(self) -> None:
        self._context = ssl_context()
        self._proxies = urllib.request.getproxies_environment()
        self._routes: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = self._proxy_for(request.url)
        if proxy not in self._routes:
            try:
                self._routes[proxy] = httpx2.AsyncHTTPTransport(
                    verify=self._context, proxy=proxy, limits=LIMITS
                )
            except (ValueError, ImportError, httpx2.InvalidURL):
                raise httpx2.ProxyError("unusable proxy") from None
        return await self._routes[proxy].handle_async_request(request)

    def _proxy_for(self, url: httpx2.URL) -> str | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        bypass = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
        if not proxy or is_loopback(url.host) or bypass(url.netloc.decode(), self._proxies):
            return None
        # Desktops export `socks://`, which httpx knows only by its version.
        return proxy.replace("socks://", "socks5://", 1) if "://" in proxy else f"http://{proxy}"

    async def aclose(self) -> None:
        routes, self._routes = self._routes, {}
        for route in routes.values():
            await route.aclose()


class HttpClient(httpx2.AsyncClient):
    """The client of one connection. Creating one may touch the disk."""

    def __init__(self, server: Server, sender: Sender, on_token: Callable[[str], None]) -> None:
        """`on_token` gets each `Authorization` header that was sent."""
        self._route = server.restriction.transport() if server.restriction else _Proxies()
        super().__init__(
            # The session times each request itself, and can then tell the server that it gave up.
            timeout=httpx2.Timeout(None, read=server.read_timeout),
            transport=self._route,
            trust_env=False,
            event_hooks={"response": [self._limit, _stop_if_read]},
        )
        self.sender = sender
        """For the requests that belong to no call."""
        self.has_session = self._is_sse = server.transport == "sse"
        self._on_token = on_token
        self._awake = asyncio.Event()
        self._awake.set()

    async def sleep(self) -> None:
        """Close the sockets and keep the session. Its event stream reopens after `wake`."""
        self._awake.clear()
        await self._route.aclose()

    def wake(self) -> bool:
        """True if it was asleep, and so may have missed a notification."""
        was_asleep = not self._awake.is_set()
        self._awake.set()
        return was_asleep

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "GET":
            await self._awake.wait()
        exchange = EXCHANGE.get()
        sender = exchange.sender if exchange else self.sender
        request.headers = httpx2.Headers(request.headers, encoding="utf-8")
        request.headers.update(sender.headers)
        options["auth"] = sender.auth
        posted_to_sse = self._is_sse and request.method == "POST"
        try:
            response = await super().send(request, **options)
        except httpx2.TransportError as error:
            if posted_to_sse:
                raise Unsent("the request failed") from error
            raise
        self._on_token(response.request.headers.get("authorization", ""))
        self.has_session |= "mcp-session-id" in response.headers
        status = response.status_code
        if status < 400:
            if exchange and status < 300:
                exchange.accepted = True
            return response
        await response.aread()
        in_session = posted_to_sse or "mcp-session-id" in request.headers
        refusal = Refusal(response, in_session=in_session)
        is_unexplained = exchange is not None and refusal.message is None
        if refusal.blames_session or self._is_sse or is_unexplained or status in _ALWAYS_REFUSED:
            raise refusal
        return response

    async def _limit(self, response: httpx2.Response) -> None:
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            response.stream = Filtered(response.stream, bounded, MESSAGE_BYTES)
        elif "content-encoding" not in response.headers:
            response.stream = Filtered(response.stream, _events, self._awake)


async def _stop_if_read(response: httpx2.Response) -> None:
    """An auth object answers any 401 by sending the request again, so it must not see this one."""
    if response.status_code == 401 and EXCHANGE.get():
        await response.aread()
        if not (refusal := Refusal(response, in_session=False)).wants_credentials:
            raise refusal


class Filtered(httpx2.AsyncByteStream):
    """A response's body, read through `chunks(body, *arguments)`."""

    def __init__(self, body: Any, chunks: Callable[..., Chunks], *arguments: object) -> None:
        self._body = body
        self._chunks = chunks(body, *arguments)

    def __aiter__(self) -> Chunks:
        return self._chunks

    async def aclose(self) -> None:
        await self._body.aclose()


async def bounded(body: Chunks, limit: int) -> Chunks:
    """Keeps one answer from filling the memory that all conversations share."""
    size = 0
    async for chunk in body:
        size += len(chunk)
        if size > limit:
            raise Forbidden(f"its answer is over the limit of {limit >> 20} MiB")
        yield chunk


async def _events(body: Chunks, awake: asyncio.Event) -> Chunks:
    """An event stream that outlives an event that is too large, and ends quietly for `sleep`."""
    lines = Lines(b"data: ")
    try:
        async for chunk in body:
            whole = lines.feed(chunk)
            if len(whole) > 4096 and b'"jsonrpc"' not in whole:
                await asyncio.sleep(REST_SECONDS)
            yield whole
    except httpx2.TransportError:
        if awake.is_set():
            raise


def sender_of(server: Server, endpoint: Endpoint, credential: Credential) -> Sender:
    """How a credential goes to a server. Touches the disk."""
    auth = credential.auth
    if credential == SHARED and not server.restriction and "authorization" not in endpoint.headers:
        folder = token_folder(server)
        if folder and folder.is_dir():
            auth = signed_in(endpoint, folder)
    return Sender(httpx2.Headers(endpoint.headers, encoding="utf-8"), auth)


def signed_in(endpoint: Endpoint, folder: Path) -> UserAuth:
    """Sends and refreshes the tokens in `folder`. Never opens a browser."""
    return _app(folder).auth(endpoint.url, user_id="agentbake")


@functools.cache
def _app(folder: Path) -> OAuthApp:
    """One for all conversations, which then share its database and take turns to refresh."""
    store = FileOAuthStore(folder, encryption_key=None)
    return OAuthApp("agentbake", store=store, http_client_factory=plain_client)


def plain_client() -> httpx2.AsyncClient:
    """A client with the environment's proxies, and nobody's credentials."""
    return httpx2.AsyncClient(transport=_Proxies(), trust_env=False)


@functools.cache
def ssl_context() -> ssl.SSLContext:
    """Loading the certificates takes longer than connecting, so users share them."""
    return httpx2.create_ssl_context()
