"""LangGraph agents: with `middleware()`, with `SkillsMiddleware`, and with `MCPAdapter`s."""

import asyncio
import importlib
from contextlib import AsyncExitStack
from pathlib import Path
from time import perf_counter
from typing import Any

from deepagents.backends import FilesystemBackend
from deepagents.middleware.skills import SkillsMiddleware
from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain.mcp import MCPAdapter
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool

from . import Run, Turn, commands, skill_folders


async def baked(project: Path, stack: AsyncExitStack) -> list[Any]:
    return [importlib.import_module("baked.langgraph").middleware()]


async def skills_by_hand(project: Path, stack: AsyncExitStack) -> list[Any]:
    sources = [f"/{folder.relative_to(project).as_posix()}" for folder in skill_folders(project)]
    backend = FilesystemBackend(root_dir=project, virtual_mode=True)
    return [SkillsMiddleware(backend=backend, sources=sources)]


async def servers_by_hand(project: Path, stack: AsyncExitStack) -> list[Any]:
    """The best case for hand wiring: every server connects at once, and stays connected."""

    async def connect(name: str, command: str, *args: str) -> list[BaseTool]:
        adapter = MCPAdapter(StdioTransport(command, list(args), keep_alive=False))
        tools = await (await stack.enter_async_context(adapter)).list_tools()
        return [tool.model_copy(update={"name": f"{name}_{tool.name}"}) for tool in tools]

    servers = await asyncio.gather(*(connect(name, *c) for name, c in commands(project).items()))
    return [tool for tools in servers for tool in tools]


def agent(wiring: list[Any]) -> Run:
    turn = Turn()

    class Model(BaseChatModel):
        @property
        def _llm_type(self) -> str:
            return "scripted"

        def bind_tools(self, *_: Any, **__: Any) -> "Model":
            return self

        def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
            turn.model_called = turn.model_called or perf_counter()
            turn.prompt = messages[0].text if isinstance(messages[0], SystemMessage) else ""
            reply = AIMessage("done")
            if isinstance(messages[-1], ToolMessage):
                turn.result = messages[-1].text
            elif turn.tool:
                call = {"name": turn.tool, "args": turn.arguments, "id": "call"}
                reply = AIMessage("", tool_calls=[call])
            return ChatResult(generations=[ChatGeneration(message=reply)])

    class Stopwatch(AgentMiddleware):
        async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
            turn.tool_called = perf_counter()
            result = await handler(request)
            turn.tool_returned = perf_counter()
            return result

    graph = create_agent(
        Model(),
        tools=[item for item in wiring if isinstance(item, BaseTool)],
        middleware=[Stopwatch(), *(item for item in wiring if isinstance(item, AgentMiddleware))],
    )

    async def run(next_turn: Turn) -> None:
        nonlocal turn
        turn = next_turn
        await graph.ainvoke(
            {"messages": [HumanMessage("go")]}, {"configurable": {"thread_id": turn.conversation}}
        )

    return run
