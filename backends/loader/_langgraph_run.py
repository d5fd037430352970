"""What LangGraph's config says about a run: its conversation, and the question that it resumes."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Interrupt

from ._approval import Question
from ._caller import Caller
from ._conversation import Conversation, UserOf
from ._credentials import Credentials
from ._loop import answer_now, answer_of
from ._pool import POOL

_RESUMING = "__pregel_resuming"

_threadless: weakref.WeakKeyDictionary[object, Conversation] = weakref.WeakKeyDictionary()
_calling: ContextVar[tuple[object, Conversation, Any] | None] = ContextVar("calling", default=None)
"""During a tool call: its run, its conversation, and its graph's state."""


class Callers:
    """Gives the caller of whichever run is current."""

    def __init__(self, credentials: Credentials | None, user: UserOf | None) -> None:
        self._credentials = credentials
        self._user = user

    def current(self) -> Caller:
        runtime = _runtime()
        context = runtime and runtime.context
        return self._caller(runtime, self._user and answer_now(self._user, context))

    async def acurrent(self) -> Caller:
        runtime = _runtime()
        context = runtime and runtime.context
        return self._caller(runtime, self._user and await answer_of(self._user, context))

    def _caller(self, runtime: Runtime[Any] | None, user: object) -> Caller:
        thread = ensure_config().get("configurable", {}).get("thread_id")
        signed_in = runtime and runtime.server_info and runtime.server_info.user
        identity = str(signed_in.identity) if signed_in and signed_in.identity else None
        # Outside a graph, the run lasts as long as the caller that is made here.
        run = runtime.stream_writer if runtime else lambda: None
        outer_run, outer, state = _calling.get() or (None, None, None)
        if thread is not None:
            conversation = Conversation((identity, str(thread)), identity)
        elif outer:
            conversation = outer
        else:
            conversation = Conversation(_of_run(run).id, identity)
        # A sub-agent that has no `user=` of its own works for the user of its parent.
        if outer and outer.id == conversation.id:
            conversation = outer
        return Caller(
            self._credentials,
            runtime.context if runtime else None,
            conversation.of_user(user) if self._user else conversation,
            lambda: _tools_that_ran(state if outer_run is run else None),
        )


@contextlib.contextmanager
def calling(request: ToolCallRequest, caller: Caller) -> Iterator[None]:
    """Keeps a sub-agent that the tool runs in the caller's conversation."""
    runtime = _runtime()
    token = _calling.set((runtime and runtime.stream_writer, caller.conversation, request.state))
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
    """A run with no thread has no id either, but its stream writer is its own."""
    fresh = Conversation.single()
    if (conversation := _threadless.setdefault(run, fresh)) is fresh:
        weakref.finalize(run, POOL.leave, fresh).atexit = False
    return conversation


def messages_of(state: Any) -> list[AnyMessage]:
    messages: list[AnyMessage] = state["messages"] if isinstance(state, Mapping) else state.messages
    return messages


def _tools_that_ran(state: Any) -> Iterator[str]:
    for message in messages_of(state) if state else ():
        if isinstance(message, ToolMessage) and message.name and message.status == "success":
            yield message.name


def checkpointer_of(request: ToolCallRequest) -> BaseCheckpointSaver[Any] | None:
    saver: Any = request.runtime.config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER)
    return saver or None


def asked(request: ToolCallRequest) -> Question | None:
    """The question on which this call was paused, if the run resumes it."""
    saver, place = checkpointer_of(request), _resumed_checkpoint(request)
    while saver and place and (saved := saver.get_tuple(place)):
        if question := _question_in(saved, request):
            return question
        place = _forked_from(saved)
    return None


async def aasked(request: ToolCallRequest) -> Question | None:
    saver, place = checkpointer_of(request), _resumed_checkpoint(request)
    while saver and place and (saved := await saver.aget_tuple(place)):
        if question := _question_in(saved, request):
            return question
        place = _forked_from(saved)
    return None


def _resumed_checkpoint(request: ToolCallRequest) -> RunnableConfig | None:
    settings, info = request.runtime.config.get("configurable", {}), request.runtime.execution_info
    if not (info and settings.get(_RESUMING)):
        return None
    spaces = [name for name, id in settings["checkpoint_map"].items() if id == info.checkpoint_id]
    place = {"checkpoint_ns": min(spaces, key=len), "checkpoint_id": info.checkpoint_id}
    return {"configurable": settings | place}


def _forked_from(saved: CheckpointTuple) -> RunnableConfig | None:
    """Resuming at a named checkpoint, or after `update_state`, copies it without its pauses."""
    return saved.parent_config if saved.metadata.get("source") in ("fork", "update") else None


def _question_in(saved: CheckpointTuple, request: ToolCallRequest) -> Question | None:
    for _, channel, written in saved.pending_writes or ():
        pauses = written if isinstance(written, list | tuple) else [written]
        for pause in pauses if channel == "__interrupt__" else ():
            value = pause.value if isinstance(pause, Interrupt) else None
            question = Question.stored_in(value)
            if question and value and value["tool_call_id"] == request.tool_call["id"]:
                return question
    return None
