"""An agent's skills and servers, compiled by agentbake. The next build overwrites any edit.

Import `toolset` from `.adk`, or `middleware` from `.langgraph`.
"""

from __future__ import annotations

from ._artifact import BakedError
from ._pool import POOL

__all__ = ["BakedError", "status"]


def status() -> list[dict[str, str]]:
    """The servers that are not working now, each with its `server`, `state` and `reason`.

    Connects to nothing, so a server that no turn has needed yet is not listed.
    """
    faults = {(fault.server, fault.state, fault.reason) for fault in POOL.faults()}
    return [
        {"server": server, "state": state, "reason": reason}
        for server, state, reason in sorted(faults)
    ]
