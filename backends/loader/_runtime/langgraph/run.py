"""What LangGraph's config says about a run: whom it is for, and what has happened in it."""

import contextlib
import weakref
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import ensure_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime, get_runtime

from ..loop import answer_now, answer_of
from ..servers.caller import Caller
from ..servers.conversation import Called, Conversation, History, Returned
from ..servers.pool import POOL
from ..source import Source
from .internals import run_of

_threadless: weakref.WeakKeyDictionary[object, Conversation] = weakref.WeakKeyDictionary()
_calling: ContextVar[tuple[object, Conversation, Any] | None] = ContextVar("calling", default=None)
"""During a tool call: its run, its conversation, and its graph's state."""


def caller_of(source: Source[Any]) -> Caller:
    """Whom the current run is for."""
    runtime = _runtime()
    user = source.user and answer_now(source.user, runtime and runtime.context)
    return _caller(source, runtime, user)


async def acaller_of(source: Source[Any]) -> Caller:
    runtime = _runtime()
    user = source.user and await answer_of(source.user, runtime and runtime.context)
    return _caller(source, runtime, user)


def _caller(source: Source[Any], runtime: Runtime[Any] | None, user: object) -> Caller:
    thread = ensure_config().get("configurable", {}).get("thread_id")
    signed_in = runtime and runtime.server_info and runtime.server_info.user
    identity = str(signed_in.identity) if signed_in and signed_in.identity else None
    # Outside a graph, the run lasts as long as the caller that is made here.
    run = run_of(runtime) if runtime else lambda: None
    outer_run, outer, state = _calling.get() or (None, None, None)
    if thread is not None:
        conversation = Conversation((identity, str(thread)), identity)
    else:
        conversation = outer or Conversation(_of_run(run).id, identity)
    # A sub-agent that has no `user=` of its own works for the user of its parent.
    if outer and outer.id == conversation.id:
        conversation = outer
    return Caller(
        source.credentials,
        runtime.context if runtime else None,
        conversation.of_user(user) if source.user else conversation,
        lambda: history_of(state) if outer_run is run else (),
    )


@contextlib.contextmanager
def calling(request: ToolCallRequest, caller: Caller) -> Iterator[None]:
    """Keeps a sub-agent that the tool runs in the caller's conversation."""
    runtime = _runtime()
    token = _calling.set((runtime and run_of(runtime), caller.conversation, request.state))
    try:
        yield
    finally:
        _calling.reset(token)


def _runtime() -> Runtime[Any] | None:
    try:
        return get_runtime()
    except (RuntimeError, KeyError):
        return None


def _of_run(run: object) -> Conversation:
    """The conversation of a run with no thread, which ends with it."""
    fresh = Conversation.single()
    if (conversation := _threadless.setdefault(run, fresh)) is fresh:
        weakref.finalize(run, POOL.leave, fresh).atexit = False
    return conversation


def messages_of(state: Any) -> list[AnyMessage]:
    messages: list[AnyMessage] = state["messages"] if isinstance(state, Mapping) else state.messages
    return messages


def history_of(state: Any) -> History:
    for message in reversed(messages_of(state)):
        if isinstance(message, AIMessage):
            yield from (Called(it["name"], it["args"]) for it in message.tool_calls)
        elif isinstance(message, ToolMessage):
            yield Returned(message.name or "", str(message.text), message.status == "success")
