"""Signing in to a remote server, with the MCP SDK's OAuth flow."""

import httpx2
from mcp.client.oauth import (
    Challenge,
    OAuthError,
    PreRegistrationRequiredError,
    authorize_in_browser,
)

from .. import BakedError
from ..servers.credentials import SHARED
from ..servers.declaration import Server
from ..servers.http import plain_client, signed_in
from ..servers.installation import token_folder
from ..servers.pool import POOL
from ..servers.variables import Endpoint, endpoint_of


async def login(server: Server) -> None:
    """Get tokens and store them, then prove that the server takes them."""
    if server.local:
        raise BakedError(f"`{server.id}` is a local server: it takes its credentials from `env`")
    endpoint = endpoint_of(server, {})
    if "authorization" in endpoint.headers:
        raise BakedError(f"`{server.id}` has an Authorization header; remove it to sign in instead")
    folder = token_folder(server)
    try:
        if folder is None:
            raise FileNotFoundError
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        raise BakedError("there is nowhere to keep tokens; set AGENTBAKE_PLUGIN_DATA_DIR") from None
    try:
        challenge = await _challenge(server, endpoint)
        await authorize_in_browser(signed_in(endpoint, folder), challenge)
    except PreRegistrationRequiredError:
        raise BakedError(
            f"`{server.id}` does not let new clients register. Get a token from its provider, "
            'and pass it with headers = { Authorization = "Bearer ${TOKEN}" }'
        ) from None
    except OAuthError as error:
        raise BakedError(f"could not sign in to `{server.id}`: {error}") from None
    await POOL.discover(server, SHARED)


async def _challenge(server: Server, endpoint: Endpoint) -> Challenge | None:
    """How the server refuses a stranger, which may name its scopes and its metadata."""
    ping = {"jsonrpc": "2.0", "id": 0, "method": "ping"}
    method, body = ("GET", None) if server.transport == "sse" else ("POST", ping)
    headers = endpoint.headers | {"accept": "application/json, text/event-stream"}
    try:
        async with (
            plain_client() as http,
            http.stream(
                method, endpoint.url, json=body, headers=headers, timeout=server.connect_seconds
            ) as response,
        ):
            return Challenge.from_response(response, endpoint.url)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise server.fault("down", f"it cannot be reached ({type(error).__name__})") from None
