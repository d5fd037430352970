"""What the loader takes from its frameworks without a public way to get it.

A failure here names what has moved. The loader's side is in `_runtime/*/internals.py`.
"""

import asyncio
import contextlib

import httpx2
from adk_driver import AdkDriver, ScriptedLlm
from google.adk.agents import Agent
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.mcp_tool.mcp_session_manager import MCPSessionManager, StdioConnectionParams
from google.adk.tools.mcp_tool.mcp_tool import McpTool
from langchain.mcp import as_langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import get_runtime
from langgraph.types import Command, interrupt
from mcp import StdioServerParameters
from mcp.client.oauth import BearerAuth, InMemoryOAuthStore, OAuthApp
from mcp.types import CallToolResult, TextContent, Tool
from scripts import Script, call

TOOL = Tool(name="say", input_schema={"type": "object"})


class Session(contextlib.nullcontext):
    server_info = None

    async def call_tool(self, name, arguments, **options):
        return CallToolResult(content=[TextContent(text=arguments["text"])])


def graph_of(*nodes, checkpointer=None):
    graph = StateGraph(MessagesState).add_sequence(nodes)
    return graph.add_edge(START, nodes[0][0]).compile(checkpointer)


def test_adk_leads_from_an_agent_tools_run_to_its_callers():
    seen = []

    def look(tool_context):
        """Look around."""
        invocation = tool_context._invocation_context
        seen.append((invocation.agent.name, invocation.artifact_service.tool_context.session.id))

    inner = Agent(name="inner", model=ScriptedLlm(), tools=[look])
    driver = AdkDriver(root=Agent(name="root", model=ScriptedLlm(), tools=[AgentTool(inner)]))
    driver.turn(call("inner", request=Script([call("look")]).key), session="outer")

    assert seen == [("inner", "outer")]


def test_adks_mcp_tool_needs_only_call_tool_of_its_session():
    class Manager(MCPSessionManager):
        async def create_session(self, *_, **__):
            return Session()

    manager = Manager(StdioConnectionParams(server_params=StdioServerParameters(command="")))
    tools = [McpTool(mcp_tool=TOOL, mcp_session_manager=manager)]
    driver = AdkDriver(root=Agent(name="root", model=ScriptedLlm(), tools=tools))

    assert driver.turn(call("say", text="hi")).texts == ["hi"]


def test_langchains_adapter_needs_only_call_tool_of_its_client():
    async def use():
        return await (await as_langchain_tool(TOOL, Session())).coroutine(text="hi")

    assert asyncio.run(use())[0][0]["text"] == "hi"


def test_each_langgraph_run_has_one_stream_writer_of_its_own():
    writers = []

    def note(state):
        writers.append(get_runtime().stream_writer)

    graph = graph_of(("first", note), ("second", note))
    for _ in range(2):
        graph.invoke({"messages": []})

    assert writers[0] is writers[1] and writers[1] is not writers[2]


def test_a_resumed_langgraph_task_can_find_its_pause_in_the_checkpoint():
    found = []

    def ask(state):
        settings = get_config()["configurable"]
        if settings.get("__pregel_resuming"):
            ((space, id),) = settings["checkpoint_map"].items()
            assert id == get_runtime().execution_info.checkpoint_id
            place = {"configurable": settings | {"checkpoint_ns": space, "checkpoint_id": id}}
            writes = settings[CONFIG_KEY_CHECKPOINTER].get_tuple(place).pending_writes
            found.extend(it[0].value for _, channel, it in writes if channel == "__interrupt__")
        interrupt("sure?")

    graph = graph_of(("ask", ask), checkpointer=InMemorySaver())
    for given in ({"messages": []}, Command(resume=True)):
        graph.invoke(given, {"configurable": {"thread_id": "1"}})

    assert found == ["sure?"]


def test_a_tool_node_runs_a_single_call():
    def say(text: str) -> str:
        """Say it."""
        return text

    wanted = {"type": "tool_call", "id": "1", "name": "say", "args": {"text": "hi"}}
    given = {"__type": "tool_call_with_context", "tool_call": wanted, "state": {}}
    graph = graph_of(("tools", lambda state: ToolNode([say]).invoke(given)))

    assert graph.invoke({"messages": []})["messages"][0].text == "hi"


def test_auth_objects_keep_what_tells_them_apart_where_the_loader_looks():
    app = OAuthApp("app", store=InMemoryOAuthStore())
    first, second = (app.auth("https://tools.invalid/mcp", user_id=it) for it in "ab")

    assert first._config is second._config
    assert (BearerAuth("a")._token, BearerAuth("a")._on_unauthorized) == ("a", None)
    assert httpx2.BasicAuth("a", "b")._auth_header == "Basic YTpi"
