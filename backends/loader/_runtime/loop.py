"""The event loop that connections live on, so that they outlive the loops of single runs."""

import asyncio
import contextlib
import contextvars
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from . import PACKAGE
from .platform import new_event_loop

T = TypeVar("T")

_importing = threading.Lock()
_imported: set[str] = set()

# A loop's own pool has a few threads for all users, and six long scripts would take them all.
_THREADS = 1024


class Loop:
    """A loop on a thread of its own, which starts when it is first given work."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the thread, as the child of a fork must."""
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self.threads = ThreadPoolExecutor(_THREADS, f"{PACKAGE}-work")

    @property
    def started(self) -> bool:
        return self._loop is not None

    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    async def run(self, work: Coroutine[Any, Any, T], *, in_context: bool) -> T:
        """Await `work` on this loop, from any loop. Cancelling the caller cancels it.

        Unless `in_context`, only the caller's trace goes along. A connection keeps the context of
        its last request, and with it a whole run's history and files.
        """
        context = contextvars.copy_context() if in_context else _only_trace()
        if self.is_current():
            return await asyncio.create_task(work, context=context)
        # Every tool call passes here, and `run_coroutine_threadsafe` takes more turns of both loops.
        caller, loop = asyncio.get_running_loop(), self._start()
        finished = asyncio.Event()
        tasks: list[asyncio.Task[T]] = []

        def finish(task: asyncio.Task[T]) -> None:
            self._tasks.discard(task)
            if not task.cancelled():
                task.exception()  # Marks it as seen: the caller may have gone.
            with contextlib.suppress(RuntimeError):
                caller.call_soon_threadsafe(finished.set)

        def begin() -> None:
            tasks.append(task := loop.create_task(work, context=context))
            self._tasks.add(task)
            task.add_done_callback(finish)

        loop.call_soon_threadsafe(begin)
        try:
            await finished.wait()
        except asyncio.CancelledError:
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            raise
        return tasks[0].result()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Block until `work` has run on this loop."""
        future = asyncio.run_coroutine_threadsafe(work, self._start())
        try:
            return future.result()
        finally:
            future.cancel()

    def spawn(self, work: Coroutine[Any, Any, T], *then: Callable[[], object]) -> asyncio.Task[T]:
        """On this loop, start a task that serves every user, and so keeps no run's context alive.

        Each of `then` is called when it has ended.
        """

        def finish(task: asyncio.Task[T]) -> None:
            self._tasks.discard(task)
            for function in then:
                function()

        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(finish, context=contextvars.Context())
        return task

    def soon(self, function: Callable[..., object], *arguments: object) -> None:
        """From any thread, call `function` on this loop, if it runs, without waiting for it."""
        if loop := self._loop:
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(function, *arguments, context=contextvars.Context())

    def stop(self) -> None:
        """Cancel what is left on this loop, and end its thread."""
        if self._loop and self._thread:
            self.wait(self._cancel_tasks())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self.reset()

    async def _cancel_tasks(self) -> None:
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)

    def _start(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            with self._lock:
                if self._loop is None:
                    loop = contextvars.Context().run(new_event_loop)
                    _detach_timers(loop)
                    loop.set_default_executor(ThreadPoolExecutor(_THREADS, f"{PACKAGE}-lookup"))
                    self._thread = threading.Thread(
                        target=loop.run_forever, name=PACKAGE, daemon=True
                    )
                    self._thread.start()
                    self._loop = loop
        return self._loop


def _only_trace() -> contextvars.Context:
    context = contextvars.Context()
    if tracing := sys.modules.get("opentelemetry.context"):
        context.run(tracing.attach, tracing.get_current())
    return context


def _detach_timers(loop: Any) -> None:
    """A call's timeout stays in the loop for minutes, and would keep the run's context alive."""
    call_at = loop.call_at
    loop.call_at = lambda *given, context=None: call_at(*given, context=contextvars.Context())


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Like `asyncio.to_thread`, but it never queues behind another user's work."""
    run = contextvars.copy_context().run
    return await asyncio.get_running_loop().run_in_executor(LOOP.threads, run, function, *arguments)


async def answer_of(function: Callable[..., Any], *arguments: object) -> Any:
    """Call one of the application's callables, which may be async, or may block."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    answer = await in_thread(function, *arguments)
    return await answer if inspect.isawaitable(answer) else answer


def answer_now(function: Callable[..., Any], *arguments: object) -> Any:
    """`answer_of`, for a synchronous run."""

    async def awaited() -> Any:
        return await answer

    answer = function(*arguments)
    return LOOP.wait(awaited()) if inspect.isawaitable(answer) else answer


async def preload(module: str) -> None:
    """Import a slow module of the loader without stalling the running loop."""

    def load() -> None:
        # Two threads that import one package's cycles can each see the other's half.
        with _importing:
            importlib.import_module(module, __package__)
        _imported.add(module)

    if module not in _imported:
        await in_thread(load)


LOOP = Loop()
