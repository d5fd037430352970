"""`only=`: the part of an artifact that one agent gets."""

from collections.abc import Iterable, Sequence
from typing import Literal

from .. import BakedError, Json, suggest
from .folder import Artifact

Only = tuple[str, ...] | None


def narrowed(only: Iterable[str] | None) -> Only:
    """The `only=` argument in the form that selections are kept by."""
    return None if only is None else tuple(sorted({only} if isinstance(only, str) else set(only)))


def select(
    artifacts: Sequence[Artifact], kind: Literal["skills", "servers"], only: Only
) -> list[tuple[Artifact, Json]]:
    """The manifest entries of one kind that `only` names, by themselves or by their plugin.

    `None` selects everything. A name that is no plugin, skill or server is an error. Only the
    first artifact is narrowed: the others are attached to a session, and join whole.
    """
    entries = [(artifact, entry) for artifact in artifacts for entry in artifact.manifest[kind]]
    if only is None:
        return entries
    wanted = set(only)
    keys = {"plugins": "name", "skills": "name", "servers": "id"}
    baked = artifacts[0]
    known = {entry[key] for section, key in keys.items() for entry in baked.manifest[section]}
    if unknown := sorted(wanted - known):
        raise BakedError(
            f"only= names `{unknown[0]}`, which is no plugin, skill or server."
            + suggest(unknown[0], known)
        )
    return [
        (artifact, entry)
        for artifact, entry in entries
        if artifact is not baked or {entry[keys[kind]], entry["plugin"]} & wanted
    ]
