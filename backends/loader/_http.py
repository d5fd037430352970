"""The HTTP client of remote servers: proxies, sign-in, and refusals that can be told apart.

The SDK's transports keep redirects and SSE endpoints within the server's origin.
"""

from __future__ import annotations

import functools
import ssl
import urllib.request
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.oauth import FileOAuthStore, OAuthApp, OAuthError, UserAuth

from ._credentials import SHARED, Credential
from ._installation import token_folder
from ._server import Server
from ._target import Endpoint, is_loopback


class Refusal(OAuthError):
    """An HTTP status that the SDK would report as a generic error, or not at all.

    The base class makes the SDK pass it on to the one request that it concerns.
    """

    def __init__(self, status: int, *, stale: bool) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status
        self.stale = stale
        """The server no longer knows the session, so it did not run the request."""


class Forbidden(httpx2.TransportError):
    """What an attached server may not do. The text is ours, and fit to show."""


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
                self._routes[proxy] = httpx2.AsyncHTTPTransport(verify=self._context, proxy=proxy)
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
        for route in self._routes.values():
            await route.aclose()


class _Client(httpx2.AsyncClient):
    for_sse = False

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        status = response.status_code
        posted_to_sse = self.for_sse and request.method == "POST"
        in_session = posted_to_sse or "mcp-session-id" in request.headers
        # The spec says 404 for a forgotten session; many servers say 400.
        stale = in_session and status in (400, 404)
        ends_sse = self.for_sse and status >= 400
        if stale or ends_sse or status in (401, 403, 407, 429, 502, 503, 504):
            await response.aclose()
            raise Refusal(status, stale=stale)
        return response


def client(server: Server, endpoint: Endpoint, credential: Credential) -> httpx2.AsyncClient:
    """A client that carries one credential to one server. Touches the disk."""
    auth = credential.auth
    if credential == SHARED and not server.restriction and "authorization" not in endpoint.headers:
        folder = token_folder(server)
        if folder and folder.is_dir():
            auth = signed_in(endpoint, folder)
    http = _Client(
        headers=httpx2.Headers(endpoint.headers, encoding="utf-8"),
        auth=auth,
        # The session times each request itself, and can then tell the server that it gave up.
        timeout=httpx2.Timeout(None, read=server.read_timeout),
        transport=server.restriction.transport() if server.restriction else _Proxies(),
        trust_env=False,
    )
    http.for_sse = server.transport == "sse"
    return http


def signed_in(endpoint: Endpoint, folder: Path) -> UserAuth:
    """Sends and refreshes the tokens in `folder`. Never opens a browser."""
    store = FileOAuthStore(folder, encryption_key=None)
    app = OAuthApp("agentbake", store=store, http_client_factory=plain_client)
    return app.auth(endpoint.url, user_id="agentbake")


def plain_client() -> httpx2.AsyncClient:
    """A client with the environment's proxies, and nobody's credentials."""
    return httpx2.AsyncClient(transport=_Proxies(), trust_env=False)


@functools.cache
def ssl_context() -> ssl.SSLContext:
    """Loading the certificates takes longer than connecting, so users share them."""
    return httpx2.create_ssl_context()
