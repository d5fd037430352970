"""The options of a toolset or of middleware, and the one source of a run's skills and servers."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypedDict, TypeVar
from weakref import WeakKeyDictionary

from . import ROOT, suggest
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


class BakedOptions(TypedDict, total=False):
    only: Iterable[str] | None
    credentials: "Credentials | None"
    user: "UserOf | None"


class Options(BakedOptions, total=False):
    attached: Attached
    allow_networks: Iterable[str]


class Source(Generic[Native]):
    def __init__(self, builds: Builds, wrap: Callable[[Tool], Native], options: Options) -> None:
        """`wrap` makes a tool into the framework's own kind."""
        for name in options.keys() - Options.__optional_keys__:
            raise TypeError(f"unknown option `{name}`.{suggest(name, Options.__optional_keys__)}")
        self._builds = builds
        self._wrap = wrap
        self._only = narrowed(options.get("only"))
        self.credentials = options.get("credentials")
        self.user = options.get("user")
        self._attached = options.get("attached")
        self._plugins = AttachedPlugins(options.get("allow_networks", ()), self._only)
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
