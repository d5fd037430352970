"""This artifact's skills and servers, for Google ADK: `Agent(..., tools=[toolset()])`."""

from __future__ import annotations

from collections.abc import Iterable

from ._runtime.adk.toolset import Toolset
from ._runtime.attach.plugins import Attached
from ._runtime.servers.conversation import UserOf
from ._runtime.servers.credentials import Credentials

__all__ = ["Toolset", "toolset"]


def toolset(
    *,
    only: Iterable[str] | None = None,
    credentials: Credentials | None = None,
    user: UserOf | None = None,
    attached: Attached = None,
    allow_networks: Iterable[str] = (),
) -> Toolset:
    """Everything in this artifact, as one toolset.

    Args:
        only: The plugins, skills and servers to keep, for an agent that needs just those.
        credentials: Called with a remote server's id and the run's `ReadonlyContext`. Returns that
            user's headers or `httpx2.Auth`, or `None` for the project's own. May be async.
        user: Called with the run's `ReadonlyContext`. Returns the id of its user, where ADK's
            `user_id` is not that. May be async.
        attached: Called with the run's `ReadonlyContext`. Returns the state that `attach`
            gave for that session, or `None`. May be async.
        allow_networks: Loopback or private networks that attached servers may reach.
    """
    return Toolset(
        only=only,
        credentials=credentials,
        user=user,
        attached=attached,
        allow_networks=allow_networks,
    )
