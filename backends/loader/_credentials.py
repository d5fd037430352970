"""What `credentials=` returns for one user, and the key that keeps users' connections apart."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from ._server import Server, origin

if TYPE_CHECKING:
    import httpx2

Answer: TypeAlias = "Mapping[str, str] | httpx2.Auth | None"
Credentials: TypeAlias = "Callable[[str, Any], Answer | Awaitable[Answer]]"
"""From a server's id and the run's context to that user's headers or auth object, or `None`."""


@dataclass(frozen=True, repr=False)
class Credential:
    """Two that are equal may share a connection."""

    key: Hashable = None
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)
    auth: httpx2.Auth | None = field(default=None, compare=False)


SHARED = Credential()
"""The project's own: the declared headers, or the tokens from `login`."""


async def ask(
    credentials: Credentials | None, server: Server, context: Any, *, in_thread: bool
) -> Credential:
    """The credential for this run. A failure is never answered with the shared one."""
    if credentials is None or server.local or server.restriction:
        return SHARED
    try:
        if in_thread:
            answer = await asyncio.to_thread(credentials, server.id, context)
        else:
            answer = credentials(server.id, context)
        if inspect.isawaitable(answer):
            answer = await answer
    except Exception as error:  # noqa: BLE001
        raise server.fault("needs-auth", f"credentials= raised {origin(error)}") from None
    if answer is None:
        return SHARED
    if isinstance(answer, Mapping):
        if all(isinstance(text, str) for pair in answer.items() for text in pair):
            return Credential(frozenset(answer.items()), dict(answer))
    elif (key := _key_of(answer)) is not None:
        return Credential(key, auth=answer)
    raise server.fault(
        "misconfigured", "credentials= must return headers (text only), an httpx2.Auth or None"
    )


def _key_of(auth: object) -> Hashable:
    import httpx2
    from mcp.client.oauth import BearerAuth, UserAuth

    if type(auth) is UserAuth:
        return (UserAuth, auth.server_url, auth.user_id, auth.account)
    if type(auth) in (BearerAuth, httpx2.BasicAuth):
        return repr((type(auth), vars(auth)))
    # Nothing else is known to be the same user twice. The connection keeps the object alive.
    return id(auth) if isinstance(auth, httpx2.Auth) else None
