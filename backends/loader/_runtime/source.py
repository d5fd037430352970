"""The options of a toolset or of middleware, and the one source of a run's skills and servers."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from . import ROOT
from .artifact.selection import narrowed
from .attach.packages import known, restore, state_of
from .attach.plugins import Attached, AttachedPlugins
from .loop import answer_now, answer_of, in_thread
from .model.builds import Builds
from .model.capabilities import Capabilities
from .model.offer import Offer, Tool
from .servers.conversation import UserOf
from .servers.credentials import Credentials

Native = TypeVar("Native")


class Source(Generic[Native]):
    def __init__(
        self,
        builds: Builds,
        wrap: Callable[[Tool], Native],
        *,
        only: Iterable[str] | None = None,
        credentials: Credentials | None = None,
        user: UserOf | None = None,
        attached: Attached = None,
        allow_networks: Iterable[str] = (),
    ) -> None:
        """`wrap` makes a tool into the framework's own kind."""
        self._builds = builds
        self._wrap = wrap
        self._only = narrowed(only)
        self.credentials = credentials
        self.user = user
        self._attached = attached
        self._plugins = AttachedPlugins(allow_networks, self._only)
        self._natives: WeakKeyDictionary[Offer, dict[str, Native]] = WeakKeyDictionary()
        digest = hashlib.sha256(ascii((ROOT, self._only)).encode()).hexdigest()
        self.name = f"agentbake-{digest[:8]}"
        """Differs between artifacts, and between selections from one."""

    def baked(self) -> Capabilities:
        """What every run has. Touches the disk."""
        return self._builds.current(self._only)

    async def abaked(self) -> Capabilities:
        return await self._builds.acurrent(self._only)

    def of_run(self, context: Any) -> Capabilities:
        """`baked`, with the plugins that are attached to the run's session. Blocks."""
        baked, given = self.baked(), self._attached
        state = state_of(answer_now(given, context) if callable(given) else given)
        if state is None:
            return baked
        return self._plugins.joined(baked, state, restore(state, baked.build.artifact))

    async def aof_run(self, context: Any) -> Capabilities:
        baked, given = await self.abaked(), self._attached
        state = state_of(await answer_of(given, context) if callable(given) else given)
        if state is None:
            return baked
        artifact = baked.build.artifact
        unpacked = known(state, artifact) or await in_thread(restore, state, artifact)
        return self._plugins.joined(baked, state, unpacked)

    def natives(self, offer: Offer, tools: Iterable[Tool]) -> list[Native]:
        """Each is wrapped once, and goes when its offer does."""
        made = self._natives.setdefault(offer, {})
        return [made.get(it.name) or made.setdefault(it.name, self._wrap(it)) for it in tools]
