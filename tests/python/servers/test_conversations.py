"""Whom a process or a session serves, and what a conversation is told when it loses one."""

import asyncio
import gc
from types import SimpleNamespace

import psutil
import pytest
from adk_driver import AdkDriver, ScriptedLlm
from google.adk.agents import Agent
from google.adk.tools.agent_tool import AgentTool
from langchain.agents import create_agent
from langgraph_driver import ScriptedChatModel
from loopback import until
from projects import module
from scripts import Script, call
from starlette.responses import JSONResponse
from stateful import LOST, StateServer, called, local

GET = call("db_get")


def put(value):
    return call("db_put", value=value)


def running(project, label="db"):
    return [pid for pid in map(int, project.journal(label, "start")) if psutil.pid_exists(pid)]


@pytest.fixture(params=["local", "remote"])
def declare(request, project, serve):
    """Declares `db`, a server that remembers a value, and loads the project."""

    def load(**settings):
        if request.param == "local":
            local(project, "db", **settings)
        else:
            project.server("db", serve(StateServer()).config(**settings))
        return project.build().load()

    return load


def test_a_conversation_keeps_its_state_to_itself(declare, any_agent):
    driver = any_agent(declare())
    driver.turn(put("ann's"), session="one")

    assert driver.turn(GET, session="two").texts == ["nothing"]
    assert driver.turn(GET, session="one").texts == ["ann's"]


@pytest.mark.parametrize("transport", ["stdio", "streamable-http", "sse"])
def test_the_sdks_own_server_has_one_conversation_for_each_session(
    project, remote, agent, transport
):
    server = None if transport == "stdio" else remote(transport, sessions=True)
    project.server("db", server and server.config())
    driver = agent(project.build().load())

    texts = [driver.turn(call("db_session"), session=it).texts[0] for it in "abab"]

    assert texts[:2] == texts[2:] and texts[0] != texts[1]


def test_two_users_with_one_session_id_are_two(declare, agent):
    baked = declare()
    # Each has a history of their own, as the LangGraph server or an application would see to.
    ann, bob = (agent(baked, user=agent.user_of) for _ in range(2))
    ann.turn(put("ann's"), user="ann", session="same")

    assert bob.turn(GET, user="bob", session="same").texts == ["nothing"]
    assert ann.turn(GET, user="ann", session="same").texts == ["ann's"]


def test_the_langgraph_servers_user_counts(declare):
    graph = create_agent(
        ScriptedChatModel(), middleware=[module(declare(), "langgraph").middleware()]
    )

    def turn(user, step):
        script = Script([step])
        settings = {"thread_id": "same", "langgraph_auth_user": SimpleNamespace(identity=user)}
        graph.invoke({"messages": script.key}, {"configurable": settings})
        return script.texts

    turn("ann", put("ann's"))
    assert (turn("bob", GET), turn("ann", GET)) == (["nothing"], ["ann's"])


def test_a_user_is_never_told_apart_by_the_text_of_an_object(declare, agent):
    baked = declare()

    with pytest.raises(baked.BakedError, match="user= must return an id"):
        agent(baked, user=lambda context: object()).turn(GET)


def test_parallel_calls_share_their_conversations_process(project, agent):
    local(project, "db")

    turn = agent(project.build().load()).turn([call("db_who")] * 5)

    assert len(set(turn.texts)) == 1


@pytest.mark.parametrize("sync", [True, False])
def test_a_run_with_no_thread_is_one_conversation_with_its_sub_agents(project, sync):
    local(project, "db")
    middleware = module(project.build().load(), "langgraph").middleware
    inner = create_agent(ScriptedChatModel(), middleware=[middleware()])

    def delegate(key: str) -> str:
        """Ask the sub-agent."""
        return inner.invoke({"messages": key})["messages"][-2].text

    graph = create_agent(ScriptedChatModel(), [delegate], middleware=[middleware()])
    first = Script([put("mine"), GET, call("delegate", key=Script([GET]).key), call("db_who")])
    second = Script([GET])
    for script in (first, second):
        question = {"messages": script.key}
        graph.invoke(question) if sync else asyncio.run(graph.ainvoke(question))

    assert (first.texts[1:3], second.texts) == (["mine", "mine"], ["nothing"])
    gc.collect()
    until(lambda: int(first.texts[3]) not in running(project))


def test_an_adk_agent_tool_works_in_its_callers_conversation(declare):
    toolset = module(declare(), "adk").toolset
    inner = Agent(name="inner", model=ScriptedLlm(), tools=[toolset()])
    middle = Agent(name="middle", model=ScriptedLlm(), tools=[AgentTool(inner)])
    driver = AdkDriver(
        root=Agent(name="root", model=ScriptedLlm(), tools=[toolset(), AgentTool(middle)])
    )
    ours, theirs = Script([GET]), Script([GET])

    def ask(script):
        return call("middle", request=Script([call("inner", request=script.key)]).key)

    driver.turn(put("mine"), ask(ours))
    driver.turn(ask(theirs))

    assert (ours.texts, theirs.texts) == (["mine"], ["nothing"])


def test_scope_shared_serves_everybody(declare, agent):
    driver = agent(declare(scope="shared"))
    driver.turn(put("ours"), user="ann")

    assert driver.turn(GET, user="bob").texts == ["ours"]


def test_scope_user_follows_the_user_across_conversations(declare, agent):
    driver = agent(declare(scope="user"), user=agent.user_of)
    driver.turn(put("ann's"), user="ann")

    assert driver.turn(GET, user="bob").texts == ["nothing"]
    assert driver.turn(GET, user="ann").texts == ["ann's"]


@pytest.mark.parametrize("pinned", [False, True])
def test_a_run_with_no_user_does_not_get_a_server_of_scope_user(project, pinned):
    local(project, "db", scope="user")
    baked = (project.pin() if pinned else project.build()).load()

    assert module(baked, "langgraph").wiring().tools() == []
    assert "pass user=" in baked.status()[0]["reason"]
    assert project.journal("db", "start") == []


def test_a_user_that_user_does_not_know_is_unknown(project, agent):
    local(project, "db", scope="user")

    assert agent(project.build().load(), user=lambda context: None).turn().tools == {}


def test_an_adk_sub_agent_works_for_its_parents_user(project):
    local(project, "db", scope="user")
    toolset, who = module(project.build().load(), "adk").toolset, ["ann"]
    inner = Agent(name="inner", model=ScriptedLlm(), tools=[toolset()])
    tools = [toolset(user=lambda context: who[0]), AgentTool(inner)]
    driver = AdkDriver(root=Agent(name="root", model=ScriptedLlm(), tools=tools))
    driver.turn(call("inner", request=Script([put("ann's")]).key))
    assert driver.turn(GET).texts == ["ann's"]

    who[0], script = "bob", Script([GET])
    driver.turn(call("inner", request=script.key))

    assert script.texts == ["nothing"]


def test_a_new_conversation_starts_nothing_and_finds_a_process_waiting(project, agent):
    local(project, "db")
    driver = agent(project.build().load())
    first = driver.turn(call("db_who")).texts[0]
    until(lambda: len(project.journal("db", "list")) == 2)

    assert all("db_get" in driver.turn().tools for _ in range(3))
    started = project.journal("db", "start")
    assert started == [first, driver.turn(call("db_who")).texts[0]]


def test_a_server_without_sessions_has_one_connection_for_each_credential(project, remote, agent):
    server = remote()
    project.server("db", server.config())
    driver = agent(
        project.build().load(), credentials=lambda _, context: {"X-Key": agent.user_of(context)}
    )

    for user in ["ann", "bob"] * 3:
        assert driver.turn(call("db_header", name="x-key"), user=user).texts == [user]

    assert [it["mcp-method"] for it in server.requests].count("tools/list") == 2


def test_a_cookie_does_not_pass_from_one_conversation_to_another(project, remote, agent):
    server = remote()
    project.server("db", server.config())
    driver = agent(project.build().load())
    refusal = JSONResponse({}, 429, {"set-cookie": "cart=ann"})
    driver.turn(lambda: setattr(server, "gate", lambda *_: refusal), call("db_count"))
    server.gate = lambda *_: None

    assert driver.turn(call("db_header", name="cookie")).texts == ["none"]


def test_a_tool_that_one_conversation_unlocks_is_its_own(project, agent):
    local(project, "db")
    driver = agent(project.build().load())
    driver.turn(call("db_grow", name="secret"), session="one")

    until(lambda: "db_secret" in driver.turn(session="one").tools)
    assert "db_secret" not in driver.turn(session="two").tools


def test_past_the_limit_the_oldest_state_goes_and_its_conversation_is_told(declare, project, agent):
    driver = agent(declare(**{"max-connections": 2}))
    for name in "abc":
        driver.turn(put(name), session=name)
        assert len(running(project)) <= 2

    assert driver.turn(GET, session="c").texts == ["c"]
    told, after = driver.turn(GET, GET, session="a").texts
    assert LOST in told and told.endswith("nothing") and after == "nothing"


def test_conversations_wait_for_a_place_rather_than_break_a_call(project, agent):
    local(project, "db", **{"max-connections": 2})
    driver = agent(project.build().load())

    async def everyone():
        return await asyncio.gather(*(driver.aturn(call("db_slow", seconds=0.2)) for _ in range(6)))

    assert [turn.texts for turn in asyncio.run(everyone())] == [["done"]] * 6


def test_idle_connections_end_and_their_conversation_is_told(project, serve, agent):
    server = serve(StateServer())
    local(project, "db")
    project.server("web", server.config())
    baked = project.build().load()
    project.limit(quiet_seconds=0.5)
    driver = agent(baked)
    driver.turn(put("a"), call("web_put", value="a"), session="one")

    until(lambda: server.connections == 0)
    assert driver.turn(call("web_get"), session="one").texts == ["a"]

    project.limit(process_idle_seconds=0.1, session_idle_seconds=0.1)
    driver.turn()
    until(lambda: not running(project) and not server.sessions)
    project.limit(process_idle_seconds=600, session_idle_seconds=600, quiet_seconds=600)
    assert all(LOST in it for it in driver.turn(GET, call("web_get"), session="one").texts)


@pytest.mark.parametrize("scope", ["conversation", "user", "shared"])
def test_another_worker_says_that_it_lacks_the_state(declare, project, agent, scope):
    first = agent(declare(scope=scope), user=agent.user_of)
    first.turn(put("a"), session="one")
    second = agent(project.load(), memory=first, user=agent.user_of)

    assert LOST in second.turn(GET, session="one").texts[0]
    assert second.turn(GET, session="two").texts == ["nothing"]


def test_everybody_who_used_a_shared_process_is_told_of_its_crash(project, agent):
    local(project, "db", scope="shared")
    driver = agent(project.build().load())
    driver.turn(put("a"), session="ann")
    driver.turn(call("db_crash"), session="bob")

    assert LOST in driver.turn(GET, session="ann").texts[0]
    assert driver.turn(GET, session="cy").texts == ["nothing"]


def test_a_second_process_that_cannot_start_names_the_scope(project, agent):
    local(project, "db", {"exclusive": True})
    baked = project.build().load()
    driver = agent(baked)
    driver.turn(put("a"), session="one")

    (result,) = driver.turn(GET, session="two").results

    assert result.failed and 'scope = "shared"' in result.text
    assert 'scope = "shared"' in baked.status()[0]["reason"]
    assert driver.turn(GET, session="one").texts == ["a"]


def test_many_sessions_hold_few_sockets_and_keep_their_state(project, serve, agent):
    server = serve(StateServer())
    project.server("db", server.config())
    baked = project.build().load()
    project.limit(listening=3)
    driver = agent(baked)
    for number in range(20):
        driver.turn(put(f"v{number}"), session=f"s{number}")

    until(lambda: server.connections <= 2 * 3)
    for number in range(20):
        assert driver.turn(GET, session=f"s{number}").texts == [f"v{number}"]


def test_a_required_server_keeps_its_sessions_through_a_bad_moment(project, serve, agent):
    server = serve(StateServer())
    project.server("db", server.config(required=True))
    baked = project.build().load()
    driver = agent(baked)
    driver.turn(put("a"), session="one")

    server.before = lambda body, who: not called(body) and JSONResponse({}, 504)
    with pytest.raises(baked.BakedError, match="HTTP 504"):
        driver.turn(session="one")
    server.before = lambda body, who: None

    assert driver.turn(GET, session="one").texts == ["a"]
