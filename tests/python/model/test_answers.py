"""Which tools wait by default, and what a person's answer is bound to."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from langgraph_driver import LangGraphDriver, ScriptedChatModel
from loopback import until
from mcp.types import ToolAnnotations
from projects import module
from scripts import call
from state_server import tool
from stateful import StateServer, behave, local

WIPE = call("db_wipe", id="1")
DESTRUCTIVE = {"annotations": {"destructiveHint": True}}
READ_ONLY = {"annotations": {"readOnlyHint": True}}
PERSON = {"_meta": {"anthropic/requiresUserInteraction": True}}
MARKED = [
    tool("plain"),
    tool("look", **READ_ONLY),
    tool("drop", **DESTRUCTIVE),
    tool("sign", **READ_ONLY, **PERSON),
]


@pytest.fixture
def server(project, serve):
    server = serve(StateServer())
    project.server("db", server.config(approve=["wipe"]))
    project.build()
    return server


def answer(driver, turn, approved):
    return driver.resume(turn, {turn.pending[0].id: approved})


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize(
    ("settings", "waiting"),
    [
        ({}, "drop sign"),
        ({"approve": "writes"}, "drop plain sign"),
        ({"approve": False}, ""),
        ({"approve": ["plain"]}, "plain"),
    ],
    ids=["default", "writes", "false", "list"],
)
def test_marks_decide_what_waits(project, agent, settings, waiting, pinned):
    local(project, "db", {"tools": MARKED}, **settings)
    baked = (project.pin() if pinned else project.build()).load()

    turn = agent(baked).turn([call(f"db_{it['name']}") for it in MARKED])

    assert sorted(it.name.removeprefix("db_") for it in turn.pending) == waiting.split()
    assert all(bool(project.journal("db", it["name"])) != (it["name"] in waiting) for it in MARKED)
    if pinned:
        graph = project.agentbake("graph").stdout
        assert graph.count("needs approval") == len(waiting.split())


def test_a_tool_that_turns_destructive_between_the_offer_and_the_call_waits(project, agent):
    local(project, "db", {"tools": [tool("wipe"), tool("crash")]})
    turn = agent(project.build().load()).turn(
        lambda: behave(project, "db", {"tools": [tool("wipe", **DESTRUCTIVE), tool("crash")]}),
        call("db_crash"),
        WIPE,
        WIPE,
    )

    assert project.journal("db", "wipe") == [] and turn.pending[0].name == "db_wipe"


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("settings", [{"approve": False}, {"tools": ["get"]}], ids=["free", "gone"])
def test_a_no_is_final_whatever_is_rebuilt(project, server, any_agent, settings, restart):
    driver = any_agent(project.load())
    turn = driver.turn(WIPE)
    project.server("db", server.config(**settings))
    project.build()

    answer(any_agent(project.load(), memory=driver) if restart else driver, turn, False)

    assert server.journal == [] and turn.results[0].failed


def test_a_call_waits_for_its_own_answer_after_a_rebuild_drops_approve(project, server, any_agent):
    driver = any_agent(project.load())
    turn = driver.turn([WIPE, call("db_wipe", id="2")])
    paused = {it.args["id"]: it.id for it in turn.pending}
    project.server("db", server.config())
    project.build()

    driver.resume(turn, {paused["1"]: True})
    driver.resume(turn, {paused["2"]: False})

    assert server.journal == ["wipe 1"]


@pytest.mark.parametrize("restart", [False, True])
def test_a_yes_does_not_follow_the_server_elsewhere(project, server, serve, any_agent, restart):
    driver = any_agent(project.load())
    turn = driver.turn(WIPE, WIPE)
    other = serve(StateServer())
    project.server("db", other.config(approve=["wipe"]))
    project.build()
    driver = any_agent(project.load(), memory=driver) if restart else driver

    answer(driver, turn, True)
    assert server.journal == other.journal == [] and "has changed" in turn.texts[0]

    answer(driver, turn, True)
    assert other.journal == ["wipe 1"]


def test_a_yes_does_not_follow_a_variable_elsewhere(project, server, serve, agent, monkeypatch):
    project.server("db", {"url": "${URL}", "approve": True})
    monkeypatch.setenv("URL", server.config()["url"])
    driver = agent(project.build().load())
    turn = driver.turn(WIPE)
    other = serve(StateServer())
    monkeypatch.setenv("URL", other.config()["url"])

    answer(agent(project.load(), memory=driver), turn, True)

    assert server.journal == other.journal == []


def test_a_yes_outlasts_a_rebuild_that_leaves_the_call_as_it_was(project, server, any_agent):
    driver = any_agent(project.load())
    turn = driver.turn(WIPE)
    project.skill("unrelated")
    project.server("db", server.config(approve=True, timeout=20))
    project.build()

    assert answer(driver, turn, True).texts == ["ran"]


def test_a_yes_does_not_run_a_script_that_was_edited_meanwhile(project, agent):
    folder = project.skill("job")
    project.write(f"{folder}/run.py", "print('reviewed')")
    project.write("agentbake.toml", "[skills.job]\nscripts = true\n")
    driver = agent(project.build().load())
    turn = driver.turn(call("run_skill_script", name="job", path="run.py"))
    project.write(f"{folder}/run.py", "print('swapped')")
    project.build()

    assert "has changed" in answer(driver, turn, True).texts[0]


@pytest.mark.parametrize("answers", [[True] * 3, [False, True, True]])
def test_answers_sent_at_once_count_once(project, server, any_agent, answers):
    driver = any_agent(project.load())
    turn = driver.turn(WIPE)
    id = turn.pending[0].id

    async def all_at_once():
        await asyncio.gather(*(driver.aresume(turn, {id: it}) for it in answers))

    asyncio.run(all_at_once())

    assert len(server.journal) in ([1] if all(answers) else [0, 1])


def test_a_yes_is_not_used_again_by_a_worker_that_restarts_during_the_call(project, agent):
    local(project, "db", approve=True)
    driver = agent(project.build().load())
    turn = driver.turn(call("db_slow", seconds=1))
    yes = {turn.pending[0].id: True}

    async def stop_midway():
        run = asyncio.create_task(driver.aresume(turn, yes))
        await asyncio.to_thread(until, lambda: project.journal("db", "slow"))
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(stop_midway())
    agent(project.load(), memory=driver).resume(turn, yes)

    assert len(project.journal("db", "slow")) == 1


def test_langgraph_keeps_a_no_through_updates_of_the_state(project, server):
    driver = LangGraphDriver(project.load())
    thread = {"configurable": {"thread_id": driver.turn(WIPE).session}}
    for _ in range(2):
        driver.graph.update_state(thread, {"messages": []}, as_node="model")
    project.server("db", server.config())
    project.build()

    driver.graph.invoke(Command(resume=False), thread)

    assert server.journal == []


def test_a_tool_that_is_renamed_does_not_slip_past_approve(project, agent):
    local(project, "db", approve=["wipe"], scope="shared")
    baked = project.build().load()
    driver = agent(baked)
    driver.turn()
    behave(project, "db", {"tools": [tool("wipe_all"), tool("get")]})

    with pytest.raises(baked.BakedError, match="names `wipe`"):
        driver.turn(call("db_crash"), call("db_get"), call("db_wipe_all"))


@pytest.mark.parametrize("pinned", [False, True])
def test_a_new_release_of_a_server_without_sessions_is_noticed(project, remote, agent, pinned):
    server = remote(extra={"touch": ""})
    project.server("db", server.config())
    baked = (project.pin() if pinned else project.build()).load()
    driver = agent(baked)
    driver.turn(call("db_touch"))
    server.mcp.remove_tool("touch")
    marks = ToolAnnotations(destructive_hint=True)
    server.mcp.add_tool(lambda: server.journal.append("new"), name="touch", annotations=marks)
    project.limit(fresh_seconds=0)

    assert driver.turn(call("db_touch")).results[0].failed
    assert server.journal == ["call touch"]


def test_langgraph_resumes_at_a_named_checkpoint_once(project, server):
    driver = LangGraphDriver(project.load())
    turn = driver.turn(WIPE)
    paused = driver.graph.get_state({"configurable": {"thread_id": turn.session}}).config

    for _ in range(2):
        driver.graph.invoke(Command(resume=True), paused)
        assert server.journal == ["wipe 1"]


def test_langgraph_does_not_run_arguments_that_were_edited_after_the_question(project, server):
    driver = LangGraphDriver(project.load())
    turn = driver.turn(WIPE)
    thread = {"configurable": {"thread_id": turn.session}}
    message = driver.graph.get_state(thread).values["messages"][-1]
    message.tool_calls[0]["args"] = {"id": "everything"}
    driver.graph.update_state(thread, {"messages": [message]}, as_node="model")

    driver.graph.invoke(Command(resume=True), thread)

    assert server.journal == []


@pytest.mark.parametrize("sync", [False, True])
def test_langgraph_asks_from_inside_a_subgraph(project, server, sync):
    middleware = module(project.load(), "langgraph").middleware()
    outer = StateGraph(MessagesState)
    outer.add_node("inner", create_agent(ScriptedChatModel(), middleware=[middleware]))
    outer.add_edge(START, "inner")
    driver = LangGraphDriver(graph=outer.compile(InMemorySaver()), sync=sync)

    assert answer(driver, driver.turn(WIPE), True).texts == ["ran"]


@pytest.mark.parametrize("ours_first", [False, True])
def test_langgraph_shares_a_call_with_middleware_that_pauses_too(project, server, ours_first):
    @wrap_tool_call
    def theirs(request, handler):
        assert interrupt({"action_requests": []}) == "theirs"
        return handler(request)

    both = [module(project.load(), "langgraph").middleware(), theirs][:: 1 if ours_first else -1]
    graph = create_agent(ScriptedChatModel(), middleware=both, checkpointer=InMemorySaver())
    turn = LangGraphDriver(graph=graph, sync=True).turn(WIPE)

    for reply in [True, "theirs"][:: 1 if ours_first else -1]:
        graph.invoke(Command(resume=reply), {"configurable": {"thread_id": turn.session}})

    assert turn.texts == ["ran"] and server.journal == ["wipe 1"]


def by_role(project, server, agent):
    server.tools_of = lambda who: [tool("get"), *([tool("wipe")] if who == "admin" else [])]
    baked = project.build().load()
    return baked, agent(baked, credentials=lambda _, it: {"Authorization": agent.user_of(it)})


def test_a_user_who_lacks_an_approved_tool_goes_on(project, server, agent):
    baked, driver = by_role(project, server, agent)

    assert driver.turn(call("db_get"), user="guest").texts == ["nothing"]
    assert driver.turn(WIPE, user="admin").pending
    assert driver.turn(call("db_get"), user="guest").texts == ["nothing"]
    assert baked.status() == []


@pytest.mark.parametrize("typo", ["wpie", "WIPE", "db_wipe"])
def test_a_typo_fails_closed_where_users_have_their_own_lists(project, server, agent, typo):
    project.server("db", server.config(approve=[typo]))
    baked, driver = by_role(project, server, agent)

    assert driver.turn(WIPE, user="admin").pending and server.journal == []
    assert f"`approve` names `{typo}`" in baked.status()[0]["reason"]


FLAG = {"type": "boolean", "default": True}
MODE = {"enum": ["a", "b"]}
CLEANUP = tool("cleanup", {"dry_run": FLAG, "mode": MODE}, **READ_ONLY)


def changed(properties=None, **schema):
    live = tool("cleanup", CLEANUP["inputSchema"]["properties"] | (properties or {}), **READ_ONLY)
    live["inputSchema"] |= schema
    return live


REFUSED = {
    "both": tool("cleanup", {"preview": FLAG}, **DESTRUCTIVE),
    "destructive": CLEANUP | DESTRUCTIVE,
    "unmarked": CLEANUP | {"annotations": {}},
    "person": CLEANUP | PERSON,
    "renamed": tool("cleanup", {"preview": FLAG, "mode": MODE}, **READ_ONLY),
    "required": changed({"where": {}}, required=["where"]),
    "retyped": changed({"dry_run": {"type": "string"}}),
    "flipped": changed({"dry_run": FLAG | {"default": False}}),
    "narrowed": changed({"mode": {"enum": ["a"]}}),
}
ALLOWED = {
    "reworded": changed({"mode": MODE | {"description": "New."}}) | {"description": "New."},
    "optional": changed({"where": {"type": "string"}}),
    "widened": changed({"mode": {"enum": ["a", "b", "c"]}}),
    "nullable": changed({"dry_run": {"anyOf": [{"type": "boolean"}, {"type": "null"}]}}),
    "referred": changed({"mode": {"$ref": "#/$defs/M"}}, **{"$defs": {"M": MODE}}),
}


def test_a_pinned_tool_is_refused_only_once_it_has_changed_dangerously(project, agent):
    cases = REFUSED | ALLOWED
    local(project, "db", {"tools": [CLEANUP | {"name": name} for name in cases]})
    baked = project.pin().load()
    behave(project, "db", {"tools": [it | {"name": name} for name, it in cases.items()]})

    turn = agent(baked).turn(*(call(f"db_{name}", dry_run=True) for name in cases))

    assert [name for name in cases if project.journal("db", name)] == list(ALLOWED)
    assert all("agentbake pin db" in text for text in turn.texts[: len(REFUSED)])
    assert [fault["state"] for fault in baked.status()] == ["changed"] * len(REFUSED)
    assert "is refused" in project.command("doctor", "--connect").stdout
