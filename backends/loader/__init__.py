"""An agent's skills and servers, compiled by agentbake. The next build overwrites any edit.

Import `toolset` from `.adk`, or `middleware` from `.langgraph`.
"""

from ._runtime import BakedError, Json
from ._runtime.attach.packages import Attachment, PluginError, attach, state_of
from ._runtime.servers.pool import POOL

__all__ = ["Attachment", "BakedError", "PluginError", "attach", "close", "status"]


def status(attached: Attachment | Json | None = None) -> list[dict[str, str]]:
    """The servers that are not working now, each with its `server`, `state` and `reason`.

    Connects to nothing, so a server that no turn has needed yet is not listed. Attached
    servers are listed only when `attached` is their session's state.
    """
    state = state_of(attached)
    found = POOL.faults(state["id"] if state else None)
    faults = {(fault.server, fault.state, fault.reason) for fault in found}
    return [
        {"server": server, "state": state, "reason": reason}
        for server, state, reason in sorted(faults)
    ]


def close() -> None:
    """End every connection and local server, for good. This also happens at exit."""
    POOL.close()
