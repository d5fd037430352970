"""What `credentials=` returns for one user, and the key that keeps users' connections apart."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from types import MethodType
from typing import TYPE_CHECKING, Any, TypeAlias

from ..loop import answer_of
from .declaration import Server, origin

if TYPE_CHECKING:
    import httpx2

Answer: TypeAlias = "Mapping[str, str] | httpx2.Auth | None"
Credentials: TypeAlias = "Callable[[str, Any], Answer | Awaitable[Answer]]"
"""From a server's id and the run's context to that user's headers or auth object, or `None`."""


@dataclass(frozen=True, repr=False)
class Credential:
    """Two that are equal may share a connection."""

    key: tuple[Hashable, ...] = ()
    """What can be compared by its value."""
    sources: tuple[_Same, ...] = ()
    """The objects that give the token. Only the very same one is known to give the same user's."""
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)
    auth: httpx2.Auth | None = field(default=None, compare=False)
    giver: _Same | None = field(default=None, compare=False)
    """The `credentials=` that returned it."""


SHARED = Credential()
"""The project's own: the declared headers, or the tokens from `login`."""


class _Same:
    """An object, compared by identity: its own `==` and `repr` may well leave its secret out."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._value is self._value

    def __hash__(self) -> int:
        return id(self._value)


async def ask(credentials: Credentials | None, server: Server, context: Any) -> Credential:
    """The credential for this run. A failure is never answered with the shared one."""
    if credentials is None or not server.takes_credentials:
        return SHARED
    try:
        answer = await answer_of(credentials, server.id, context)
    except Exception as error:  # noqa: BLE001
        raise server.fault("needs-auth", f"credentials= raised {origin(error)}") from None
    if answer is None:
        return SHARED
    if isinstance(answer, Mapping):
        headers = dict(answer)
        if all(isinstance(text, str) for pair in headers.items() for text in pair):
            # A subclass of `str` may hide its value from `==`.
            exact = frozenset((name.encode(), text.encode()) for name, text in headers.items())
            return Credential((exact,), headers=headers)
    elif credential := _of_auth(answer, credentials):
        return credential
    raise server.fault(
        "misconfigured", "credentials= must return headers (text only), an httpx2.Auth or None"
    )


def _of_auth(auth: object, giver: object) -> Credential | None:
    import httpx2
    from mcp.client.oauth import BearerAuth, UserAuth

    if not isinstance(auth, httpx2.Auth):
        return None
    parts: list[object] = [auth]
    if type(auth) is UserAuth:
        # Two tenants' apps may use one user id, each with a store of its own.
        parts = [auth.server_url, auth.user_id, auth.account, getattr(auth, "_config", auth)]
    elif type(auth) is BearerAuth:
        parts = [getattr(auth, name, auth) for name in ("_token", "_on_unauthorized")]
    elif type(auth) is httpx2.BasicAuth:
        parts = [getattr(auth, "_auth_header", auth)]
    key: list[Hashable] = [type(auth)]
    sources = []
    for part in parts:
        if part is None or isinstance(part, str):
            key.append(part and part.encode())
        elif isinstance(part, MethodType):
            # Each `store.get` makes a new method object.
            sources += [_Same(part.__self__), _Same(part.__func__)]
        else:
            sources.append(_Same(part))
    return Credential(tuple(key), tuple(sources), auth=auth, giver=_Same(giver))
