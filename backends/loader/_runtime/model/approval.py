"""What a person is asked before a call, and what the answer allows. No framework decides that."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import threading
import time
import uuid
from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

from .. import Json
from ..loop import LOOP
from ..servers.conversation import Conversation
from ..servers.installation import answers_folder
from ..servers.tool import ServerTool
from .offer import Tool

REJECTED = "The user rejected this call, so it was not run."
CHANGED = (
    "This call was not run: the tool, its server or the user has changed since approval was asked "
    "for. Call it again to ask anew."
)
ANSWERED = (
    "This call was answered before, and was not run again. If that answer was yes, it may have run "
    "then: check before you repeat it."
)

_REMEMBERED = 100_000
_DAY = 86_400
_DAYS_KEPT = 30

_answered: OrderedDict[str, None] = OrderedDict()
_lock = threading.Lock()


class Question(NamedTuple):
    """Travels with the pause, in the framework's own storage, and so survives a restart."""

    id: str
    about: str
    """A hash of the call, of its arguments and of where it would run."""

    @classmethod
    def of(cls, tool: Tool, arguments: Json, conversation: Conversation) -> Question:
        facts = [tool.name, arguments, conversation.user, tool.destination(arguments)]
        text = json.dumps(_whole(facts), sort_keys=True, default=str)
        return cls(uuid.uuid4().hex, hashlib.sha256(text.encode()).hexdigest())

    @classmethod
    def stored_in(cls, holder: object) -> Question | None:
        match holder:
            case {"agentbake": {"id": str(id), "about": str(about)}}:
                return cls(id, about)
        return None

    def stored(self) -> Json:
        return {"agentbake": self._asdict()}

    def settle(self, tool: Tool) -> bool:
        """Use up a yes. True only once, even for a worker that retries after a restart. Blocks."""
        return self._settle_here() and self._record(tool)

    def refuse(self, tool: Tool) -> None:
        """Make a no final."""
        if self._settle_here():
            LOOP.threads.submit(self._record, tool)

    def _settle_here(self) -> bool:
        with _lock:
            if self.id in _answered:
                return False
            _answered[self.id] = None
            if len(_answered) > _REMEMBERED:
                _answered.popitem(last=False)
            return True

    def _record(self, tool: Tool) -> bool:
        """False if another process has. Where nothing can be written, memory has to do."""
        with contextlib.suppress(OSError, ValueError):
            if tool.artifact and (folder := answers_folder(tool.artifact)):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                try:
                    (folder / hashlib.sha256(self.id.encode()).hexdigest()).touch(exist_ok=False)
                except FileExistsError:
                    return False
                _prune(folder, time.time() // _DAY)
        return True


@functools.lru_cache(maxsize=1)
def _prune(folder: Path, today: float) -> None:
    """Cached, so that it runs once a day."""
    for path in folder.iterdir():
        if path.stat().st_mtime < (today - _DAYS_KEPT) * _DAY:
            path.unlink()


def objection(tool: Tool, asked: Question | None, now: Question, *, approved: bool) -> str | None:
    """Why an answer to `asked` does not release the call that `now` describes."""
    if not approved:
        if asked:
            asked.refuse(tool)
        return REJECTED
    return None if asked and asked.about == now.about else CHANGED


def prompt(tool: Tool) -> str:
    """What the person who must approve a call is asked."""
    if isinstance(tool, ServerTool):
        default = f"Allow `{tool.spec['name']}` to run on the server `{tool.server.id}`?"
        return tool.server.approval_message or default
    return f"Allow `{tool.name}` to run?"


def _whole(value: object) -> object:
    """Some session stores give 5 back as 5.0."""
    if isinstance(value, dict):
        return {key: _whole(it) for key, it in value.items()}
    if isinstance(value, list):
        return [_whole(it) for it in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
