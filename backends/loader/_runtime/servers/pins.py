"""What a pin records of a tool, and how a running server differs from its pin."""

import functools
import re
from collections.abc import Iterator

from .. import Json
from .compatibility import accepts, riskier_mark
from .declaration import Server, ServerError
from .secrets import REDACTED
from .tool import NEEDS_PERSON, is_marked, needs_person, waits
from .variables import variables_of

_KEYS = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
_ARTIFACT = "<artifact>"


def pinned_form(tool: Json) -> Json:
    """The parts of a tool that a pin records."""
    mark = {"_meta": {NEEDS_PERSON: True}} if needs_person(tool) else {}
    return {"description": ""} | {key: tool[key] for key in _KEYS if key in tool} | mark


def refusal(server: Server, pinned: Json, live: Json) -> ServerError | None:
    """Why a call that was written for the pinned tool must not go to the live one."""
    reason = riskier_mark(pinned, live)
    if not reason and is_marked(server.approve_marked, live) and not waits(server, pinned):
        reason = "is now marked as needing a person"
    schemas = pinned["inputSchema"], live["inputSchema"]
    if not reason and schemas[0] != schemas[1]:
        same = functools.partial(_fits, marks=_marks(server))
        reason = None if same(*schemas) or accepts(*schemas, same) else "takes other arguments now"
    advice = f"review it with `agentbake pin {server.id}`"
    refused = f"its tool {pinned['name']!r} {reason}, and is refused; {advice}"
    return server.fault("changed", refused) if reason else None


def refusals(server: Server, live: dict[str, Json]) -> Iterator[ServerError]:
    for pinned in server.pins:
        name = pinned["name"]
        if name in live and (server.tools is None or name in server.tools):
            yield from filter(None, [refusal(server, pinned, live[name])])


def drift(server: Server, live: list[Json]) -> list[str]:
    """How a server's tools differ from its pin, a phrase each."""
    before, after = ({it["name"]: pinned_form(it) for it in side} for side in (server.pins, live))
    marks = _marks(server)
    changes = []
    for name in sorted(before.keys() | after.keys()):
        if name not in after:
            changes.append(f"has dropped the tool {name!r}")
        elif name not in before:
            changes.append(f"has added the tool {name!r}")
        elif keys := [
            it
            for it in (*_KEYS, "_meta")
            if not _fits(before[name].get(it), after[name].get(it), marks)
        ]:
            changes.append(f"has changed the {' and '.join(keys)} of the tool {name!r}")
    return changes


def _marks(server: Server) -> dict[str, str]:
    # A credential is one word, or a whole variable. Any wider match would hide added sentences.
    credential = "|".join([*map(re.escape, filter(None, variables_of(server))), r"\S+?"])
    return {REDACTED: credential, _ARTIFACT: re.escape(str(server.artifact.resolved_root))}


def _fits(pinned: object, live: object, marks: dict[str, str]) -> bool:
    """Equal, but for the text that `pin` replaced. `marks` has a pattern for each of its marks."""
    if pinned == live:
        return True
    if isinstance(pinned, dict) and isinstance(live, dict) and pinned.keys() == live.keys():
        return all(_fits(pinned[key], live[key], marks) for key in pinned)
    if isinstance(pinned, list) and isinstance(live, list) and len(pinned) == len(live):
        return all(_fits(old, new, marks) for old, new in zip(pinned, live, strict=True))
    if not (isinstance(pinned, str) and isinstance(live, str)):
        return False
    first, *rest = re.split(f"({'|'.join(map(re.escape, marks))})", pinned)
    if not (rest and live.startswith(first)):
        return False
    # Mark by mark, because one pattern for them all could be made to backtrack for minutes.
    at = len(first)
    for index in range(0, len(rest), 2):
        mark, text = rest[index : index + 2]
        end = "" if rest[index + 2 :] else r"\Z"
        step = re.compile(f"(?:{marks[mark]}|{re.escape(mark)}){re.escape(text)}{end}")
        if not (match := step.match(live, at)):
            return False
        at = match.end()
    return True
