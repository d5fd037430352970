"""What one connection must not pass on when its server repeats it."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:
    import httpx2

REDACTED = "[redacted]"

_SHORTEST = 6


class Secrets:
    def __init__(self) -> None:
        self.auth: httpx2.Auth | None = None
        self._values: set[str] = set()
        self._tokens: set[str] = set()

    def add(self, values: Iterable[str]) -> None:
        """Values that may be secret, and that a fault's text can do without."""
        self._values.update(values)

    def add_header(self, value: str) -> None:
        """An `Authorization` header, as an auth object has filled it in."""
        self._values.add(value.rpartition(" ")[2])

    async def read_tokens(self) -> None:
        """Note the tokens from sign-in as they are now. A refresh replaces them."""
        from mcp.client.oauth import OAuthError, UserAuth

        if not isinstance(self.auth, UserAuth):
            return
        # Tokens that cannot be read have not been sent either.
        with contextlib.suppress(OAuthError):
            if tokens := await self.auth.get_tokens():
                found = (tokens.access_token, tokens.refresh_token, tokens.extra.get("id_token"))
                for token in (it for it in found if isinstance(it, str)):
                    encoded = base64.b64encode(token.encode()).decode().rstrip("=")
                    self._tokens |= {token, quote(token, safe=""), encoded}

    def masked(self, text: str) -> str:
        """A server's or a library's error text, fit for a log or a model."""
        return _replaced(text, self._values | self._tokens, "***")[:1000]

    def without_tokens(self, value: Any) -> Any:
        """JSON with the tokens redacted. Raises `ValueError` if a key holds one."""
        if not self._tokens:
            return value
        if isinstance(value, dict):
            if self.without_tokens(list(value)) != list(value):
                raise ValueError
            return {key: self.without_tokens(it) for key, it in value.items()}
        if isinstance(value, list):
            return [self.without_tokens(it) for it in value]
        return _replaced(value, self._tokens, REDACTED) if isinstance(value, str) else value


def _replaced(text: str, secrets: set[str], mark: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, mark)
    return text
