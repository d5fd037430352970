"""Which conversation a run belongs to, whose it is, and what has happened in it."""

from __future__ import annotations

import uuid
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from .. import BakedError

UserId: TypeAlias = "str | int | uuid.UUID | None"
UserOf: TypeAlias = "Callable[[Any], UserId | Awaitable[UserId]]"
"""From the run's context to the id of its user, or `None` where that is not known."""


class Called(NamedTuple):
    tool: str
    arguments: object


class Returned(NamedTuple):
    tool: str
    result: object
    succeeded: bool


History = Iterable[Called | Returned]
"""A conversation's tool calls and their results, newest first."""


@dataclass(frozen=True)
class Conversation:
    """An ADK session or a LangGraph thread, with its sub-agents."""

    id: tuple[str | None, ...]
    """What the framework tells it apart by."""
    user: str | None = None

    @classmethod
    def single(cls) -> Conversation:
        """One that no other run can join."""
        return cls((uuid.uuid4().hex,))

    def of_user(self, answer: object) -> Conversation:
        """The same, for the user that `user=` gave."""
        if answer is None or answer == "":
            return Conversation(self.id)
        # The text of any other object may be the same for two people.
        if isinstance(answer, bool) or not isinstance(answer, str | int | uuid.UUID):
            raise BakedError(f"user= must return an id or None, not a {type(answer).__name__}")
        text = str.__str__(answer) if isinstance(answer, str) else str(answer)
        return Conversation(self.id, text)
