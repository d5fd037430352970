"""Agents for benches/loader.py, wired with the loader or by hand. One module per framework.

Each module has the same functions: `baked`, `skills_by_hand` and `servers_by_hand` return what an
agent is given, and `agent` makes of that a function that runs one turn.
"""

import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Turn:
    """The one call that the scripted model makes, if any, and what was seen on the way."""

    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    conversation: str = "main"
    """Its history starts empty at each turn, so that all turns cost the same."""
    prompt: str = ""
    result: str = ""
    model_called: float = 0.0
    tool_called: float = 0.0
    tool_returned: float = 0.0


Run = Callable[[Turn], Awaitable[None]]


def skill_folders(project: Path) -> list[Path]:
    return sorted([*project.glob("skills"), *project.glob("plugins/*/skills")])


def commands(project: Path) -> dict[str, list[str]]:
    """What the declarations that benches/project.py writes would run."""
    return {
        path.stem: [sys.executable, str(project / "server.py"), path.stem, "5"]
        for path in sorted(project.glob("mcp/*.py"))
    }
