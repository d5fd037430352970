"""This artifact's skills and servers, for LangGraph.

`create_agent(model, middleware=[middleware()])`, or `wiring()` for a hand-built `StateGraph`.
"""

from typing import Unpack

from ._runtime.langgraph.hand_built import Wiring
from ._runtime.langgraph.middleware import Middleware
from ._runtime.source import BakedOptions, Options

__all__ = ["Middleware", "Wiring", "middleware", "wiring"]


def middleware(**options: Unpack[Options]) -> Middleware:
    """Everything in this artifact, as middleware for `create_agent`.

    Args:
        only: The plugins, skills and servers to keep, for an agent that needs just those.
        credentials: Called with a remote server's id and the run's `runtime.context`. Returns that
            user's headers or `httpx2.Auth`, or `None` for the project's own. May be async.
        user: Called with the run's `runtime.context`. Returns the id of its user, or `None`. May
            be async. Without it, the user is the one that the LangGraph server authenticated.
        attached: Called with the run's `runtime.context`. Returns the state that `attach`
            gave for that session, or `None`. May be async.
        allow_networks: Loopback or private networks that attached servers may reach.
    """
    return Middleware(**options)


def wiring(**options: Unpack[BakedOptions]) -> Wiring:
    """The prompt, tools and tool node of a hand-built graph. It attaches no plugins."""
    return Wiring(**options)
