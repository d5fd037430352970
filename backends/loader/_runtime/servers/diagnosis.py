"""Why a connection failed, in words that are safe to log and say what to do."""

import os
import socket
import ssl
from collections.abc import Iterator

import httpx2
from mcp.client.oauth import OAuthError, OAuthUnavailableError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError

from .credentials import SHARED, Credential
from .declaration import Server, ServerError, origin
from .http import Forbidden, Refusal, Unsent
from .secrets import Secrets
from .sse import BadOpening


class Diagnosis:
    def __init__(self, server: Server, credential: Credential, secrets: Secrets) -> None:
        self._server = server
        self._credential = credential
        self._secrets = secrets
        self.sends_authorization = False
        """Whether a declared header stands where the tokens from sign-in would."""

    def explain(self, error: Exception) -> ServerError:
        """The fault in our own words: a library's text may quote a URL or a header."""
        server = self._server
        causes = list(causes_of(error))
        first = causes[0]
        if isinstance(first, ServerError):
            return first
        if isinstance(first, Refusal) and first.status not in (401, 403):
            return server.fault("down", self._answer(first))
        if isinstance(first, Unsent):
            return server.fault("down", self._describe(causes))
        if isinstance(first, OAuthUnavailableError):
            return server.fault("down", "its authorization server cannot be reached")
        if isinstance(first, OAuthError):
            return server.fault("needs-auth", self._how_to_sign_in())
        return server.fault("down", self._describe(causes))

    def of_call(self, name: str, error: Exception, *, accepted: bool) -> ServerError | str:
        """Why a call failed: a fault of the connection, or else the text of a failed result.

        Only a call that was turned away unread is `needs-auth`, since that may be sent again.
        """
        server = self._server
        refusal = error if isinstance(error, Refusal) else None
        if isinstance(error, RequestTimeoutError):
            fault = server.fault("timeout", f"no answer in {server.call_seconds:g} s")
        elif refusal and refusal.status < 500 and (accepted or not refusal.wants_credentials):
            return f"`{name}` failed, and was not repeated: {self._answer(refusal)}"
        elif isinstance(error, (ConnectionClosedError, OAuthError)):
            fault = self.explain(error)
            if isinstance(error, OAuthError) and not isinstance(error, Unsent):
                unread = not refusal or refusal.wants_credentials
            else:
                unread = isinstance(error.__cause__, (httpx2.ConnectError, httpx2.ProxyError))
            if unread and not accepted:
                return fault
        else:
            return f"`{name}` failed: {self._secrets.masked(str(error))}"
        reason = f"{fault.reason}; `{name}` may or may not have run, and was not repeated"
        fault = server.fault("timeout" if fault.state == "timeout" else "down", reason)
        fault.may_have_run = True
        return fault

    def _answer(self, refusal: Refusal) -> str:
        message = f", saying {self._secrets.masked(refusal.message)!r}" if refusal.message else ""
        return f"it answered HTTP {refusal.status}{message}"

    def _describe(self, causes: list[BaseException]) -> str:
        first = causes[0]
        if self._server.local and isinstance(first, ConnectionClosedError):
            return "its process exited"
        for cause in reversed(causes):
            if isinstance(cause, (Forbidden, BadOpening)):
                return str(cause)
            if isinstance(cause, ssl.SSLCertVerificationError):
                return "its certificate is not trusted, or is for another host"
            if isinstance(cause, socket.gaierror):
                return "its host name, or the proxy's, does not resolve"
            if isinstance(cause, httpx2.ProxyError):
                return "the proxy refused, or its variable is not an http, https or socks5 URL"
            if isinstance(cause, httpx2.HTTPStatusError):
                return f"it answered HTTP {cause.response.status_code}"
            if isinstance(cause, ssl.SSLError):
                return "the TLS connection failed"
            if isinstance(cause, OSError) and cause.errno:
                problem = os.strerror(cause.errno).lower()
                return f"its command did not start: {problem}" if cause.filename else problem
        if isinstance(first, (ConnectionClosedError, Unsent)):
            return "the connection was lost"
        if isinstance(first, MCPError):
            return f"it answered {self._secrets.masked(first.message)!r}"
        return f"it failed with {origin(first)}"

    def _how_to_sign_in(self) -> str:
        server = self._server
        if self._credential != SHARED:
            return "it refused what credentials= returned for this user"
        if server.restriction:
            return "it needs credentials, and an attached server gets none"
        if self.sends_authorization:
            return "it refused its Authorization header; give it a valid token"
        return f"sign in with `agentbake login {server.id}`, or give it a valid token in a header"


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    """The chain of errors behind one, outermost first, without the task groups around them."""
    for _ in range(32):
        if error is None:
            return
        if members := getattr(error, "exceptions", None):
            error = members[0]
        else:
            yield error
            error = error.__cause__ or error.__context__
