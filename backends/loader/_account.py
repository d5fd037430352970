"""What is known about one server under one credential: its tools, its fault, and when to retry."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from ._credentials import Credential
from ._listing import Listing
from ._server import ServerError

if TYPE_CHECKING:
    from ._connection import Connection

FIRST_RETRY_SECONDS = 2.0
LAST_RETRY_SECONDS = 60.0


class Account:
    """Changes only on the loader's loop."""

    def __init__(self, credential: Credential, user: str | None) -> None:
        self.credential = credential
        self.user = user
        """For a local server of scope `user`: whose process and data folder it is."""
        self.listing: Listing | None = None
        """What a conversation is offered until it has a connection of its own."""
        self.common: Connection | None = None
        """The connection that belongs to no conversation. Where everybody may share one, it
        carries their calls. Otherwise it waits, unused, for the next conversation to take it."""
        self.stateful = False
        """Whether the last connection that opened had a process or a session."""
        self.fault: ServerError | None = None
        self.used = time.monotonic()
        self.delay = 0.0
        self._retry_at = 0.0

    @property
    def retry_due(self) -> bool:
        is_trying = self.common is not None and not self.common.opened.done()
        return bool(self.fault and not is_trying and time.monotonic() >= self._retry_at)

    def fail(self, fault: ServerError) -> None:
        self.fault = ServerError(*fault.args)
        self.back_off()

    def back_off(self) -> None:
        self.delay = min(max(self.delay * 2, FIRST_RETRY_SECONDS), LAST_RETRY_SECONDS)
        self._retry_at = time.monotonic() + self.delay

    def recover(self) -> None:
        self.fault, self.delay = None, 0.0
