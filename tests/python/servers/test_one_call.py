"""A call runs once, and whatever goes wrong with it costs that call alone."""

import asyncio
import json
import threading
import time

import pytest
from loopback import until
from mcp.client.oauth import BearerAuth
from scripts import call
from starlette.responses import Response
from stateful import LOST, StateServer, called, error, local

GET = call("db_get")
TOO_MUCH = call("db_big", size=65 * 1024 * 1024)


@pytest.fixture
def server(project, serve):
    server = serve(StateServer())
    project.server("db", server.config(scope="shared"))
    return server


def by_user(agent):
    return lambda _, context: {"Authorization": agent.user_of(context)}


@pytest.mark.parametrize("status", [400, 401, 403, 404, 409, 429, 500, 503])
@pytest.mark.parametrize("text", ["no such row", "the session table is full"])
def test_an_error_after_the_work_is_read_and_not_repeated(project, server, agent, status, text):
    server.after = lambda body, who: called(body) == "act" and error(body, status, text)
    tokens = iter(range(1000))
    # A newer token is on offer from the moment that the call has run.
    credentials = lambda *_: {"Authorization": str(server.journal and next(tokens))}

    turn = agent(project.build().load(), credentials=credentials).turn(call("db_act", id="1"))

    assert server.journal == ["act 1"]
    assert turn.results[0].failed and text in turn.texts[0]


def test_an_auth_object_does_not_repeat_a_call_that_was_read(project, server, agent):
    server.after = lambda body, who: called(body) and error(body, 401, "upstream refused")

    async def token():
        return f"t{len(server.journal)}"

    driver = agent(project.build().load(), credentials=lambda *_: BearerAuth(token))

    assert "upstream refused" in driver.turn(call("db_act", id="1")).texts[0]
    assert server.journal == ["act 1"]


def test_a_visitor_who_signs_in_resets_no_other_visitor(project, server, agent):
    project.server("db", server.config())
    refused = []

    def demand_token(body, who):
        if called(body) == "act" and who == "nobody":
            refused.append(who)
            return Response(status_code=401)

    server.before = demand_token
    signed_in = lambda context: refused and agent.user_of(context) == "bob"
    credentials = lambda _, context: {"Authorization": "bob"} if signed_in(context) else None
    driver = agent(project.build().load(), credentials=credentials)
    driver.turn(call("db_put", value="ann's"), session="ann")

    assert driver.turn(call("db_act"), user="bob").texts[0].endswith("ran")
    assert driver.turn(GET, session="ann").texts == ["ann's"]


@pytest.mark.parametrize("status", [400, 404])
def test_a_bare_status_from_a_live_session_is_not_repeated(project, server, agent, status):
    server.after = lambda body, who: called(body) and Response(status_code=status)

    turn = agent(project.build().load()).turn(call("db_act", id="1"))

    assert server.journal == ["act 1"] and f"HTTP {status}" in turn.texts[0]


def test_a_call_that_ends_its_own_session_is_not_repeated(project, server, agent):
    server.after = lambda body, who: (
        called(body) and (server.sessions.clear() or error(body, 404, "signed out"))
    )

    turn = agent(project.build().load()).turn(call("db_act", id="1"))

    assert server.journal == ["act 1"] and "signed out" in turn.texts[0]


def test_a_call_to_a_forgotten_session_is_sent_again_and_says_so(project, server, agent):
    turn = agent(project.build().load()).turn(GET, server.sessions.clear, call("db_act", id="1"))

    assert server.journal == ["act 1"] and LOST in turn.texts[1]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (call("db_act"), "HTTP 504"),
        (call("db_slow", seconds=3), "no answer in 1 s"),
        (TOO_MUCH, "64 MiB"),
    ],
    ids=["gateway", "timeout", "size"],
)
@pytest.mark.parametrize("events", [False, True], ids=["json", "events"])
def test_one_failure_resets_nobodys_session(project, server, agent, step, cause, events):
    server.events = events
    server.before = lambda body, who: called(body) == "act" and Response(status_code=504)
    project.server("db", server.config(scope="shared", timeout=60 if step is TOO_MUCH else 1))
    baked = project.build().load()
    driver = agent(baked)
    driver.turn(call("db_put", value="ann's"), session="ann")

    (result,) = driver.turn(step, user="bob").results

    assert result.failed and cause in result.text
    assert driver.turn(GET, session="ann").texts == ["ann's"]
    assert baked.status() == []


@pytest.mark.parametrize(
    ("step", "cause"),
    [(call("db_slow", seconds=4), "no answer in 1 s"), (TOO_MUCH, "64 MiB")],
    ids=["timeout", "size"],
)
def test_one_failure_restarts_no_shared_process(project, agent, step, cause):
    local(project, "db", scope="shared", timeout=60 if step is TOO_MUCH else 1)
    driver = agent(project.build().load())
    driver.turn(call("db_put", value="ann's"), session="ann")

    (result,) = driver.turn(step, user="bob").results

    assert result.failed and cause in result.text
    until(lambda: driver.turn(GET, session="ann").texts == ["ann's"])
    assert len(project.journal("db", "start")) == 1


@pytest.mark.parametrize("transport", ["stdio", "sse"])
def test_the_sdks_server_outlives_an_answer_that_is_too_large(project, remote, agent, transport):
    project.server("db", None if transport == "stdio" else remote("sse").config())

    turn = agent(project.build().load()).turn(call("db_count"), TOO_MUCH, call("db_count"))

    assert "64 MiB" in turn.texts[1] and turn.texts[2] == "2"


def test_nobody_waits_twice_for_a_hung_server(project, server, agent):
    released = threading.Event()

    async def hang(body, who):
        while not released.is_set():
            await asyncio.sleep(0.02)

    server.before = hang
    project.server("db", server.config())
    baked = project.build().load()
    driver = agent(baked, credentials=by_user(agent))
    project.limit(connect_seconds=1)
    driver.turn(user="first")
    project.limit(connect_seconds=600)

    assert [driver.turn(user=f"user{number}").tools for number in range(3)] == [{}] * 3
    assert baked.status()[0]["state"] == "timeout"

    released.set()
    until(lambda: "db_get" in driver.turn(user="user0").tools)
    assert driver.turn(GET, user="new").texts == ["nothing"]


def test_a_server_that_hangs_for_one_user_serves_the_others(project, server, agent):
    server.before = lambda body, who: who == "slow" and asyncio.sleep(600)
    project.server("db", server.config(timeout=1))
    driver = agent(project.build().load(), credentials=by_user(agent))

    assert driver.turn(user="slow").tools == {}
    until(lambda: "db_get" in driver.turn(user="ann").tools)
    assert driver.turn(GET, user="bob").texts == ["nothing"]


def test_long_scripts_hold_up_nobody(project, agent, tmp_path):
    script = """
        import pathlib, sys, time
        folder = pathlib.Path(sys.argv[1])
        (folder / sys.argv[2]).touch()
        while not (folder / "go").exists():
            time.sleep(0.2)
    """
    project.write(f"{project.skill('job')}/run.py", f"if True:{script}")
    project.write("agentbake.toml", "[skills.job]\nscripts = true\n")
    marks = tmp_path / "marks"
    marks.mkdir()
    driver = agent(project.build().load())
    # More than the threads that an event loop has of its own, on any machine.
    count = 33

    async def run(number):
        arguments = [str(marks), str(number)]
        turn = await driver.aturn(
            call("run_skill_script", name="job", path="run.py", arguments=arguments)
        )
        return await driver.aresume(turn, {turn.pending[0].id: True})

    async def everyone():
        jobs = asyncio.gather(*map(run, range(count)))
        while len(list(marks.iterdir())) < count:
            await asyncio.sleep(0.05)
        other = await driver.aturn(call("load_skill", name="job"))
        (marks / "go").touch()
        return other, await jobs

    other, jobs = asyncio.run(asyncio.wait_for(everyone(), 120))

    assert not other.results[0].failed
    assert [job.results[0].json["exit_code"] for job in jobs] == [0] * count


def test_a_credentials_callable_that_blocks_holds_up_only_its_user(project, server, agent):
    entered, released = threading.Event(), threading.Event()

    def credentials(_, context):
        if agent.user_of(context) == "slow":
            entered.set()
            assert released.wait(60)

    baked = project.build().load()
    driver = agent(baked, credentials=credentials)

    async def both():
        slow = asyncio.create_task(driver.aturn(GET, user="slow"))
        await asyncio.to_thread(entered.wait)
        other = await driver.aturn(GET)
        released.set()
        return other, await slow

    assert [turn.texts for turn in asyncio.run(both())] == [["nothing"]] * 2


NOTICE = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info"}}


@pytest.mark.parametrize(
    "line",
    ["x" * 5000, json.dumps(NOTICE), '{"jsonrpc": ' + "oops" * 50],
    ids=["text", "notices", "broken"],
)
def test_answers_get_through_a_flood(project, agent, line):
    local(project, "db", scope="shared")
    driver = agent(project.build().load())
    driver.turn(call("db_flood", line=line))
    until(lambda: len(project.journal("db", "flooded")) > 2)

    assert driver.turn(GET).texts == ["nothing"]


def test_a_server_that_announces_a_change_after_each_list_is_asked_ever_less(project, agent):
    local(project, "db", {"restless": True}, scope="shared")
    driver = agent(project.build().load())
    driver.turn()
    time.sleep(1)

    # However slow the machine, a second is room for this many at most.
    assert 2 <= until(lambda: len(project.journal("db", "list"))) <= 8
    assert driver.turn(GET).texts == ["nothing"]
