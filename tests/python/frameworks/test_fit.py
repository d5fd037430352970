"""The loader inside the shapes that real agents take."""

import asyncio
import copy
import json
import textwrap

import pytest
from adk_driver import AdkDriver, ScriptedLlm
from deepagents import create_deep_agent
from google.adk.agents import Agent, config_agent_utils
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.mcp_tool import McpTool, McpToolset, StreamableHTTPConnectionParams
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from langgraph_driver import LangGraphDriver, ScriptedChatModel, hand_built
from loopback import until
from projects import Project, module
from scripts import Script, call

SKILL_TOOLS = {"list_skills", "load_skill", "load_skill_resource"}


def test_only_narrows_skills_and_servers(project, remote, agent):
    server = remote()
    project.plugin("acme", servers=["db"])
    project.skill("review", plugin="acme")
    project.skill("triage")
    project.server("web", server.config(tools=["echo"]))
    baked = project.build().load()

    plugin = agent(baked, only=["acme"]).turn(call("load_skill", name="triage"))
    assert server.requests == []
    own = agent(baked, only=["triage", "web"]).turn()

    assert "db_echo" in plugin.tools and "web_echo" not in plugin.tools
    assert "review" in plugin.system and "triage" not in plugin.system
    assert plugin.results[0].failed
    assert set(own.tools) == SKILL_TOOLS | {"web_echo"}
    assert agent(baked, only=[]).turn().tools == {}
    with pytest.raises(baked.BakedError, match=r"`acne`.*`acme`"):
        agent(baked, only=["acne"])


def test_two_artifacts_share_nothing_and_join_or_fail_by_name(project, agent, tmp_path):
    other = Project(tmp_path / "other")
    for each, name in ((project, "first"), (other, "second")):
        each.server("db", project.stdio("db"), scope="shared")
        each.server(name)
    other.server("broken", {"command": "no-such-command"})
    project.skill("review")
    first, second = project.build().load(), other.build().load()

    counts = [agent(it).turn(call("db_count")).texts for it in (first, second, first)]
    assert counts == [["1"], ["1"], ["2"]]
    assert (len(first.status()), len(second.status())) == (0, 1)
    with pytest.raises(second.BakedError, match="already has a tool named `db_"):
        agent(first, second).turn()

    (other.root / "mcp/db.json").unlink()
    other.build()
    together = agent(first, second).turn(
        [call("first_echo", text="1"), call("second_echo", text="2")]
    )
    assert together.texts == ["1", "2"]


def test_data_is_per_installation_and_a_cwd_stays_inside_it(project, agent, monkeypatch, tmp_path):
    project.plugin("acme", servers=["db"], cwd="${PLUGIN_DATA}/work/here")
    project.build()
    monkeypatch.delenv("AGENTBAKE_PLUGIN_DATA_DIR")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "xdg"))
    base = tmp_path / "xdg/agentbake/plugins"

    cwd = agent(project.load()).turn(call("db_process")).results[0].json["cwd"]
    assert [cwd] == [str(it) for it in base.glob("project-*/acme/work/here")]

    monkeypatch.setenv("AGENTBAKE_INSTALLATION", "blue")
    (base / "blue/acme").mkdir(parents=True)
    (base / "blue/acme/work").symlink_to(tmp_path)
    baked = project.load()
    agent(baked).turn()
    assert "leads out of its data folder" in baked.status()[0]["reason"]
    assert not (tmp_path / "here").exists()


def test_importing_and_wiring_start_and_write_nothing(project, tmp_path):
    project.server("db")
    program = """
        import threading, baked.adk, baked.langgraph
        baked.adk.toolset(), baked.langgraph.middleware()
        print(threading.active_count(), baked.status())
    """

    assert project.build().python("-c", textwrap.dedent(program)).stdout == "1 []\n"
    assert project.journal("db") == [] and not (tmp_path / "data").exists()


def test_a_forked_worker_gets_connections_of_its_own(project):
    project.server("db", scope="shared")
    program = """
        import os, sys
        from baked.langgraph import wiring
        count = next(tool for tool in wiring().tools() if tool.name == "db_count")
        def show():
            print(count.invoke({})[0]["text"], flush=True)
        show()
        if os.fork() == 0:
            sys.exit(show())
        os.wait()
        show()
    """

    done = project.build().python("-c", textwrap.dedent(program))

    assert done.stdout.split() == ["1", "1", "2"], done.stderr


def test_an_adk_yaml_agent(project, remote):
    project.server("web", remote().config(tools=["echo"]))
    project.skill("review")
    name = project.build().load().__name__
    tools = [{"name": f"{name}.adk.Toolset", "args": {"only": ["web"]}}]
    config = {"name": "agent", "model": "gemini-2.5-flash", "instruction": "Help.", "tools": tools}
    root = config_agent_utils.from_config(str(project.write("root_agent.yaml", json.dumps(config))))
    root.model = ScriptedLlm()

    turn = AdkDriver(root=root).turn(call("web_echo", text="hi"))

    assert (list(turn.tools), turn.texts) == (["web_echo"], ["hi"])


def test_an_adk_agent_tool_that_finishes_ends_no_other_call(project, remote):
    server = remote("sse")
    project.server("web", server.config())
    toolset = module(project.build().load(), "adk").toolset()
    worker = Agent(name="worker", model=ScriptedLlm(), tools=[toolset])
    driver = AdkDriver(root=Agent(name="root", model=ScriptedLlm(), tools=[AgentTool(worker)]))
    slow, quick = Script([call("web_wait", seconds=2)]), Script([call("web_echo", text="hi")])

    async def overlap():
        waiting = asyncio.create_task(driver.aturn(call("worker", request=slow.key)))
        await asyncio.to_thread(until, lambda: server.journal)
        await driver.aturn(call("worker", request=quick.key), user="bob")
        await waiting

    asyncio.run(overlap())

    assert (slow.texts, quick.texts) == (["waited"], ["hi"])


def test_adk_tools_are_declared_and_answer_as_the_stock_toolsets_do(project, remote):
    server = remote()
    project.server("web", server.config())
    toolset = module(project.build().load(), "adk").toolset()
    params = StreamableHTTPConnectionParams(url=server.url)
    stock = McpToolset(connection_params=params, tool_name_prefix="web")
    steps = [call("web_echo", text="hi"), call("web_picture"), call("web_fail")]

    ours, theirs = (
        AdkDriver(root=Agent(name="agent", model=ScriptedLlm(), tools=[it]), sync=True).turn(*steps)
        for it in (toolset, stock)
    )

    assert ours.tools == theirs.tools
    assert ours.results == theirs.results
    assert [isinstance(it, McpTool) for it in asyncio.run(toolset.get_tools())] == [True] * 12


def test_a_hand_built_graph_runs_its_own_tools_beside_ours(project, remote):
    project.server("web", remote().config())
    wiring = module(project.build().load(), "langgraph").wiring()

    @tool
    def length(runtime: ToolRuntime) -> Command:
        """Count the messages."""
        text = str(len(runtime.state["messages"]))
        return Command(update={"messages": [ToolMessage(text, tool_call_id=runtime.tool_call_id)]})

    driver = LangGraphDriver(graph=hand_built(wiring, None, [length]))

    assert driver.turn([call("length"), call("web_echo", text="hi")]).texts == ["2", "hi"]


def test_a_clash_with_the_agents_own_tool_fails_by_name(project, remote):
    project.server("web", remote().config())
    baked = project.build().load()

    def web_echo() -> str:
        """The agent's own."""

    toolset = module(baked, "adk").toolset()
    middleware = module(baked, "langgraph").middleware()
    for driver in (
        AdkDriver(root=Agent(name="agent", model=ScriptedLlm(), tools=[web_echo, toolset])),
        AdkDriver(root=Agent(name="agent", model=ScriptedLlm(), tools=[toolset, web_echo])),
        LangGraphDriver(
            graph=create_agent(ScriptedChatModel(), [web_echo], middleware=[middleware])
        ),
    ):
        with pytest.raises(baked.BakedError, match="`web_echo`"):
            driver.turn()


def test_a_deep_agent_delegates_with_approval_and_credentials(project, remote):
    server = remote()
    project.server("web", server.config(approve=["delete"]))
    project.skill("review")
    middleware = module(project.build().load(), "langgraph").middleware
    narrow = middleware(only=["web"], credentials=lambda _, context: {"X-User": context["user"]})
    worker = {"name": "worker", "description": "Works.", "system_prompt": "Work."}
    graph = create_deep_agent(
        ScriptedChatModel(),
        middleware=[middleware()],
        subagents=[{**worker, "middleware": [narrow]}],
        checkpointer=InMemorySaver(),
    )
    driver = LangGraphDriver(graph=graph)
    inner = Script([call("web_header", name="x-user"), call("web_delete", item="a")])

    turn = driver.turn(call("task", description=inner.key, subagent_type="worker"))
    assert server.journal == []
    driver.resume(turn, {turn.pending[0].id: True})

    assert turn.tools.keys() > SKILL_TOOLS and not SKILL_TOOLS & inner.tools.keys()
    assert inner.texts == ["ann", "deleted a"]


def test_a_misspelt_option_is_refused(project, any_agent):
    project.skill("review")

    with pytest.raises(TypeError, match="Did you mean `credentials`"):
        any_agent(project.build().load(), credential=lambda *_: None)


def test_a_deep_copy_of_a_toolset_works(project):
    project.skill("review")
    toolset = copy.deepcopy(module(project.build().load(), "adk").toolset())

    assert "load_skill" in [it.name for it in asyncio.run(toolset.get_tools())]
