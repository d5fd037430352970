"""A call that needs approval runs once a person approves it, and in no other case."""

import pytest
from adk_driver import AdkDriver, ScriptedLlm
from google.adk.agents import Agent
from google.adk.tools.agent_tool import AgentTool
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from langgraph_driver import LangGraphDriver, ScriptedChatModel
from projects import module
from scripts import Script, call


@pytest.fixture
def web(project, remote):
    server = remote(extra={"touch": ""})
    project.server("web", server.config(approve=["delete"]))
    project.build()
    return server


def test_one_answer_releases_one_call_once(project, web, any_agent):
    driver = any_agent(project.load())
    turn = driver.turn(
        [call("web_delete", item="a"), call("web_touch"), call("web_delete", item="b")]
    )
    paused = {pending.args["item"]: pending for pending in turn.pending}
    assert web.journal == ["call touch"]
    assert paused["a"].name == "web_delete" and "`delete`" in paused["a"].prompt

    driver.resume(turn, {paused["b"].id: True})
    assert web.journal == ["call touch", "delete b"]

    driver.resume(turn, {paused["a"].id: False})
    assert web.journal == ["call touch", "delete b"]
    assert "deleted b" in turn.texts
    assert any("rejected" in text for text in turn.texts)


def test_an_approval_covers_neither_a_replay_nor_the_next_call(project, web, agent):
    driver = agent(project.load())
    turn = driver.turn(call("web_delete", item="a"), call("web_delete", item="a"))
    (first,) = turn.pending

    driver.resume(turn, {first.id: True})
    (second,) = turn.pending
    driver.resume(turn, {first.id: True})

    assert second.id != first.id
    assert web.journal == ["delete a"]


def test_a_paused_call_resumes_after_a_restart(project, web, agent):
    before = agent(project.load())
    turn = before.turn(call("web_delete", item="a"))

    agent(project.load(), memory=before).resume(turn, {turn.pending[0].id: True})

    assert turn.texts == ["deleted a"]


def test_approve_true_covers_every_tool(project, remote, agent):
    project.server("web", remote().config(approve=True))

    turn = agent(project.build().load()).turn(call("web_echo", text="a"))

    assert [pending.name for pending in turn.pending] == ["web_echo"]


@pytest.mark.parametrize("key", ["approve", "tools"])
def test_an_unknown_name_fails_the_turn(project, remote, agent, key):
    server = remote()
    project.server("web", server.config(**{key: ["delte"]}))
    baked = project.build().load()

    with pytest.raises(baked.BakedError, match=rf"`web`.*`{key}` names `delte`.*mean `delete`"):
        agent(baked).turn(call("web_delete", item="a"))

    assert server.journal == []
    assert [fault["state"] for fault in baked.status()] == ["misconfigured"]


def test_a_skill_script_runs_only_once_approved(project, agent, tmp_path):
    folder = project.skill("stamp")
    project.write(f"{folder}/run.py", "import sys\nopen(sys.argv[1], 'a').write('x')\nprint('ok')")
    project.write("agentbake.toml", "[skills.stamp]\nscripts = true\n")
    mark = tmp_path / "mark"
    run = call("run_skill_script", name="stamp", path="run.py", arguments=[str(mark)])
    driver = agent(project.build().load())

    turn = driver.turn(run, run)
    driver.resume(turn, {turn.pending[0].id: False})
    assert not mark.exists()
    driver.resume(turn, {turn.pending[0].id: True})

    assert mark.read_text() == "x"
    assert turn.results[-1].json["stdout"] == "ok\n"


def test_langgraph_refuses_without_a_checkpointer(project, web):
    middleware = module(project.load(), "langgraph").middleware()
    graph = create_agent(ScriptedChatModel(), middleware=[middleware])

    turn = LangGraphDriver(graph=graph).turn(call("web_delete", item="a"))

    assert turn.results[0].failed and "checkpointer" in turn.texts[0]
    assert web.journal == []


@pytest.mark.parametrize(
    ("answer", "runs"),
    [
        (True, True),
        ({"type": "approve"}, True),
        ("no", False),
        (1, False),
        ({"decisions": [{"type": "edit"}]}, False),
        ({"decisions": [{"type": "approve"}, {"type": "reject"}]}, False),
    ],
)
def test_langgraph_runs_only_on_a_clear_approval(project, web, answer, runs):
    driver = LangGraphDriver(project.load())
    turn = driver.turn(call("web_delete", item="a"))

    driver.graph.invoke(Command(resume=answer), {"configurable": {"thread_id": turn.session}})

    assert turn.results[0].failed is not runs
    assert web.journal == ["delete a"] * runs


def test_a_plain_tool_node_runs_only_what_needs_no_approval(project, web):
    graph = StateGraph(MessagesState)
    graph.add_node("tools", ToolNode(module(project.load(), "langgraph").wiring().tools()))
    graph.add_edge(START, "tools")
    calls = [
        {"id": "1", "name": "web_delete", "args": {"item": "a"}},
        {"id": "2", "name": "web_touch", "args": {}},
    ]

    output = graph.compile().invoke({"messages": [AIMessage("", tool_calls=calls)]})

    assert [message.status for message in output["messages"][1:]] == ["error", "success"]
    assert web.journal == ["call touch"]


def worker(project):
    toolset = module(project.load(), "adk").toolset()
    return Agent(name="worker", model=ScriptedLlm(), tools=[toolset])


def test_an_adk_agent_tool_cannot_ask_and_so_runs_nothing(project, web):
    root = Agent(name="root", model=ScriptedLlm(), tools=[AgentTool(worker(project))])
    inner = Script([call("web_delete", item="a")])

    AdkDriver(root=root).turn(call("worker", request=inner.key))

    assert inner.steps == []
    assert web.journal == []


def test_an_adk_sub_agent_asks_and_resumes(project, web):
    driver = AdkDriver(root=Agent(name="root", model=ScriptedLlm(), sub_agents=[worker(project)]))
    turn = driver.turn(call("transfer_to_agent", agent_name="worker"), call("web_delete", item="a"))

    driver.resume(turn, {turn.pending[0].id: True})

    assert web.journal == ["delete a"]
