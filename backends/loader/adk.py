"""This artifact's skills and servers, for Google ADK: `Agent(..., tools=[toolset()])`."""

from typing import Unpack

from ._runtime.adk.toolset import Toolset
from ._runtime.source import Options

__all__ = ["Toolset", "toolset"]


def toolset(**options: Unpack[Options]) -> Toolset:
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
    return Toolset(**options)
