"""Whether a call that was written for a pinned tool is still safe to send to the live one."""

from collections.abc import Callable
from typing import Any

from .. import Json

_DEPTH = 24
_STEPS = 20_000
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_EXACT = ("pattern", "multipleOf", "not", "if", "then", "else", "dependentRequired", "prefixItems")


def riskier_mark(pinned: Json, live: Json) -> str | None:
    """The annotation by which the live tool may do more than the pinned one."""
    before, after = (it.get("annotations") or {} for it in (pinned, live))
    if _risk(after) > _risk(before):
        if before.get("readOnlyHint") is True:
            return "is no longer marked as read-only"
        return "is now marked as destructive"
    if before.get("openWorldHint") is False and after.get("openWorldHint") is True:
        return "is now marked as reaching the outside world"
    return None


def _risk(hints: Json) -> int:
    if hints.get("readOnlyHint") is True:
        return 0
    return {False: 1, True: 3}.get(hints.get("destructiveHint"), 2)  # type: ignore[arg-type]


def accepts(pinned: Json, live: Json, same: Callable[[object, object], bool]) -> bool:
    """Whether every set of arguments for the `pinned` schema fits `live`, with the same meaning.

    `same` compares a pinned value with a live one. In doubt, the answer is no.
    """
    try:
        return _Comparison(pinned, live, same).covers(pinned, live, 0)
    except (TypeError, AttributeError, KeyError, IndexError, RecursionError):
        return False  # One of them is no JSON Schema, or is far too intricate.


class _Comparison:
    def __init__(self, pinned: Json, live: Json, same: Callable[[object, object], bool]) -> None:
        self._roots = (pinned, live)
        self._same = same
        self._steps = 0
        self._open: set[tuple[int, int]] = set()

    def covers(self, old: Any, new: Any, depth: int) -> bool:
        self._steps += 1
        if depth > _DEPTH or self._steps > _STEPS:
            raise RecursionError
        pair = (id(old), id(new))
        if old is False or pair in self._open:
            return True
        if new is False:
            return False
        # A schema that refers to itself is judged where it first appears.
        self._open.add(pair)
        try:
            old, new = map(_resolved, (old, new), self._roots)
            return _keeps_switch(old, new) and self._covers_branches(old, new, depth + 1)
        finally:
            self._open.discard(pair)

    def _covers_branches(self, old: Json, new: Json, depth: int) -> bool:
        if branches := _branches(old):
            return all(self.covers(branch, new, depth) for branch in branches)
        if branches := _branches(new):
            return any(self.covers(old, branch, depth) for branch in branches)
        return (
            self._covers_values(old, new)
            and self._covers_members(old, new, depth)
            and ("items" not in new or self.covers(old.get("items", {}), new["items"], depth))
        )

    def _covers_values(self, old: Json, new: Json) -> bool:
        kinds = {new.get("type"), "integer"} if new.get("type") == "number" else {new.get("type")}
        allowed, had = _choices(new), _choices(old)
        return (
            ("type" not in new or old.get("type") in kinds)
            and all(key in old and new[key] <= old[key] for key in _LOWER_BOUNDS if new.get(key))
            and (new.get("minimum") != 0 or old.get("minimum", -1) >= 0)
            and all(key in old and new[key] >= old[key] for key in _UPPER_BOUNDS if key in new)
            and all(self._same(old.get(key), new[key]) for key in (*_EXACT, "allOf") if key in new)
            and (
                allowed is None
                or (
                    had is not None
                    and all(
                        it in allowed or any(self._same(it, to) for to in allowed) for it in had
                    )
                )
            )
        )

    def _covers_members(self, old: Json, new: Json, depth: int) -> bool:
        before, after = old.get("properties") or {}, new.get("properties") or {}
        if not set(new.get("required") or ()) <= set(old.get("required") or ()):
            return False
        # A server ignores an argument that it no longer knows, such as `dry_run`.
        if not all(it in after and self.covers(before[it], after[it], depth) for it in before):
            return False
        # A model keeps to the arguments that are listed, unless it is invited to add more.
        extra = old.get("additionalProperties", False)
        return self.covers(extra, new.get("additionalProperties", True), depth)


def _resolved(schema: Any, root: Json) -> Json:
    """The schema with what its `$ref`, or an `allOf` of one, stands for."""
    found: Json = {} if schema is True else schema
    for _ in range(_DEPTH):
        if len(found.get("allOf", ())) == 1:
            key, target = "allOf", found["allOf"][0]
        elif found.get("$ref", "").startswith("#"):
            key, target = "$ref", root
            for step in found["$ref"].split("/")[1:]:
                name = step.replace("~1", "/").replace("~0", "~")
                target = target[int(name)] if isinstance(target, list) else target[name]
        else:
            return found
        found = target | {name: it for name, it in found.items() if name != key}
    raise RecursionError


def _branches(schema: Json) -> list[Json]:
    for key in ("anyOf", "oneOf", "type"):
        if isinstance(options := schema.get(key), list):
            rest = {name: it for name, it in schema.items() if name not in (key, "default")}
            return [rest | ({"type": it} if key == "type" else it) for it in options]
    return []


def _choices(schema: Json) -> list[object] | None:
    return [schema["const"]] if "const" in schema else schema.get("enum")


def _keeps_switch(old: Json, new: Json) -> bool:
    """A flag such as `dry_run` that now defaults the other way changes what a call does."""
    before, after = old.get("default"), new.get("default")
    return not (isinstance(before, bool) and isinstance(after, bool)) or before == after
