"""`adk.json` and `langgraph.json` each say enough to wire stock tools, without the loader."""

import asyncio
import json
import os
import shutil

import pytest
from adk_driver import AdkDriver, ScriptedLlm
from fastmcp import Client
from fastmcp.client.transports import SSETransport, StdioTransport, StreamableHttpTransport
from google.adk.agents import Agent
from google.adk.tools import mcp_tool
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.mcp import MCPAdapter
from langgraph.checkpoint.memory import InMemorySaver
from langgraph_driver import LangGraphDriver, ScriptedChatModel
from mcp import StdioServerParameters
from scripts import call


class Values:
    """Reads an entry's values, each a string or a list of parts, as docs/artifact.md says."""

    def __init__(self, project_root):
        self.references = {"project_root": str(project_root)}

    def text(self, value):
        return value if isinstance(value, str) else "".join(map(self.part, value))

    def part(self, part):
        if isinstance(part, str):
            return part
        if "ref" in part:
            return self.references[part["ref"]]
        return os.environ[part["env"]] if part["env"] in os.environ else part["default"]

    def table(self, table):
        return {name: self.text(value) for name, value in table.items()}

    def process(self, entry):
        return {
            "command": self.text(entry["command"]),
            "args": [self.text(it) for it in entry["args"]],
            "env": self.table(entry["env"]),
            "cwd": self.text(entry["cwd"]),
        }

    def endpoint(self, entry):
        return {"url": self.text(entry["url"]), "headers": self.table(entry["headers"])}


def listed(names, tool):
    """Whether an approval setting, which is a boolean or a list of names, covers a tool."""
    return names if isinstance(names, bool) else tool in names


def adk_toolsets(entry, values):
    given = entry["connection_params"]
    if given["type"] == "StdioConnectionParams":
        options = {"server_params": StdioServerParameters(**values.process(given))}
    else:
        options = values.endpoint(given)
    connection = getattr(mcp_tool, given["type"])(**options, timeout=given["timeout"])

    def toolset(confirmed):
        def offers(tool, context=None):
            allowed = entry["tool_filter"] is None or tool.name in entry["tool_filter"]
            return allowed and listed(entry["require_confirmation"], tool.name) == confirmed

        return mcp_tool.McpToolset(
            connection_params=connection,
            tool_name_prefix=entry["tool_name_prefix"],
            tool_filter=offers,
            require_confirmation=confirmed,
        )

    # A stock toolset confirms all of its tools or none, so a list of names takes two.
    return [toolset(False), toolset(True)]


async def stock_adk(config, values):
    toolsets = [it for entry in config["toolsets"] for it in adk_toolsets(entry, values)]
    root = Agent(name="agent", model=ScriptedLlm(), tools=toolsets)
    return AdkDriver(root=root), toolsets


async def stock_langgraph(config, values):
    clients, tools, interrupt_on = [], [], {}
    for entry in config["connections"].values():
        if entry["transport"] == "stdio":
            transport = StdioTransport(**values.process(entry))
        else:
            kinds = {"streamable_http": StreamableHttpTransport, "sse": SSETransport}
            transport = kinds[entry["transport"]](**values.endpoint(entry))
        clients.append(Client(transport, timeout=entry["timeout"]))
        for tool in await MCPAdapter(clients[-1]).list_tools():
            if entry["tools"] is None or tool.name in entry["tools"]:
                name = f"{entry['tool_name_prefix']}_{tool.name}"
                tools.append(tool.model_copy(update={"name": name}))
                interrupt_on[name] = listed(entry["interrupt_on"], tool.name)
    graph = create_agent(
        ScriptedChatModel(),
        tools,
        middleware=[HumanInTheLoopMiddleware(interrupt_on)],
        checkpointer=InMemorySaver(),
    )
    return LangGraphDriver(graph=graph), clients


@pytest.mark.parametrize(
    ("file", "wire"), [("adk.json", stock_adk), ("langgraph.json", stock_langgraph)]
)
def test_one_file_wires_stock_tools(project, remote, monkeypatch, file, wire):
    web, events = remote().require(lambda token: token == "letmein"), remote("sse")
    project.server(
        "db",
        env={"REGION": "${STOCK_REGION:-eu}"},
        prefix="local",
        tools=["process", "delete"],
        approve=["delete"],
        timeout=60,
    )
    headers = {"Authorization": "Bearer ${STOCK_TOKEN}"}
    project.server("web", web.config(headers=headers), tools=["header"], timeout=60)
    project.server("events", events.config(), tools=["echo"], timeout=60)
    config = json.loads((project.build().baked / file).read_text())
    shutil.rmtree(project.baked)
    monkeypatch.setenv("STOCK_TOKEN", "letmein")

    async def converse():
        agent, connections = await wire(config, Values(project.root))
        try:
            turn = await agent.aturn(
                call("local_process"),
                call("web_header", name="authorization"),
                call("events_echo", text="hi"),
                call("local_delete", item="a"),
            )
            assert set(turn.tools) == {"local_process", "local_delete", "web_header", "events_echo"}
            process, header, echo = turn.results
            assert process.json["env"]["REGION"] == "eu"
            assert project.root.samefile(process.json["cwd"])
            assert (header.text, echo.text) == ("Bearer letmein", "hi")

            [pending] = turn.pending
            assert pending.name == "local_delete" and project.journal("db", "delete") == []
            await agent.aresume(turn, {pending.id: True})
            assert turn.texts[-1] == "deleted a" and project.journal("db", "delete") == ["a"]
        finally:
            for connection in connections:
                await connection.close()

    asyncio.run(converse())
