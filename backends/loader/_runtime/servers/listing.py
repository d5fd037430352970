"""A server's list of tools, as one connection gave it."""

from __future__ import annotations

import json
import weakref
from dataclasses import dataclass

from .. import Json


@dataclass(frozen=True, eq=False)
class Listing:
    """Equal listings are one object, so that users share the work of naming their tools."""

    tools: dict[str, Json]
    """In wire form, by the server's own names."""
    redacted: list[str]
    """The tools in which the server repeated a token from sign-in."""

    @classmethod
    def of(cls, tools: dict[str, Json], redacted: list[str]) -> Listing:
        return _known.setdefault(json.dumps([tools, redacted]), cls(tools, redacted))


_known: weakref.WeakValueDictionary[str, Listing] = weakref.WeakValueDictionary()
