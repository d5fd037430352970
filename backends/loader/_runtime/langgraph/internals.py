"""All that the loader takes from LangGraph and LangChain without a public way to get it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Interrupt

from .. import Json
from ..servers.caller import Send

SEND: ContextVar[Send] = ContextVar("send")
"""Where `StandInClient` sends the current call."""


def run_of(runtime: Runtime[Any]) -> object:
    """A run with no thread has no id either, but its stream writer is its own."""
    return runtime.stream_writer


def single_call(call: ToolCall, state: Any) -> Json:
    """The input for which a `ToolNode` runs just that call."""
    return {"__type": "tool_call_with_context", "tool_call": call, "state": state}


def checkpointer_of(request: ToolCallRequest) -> BaseCheckpointSaver[Any] | None:
    saver: Any = request.runtime.config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER)
    return saver or None


def resumed_checkpoint(request: ToolCallRequest) -> RunnableConfig | None:
    settings, info = request.runtime.config.get("configurable", {}), request.runtime.execution_info
    if not (info and settings.get("__pregel_resuming")):
        return None
    spaces = [name for name, id in settings["checkpoint_map"].items() if id == info.checkpoint_id]
    place = {"checkpoint_ns": min(spaces, key=len), "checkpoint_id": info.checkpoint_id}
    return {"configurable": settings | place}


def forked_from(saved: CheckpointTuple) -> RunnableConfig | None:
    """Resuming at a named checkpoint, or after `update_state`, copies it without its pauses."""
    return saved.parent_config if saved.metadata.get("source") in ("fork", "update") else None


def pauses_in(saved: CheckpointTuple) -> Iterator[Any]:
    """The value of each interrupt that a checkpoint waits on."""
    for _, channel, written in saved.pending_writes or ():
        pauses = written if isinstance(written, list | tuple) else [written]
        yield from (
            it.value for it in pauses if channel == "__interrupt__" and isinstance(it, Interrupt)
        )


class StandInClient(contextlib.nullcontext[None]):
    """What `as_langchain_tool` takes for a client. Its own are tied to one event loop and one user."""

    server_info = None

    async def call_tool(self, _name: str, arguments: Json, **_: Any) -> object:
        return await SEND.get()(arguments, None)
