"""What is known about one server under one credential: its tools, its fault, and when to retry."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from .credentials import Credential
from .declaration import Server, ServerError
from .listing import Listing

if TYPE_CHECKING:
    from .connection import Connection


class Account:
    """Changes only on the loader's loop."""

    def __init__(self, server: Server, credential: Credential, user: str | None) -> None:
        self._delays = server.limit("first_retry_seconds"), server.limit("last_retry_seconds")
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
        first, last = self._delays
        self.delay = min(max(self.delay * 2, first), last)
        self._retry_at = time.monotonic() + self.delay

    def recover(self) -> None:
        self.fault, self.delay = None, 0.0
