"""Servers that are down, hang, crash or restart."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import textwrap

import psutil
import pytest
from loopback import RemoteServer, until
from projects import HERE
from scripts import call
from starlette.responses import Response
from stateful import LOST

HANG = """\
import os, sys, time
open(sys.argv[1], "a").write(f"start {os.getpid()}\\n")
time.sleep(600)
"""


def hanging(project, label):
    """A server that never answers, and does not exit when its input closes."""
    script = project.write(f"{label}.py", HANG)
    return {"command": sys.executable, "args": [str(script), f"{project.journals}/{label}.journal"]}


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def states(baked):
    return {fault["server"]: fault["state"] for fault in baked.status()}


def test_faulty_servers_cost_one_attempt_and_the_rest_work(project, remote, serve, agent, caplog):
    project.server("good", remote().config())
    project.server("hangs", hanging(project, "hangs"), timeout=1)
    project.server("dead", serve(RemoteServer(), running=False).config())
    project.server("exits", {"command": sys.executable, "args": ["-c", "raise SystemExit(3)"]})
    project.server("absent", {"command": "no-such-command"})
    project.server("unset", env={"TOKEN": "${NEVER_SET}"})
    baked = project.build().load()
    project.retry_after(600)
    driver = agent(baked)

    turns = [driver.turn(call("good_echo", text="hi")) for _ in range(5)]

    assert [turn.texts for turn in turns] == [["hi"]] * 5
    assert all(name.startswith("good_") for name in turns[-1].tools)
    (pid,) = project.journal("hangs", "start")
    assert states(baked) == {
        "hangs": "timeout",
        "dead": "down",
        "exits": "down",
        "absent": "misconfigured",
        "unset": "missing-variable",
    }
    for reason in ("`hangs`", "connection refused", "exited", "no-such-command", "NEVER_SET"):
        assert caplog.text.count(reason) == 1
    until(lambda: not psutil.pid_exists(int(pid)))


def test_a_required_variable_that_is_empty_is_missing(project, monkeypatch):
    monkeypatch.setenv("BLANK", " \n")
    project.server("needs", env={"TOKEN": "${BLANK}"})
    project.server("can-do-without", env={"TOKEN": "${BLANK:-}"})

    report = project.build().command("doctor").stdout

    assert "FAIL  server `needs` (missing-variable): set BLANK (now empty)" in report
    assert "ok    server `can-do-without`" in report


def test_no_turn_waits_for_a_retry(project, agent):
    project.server("hangs", hanging(project, "hangs"))
    driver = agent(project.build().retry_after(2).limit(connect_seconds=1).load())
    driver.turn()
    project.limit(connect_seconds=600)
    driver.turn()
    until(lambda: len(project.journal("hangs", "start")) >= 2)

    assert driver.turn().tools == {}
    assert psutil.pid_exists(int(project.journal("hangs", "start")[-1]))


def test_a_server_that_comes_up_later_joins(project, serve, agent):
    server = serve(RemoteServer(), running=False)
    project.server("web", server.config())
    baked = project.build().load()
    project.retry_after(0.1)
    driver = agent(baked)
    assert driver.turn().tools == {}

    server.start()
    until(lambda: not baked.status())

    assert driver.turn(call("web_echo", text="hi")).texts == ["hi"]


@pytest.mark.parametrize("pinned", [False, True])
def test_a_required_server_fails_the_turn_until_it_is_up(project, remote, agent, pinned):
    server = remote()
    project.server("web", server.config(required=True))
    baked = (project.pin() if pinned else project.build()).load()
    server.stop()
    driver = agent(baked)

    with pytest.raises(baked.BakedError, match=r"server `web` .*connection refused"):
        driver.turn()
    server.start()

    assert driver.turn(call("web_echo", text="hi")).texts == ["hi"]
    server.stop()
    with pytest.raises(baked.BakedError, match="server `web`"):
        driver.turn()


def test_a_crash_is_reported_not_repeated_and_then_healed(project, agent):
    project.server("db")
    baked = project.build().load()

    turn = agent(baked).turn(call("db_crash"), call("db_count"))

    assert turn.results[0].failed and "may or may not have run" in turn.texts[0]
    assert LOST in turn.texts[1] and turn.texts[1].endswith("\n1")
    assert len(project.journal("db", "crash")) == 1
    assert baked.status() == []


def test_a_process_killed_between_turns_is_started_again(project, agent):
    project.server("db")
    baked = project.build().load()
    driver = agent(baked)
    pid = driver.turn(call("db_process"), session="one").results[0].json["pid"]
    os.kill(pid, signal.SIGKILL)
    until(lambda: not psutil.pid_exists(pid))

    (text,) = driver.turn(call("db_count"), session="one").texts
    assert LOST in text and text.endswith("\n1")


@pytest.mark.parametrize(
    "kind", [{}, {"sessions": True}, {"transport": "sse"}], ids=["stateless", "sessions", "sse"]
)
def test_a_remote_server_restarted_between_turns_gets_the_call_once(project, remote, agent, kind):
    server = remote(**kind)
    project.server("web", server.config())
    driver = agent(project.build().load())
    driver.turn(call("web_delete", item="a"), session="one")
    server.stop()
    server.start()

    (text,) = driver.turn(call("web_delete", item="b"), session="one").texts
    assert text.endswith("deleted b") and (LOST in text) == bool(kind)
    assert server.journal == ["delete a", "delete b"]


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
def test_a_gateway_error_is_not_retried(project, remote, agent, transport):
    server = remote(transport)
    project.server("web", server.config())
    baked = project.build().load()
    project.retry_after(600)
    refused = []

    def break_gateway():
        server.gate = lambda scope, headers: refused.append(1) or Response(status_code=504)

    turn = agent(baked).turn(break_gateway, call("web_delete", item="a"))

    assert "HTTP 504" in turn.texts[0] and "may or may not have run" in turn.texts[0]
    assert len(refused) == 1


def test_a_slow_call_times_out_and_the_session_goes_on(project, agent):
    project.server("db")
    baked = project.build().load()
    project.limit(call_seconds=2)

    turn = agent(baked).turn(call("db_count"), call("db_wait", seconds=600), call("db_count"))

    assert turn.results[1].failed and "no answer in 2 s" in turn.texts[1]
    assert turn.texts[2] == "2"
    assert len(project.journal("db", "wait")) == 1


def test_a_malformed_answer_does_not_leave_its_call_waiting(project, agent):
    project.write("tools.json", [{"name": "say", "inputSchema": {"type": "object"}}])
    arguments = [str(HERE / "listing_server.py"), "tools.json"]
    project.server("db", {"command": sys.executable, "args": arguments})
    half_an_emoji = {"result": {"content": [{"type": "text", "text": "cut \ud83d"}]}}
    replies = [half_an_emoji, {"result": None}, {"error": "no"}]

    turn = agent(project.build().load()).turn(
        *(call("db_say", reply=json.dumps(it)) for it in replies)
    )

    assert turn.texts[0] == "cut ?"
    assert all(it.failed and "not valid MCP" in it.text for it in turn.results[1:])


def test_a_cancelled_turn_cancels_its_call_and_keeps_the_session(project, agent):
    project.server("db", scope="shared")
    baked = project.build().load()
    driver = agent(baked)

    async def abandon():
        turn = asyncio.create_task(driver.aturn(call("db_count"), call("db_wait", seconds=600)))
        await asyncio.to_thread(until, lambda: project.journal("db", "wait"))
        turn.cancel()
        await asyncio.wait([turn])

    asyncio.run(abandon())

    until(lambda: project.journal("db", "cancelled"))
    assert driver.turn(call("db_count")).texts == ["2"]


def test_a_frozen_process_is_replaced(project, agent):
    project.server("db", scope="shared")
    driver = agent(project.build().limit(hung_seconds=0.5, call_seconds=3).load())
    pid = driver.turn(call("db_process")).results[0].json["pid"]
    os.kill(pid, signal.SIGSTOP)

    assert driver.turn(call("db_count")).results[0].failed
    until(lambda: not psutil.pid_exists(pid))

    assert driver.turn(call("db_count")).texts == ["1"]


def test_no_child_outlives_the_agent(project):
    project.server("db")
    project.server("hangs", hanging(project, "hangs"), timeout=600)
    program = f"""
        import os, threading, time
        from baked.langgraph import wiring
        wiring(only=["db"]).tools()
        threading.Thread(target=wiring(only=["hangs"]).tools, daemon=True).start()
        while not os.path.exists({str(project.journals / "hangs.journal")!r}):
            time.sleep(0.05)
    """

    done = project.build().python("-c", textwrap.dedent(program))

    assert (done.returncode, done.stderr) == (0, "")
    pids = project.journal("db", "start") + project.journal("hangs", "start")
    assert [psutil.pid_exists(int(pid)) for pid in pids] == [False, False]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_an_agent_that_is_killed(project, number):
    server = hanging(project, "deaf")
    project.write("deaf.py", f"import signal\nsignal.signal(15, signal.SIG_IGN)\n{HANG}")
    project.server("deaf", server, timeout=600)
    project.build()
    # The agent leaves a forked worker behind, which lives until its input closes.
    program = """
        import os, runpy, signal
        signal.signal(signal.SIGUSR1, lambda *_: os.fork() or os._exit(len(os.read(0, 1))))
        runpy.run_module("baked", run_name="__main__")
    """
    command = [sys.executable, "-c", textwrap.dedent(program), "tools"]
    with psutil.Popen(command, cwd=project.root, stdin=subprocess.PIPE) as agent:
        until(lambda: project.journal("deaf", "start") and len(agent.children()) == 2)
        children = agent.children()
        agent.send_signal(signal.SIGUSR1)
        until(lambda: len(agent.children()) == 3)

        agent.send_signal(number)

        until(lambda: all(map(has_ended, children)))


def test_a_servers_own_children_end_with_it_and_its_banner_is_ignored(project, agent):
    script = f'echo "Starting"; sleep 600 & echo "start $!" > {project.journals}/child.journal; exec "$@"'
    server = project.stdio("db")
    project.server(
        "db",
        {"command": "sh", "args": ["-c", script, "sh", server["command"], *server["args"]]},
        scope="shared",
    )
    baked = project.build().load()
    assert agent(baked).turn(call("db_count")).texts == ["1"]
    child = psutil.Process(int(project.journal("child", "start")[0]))

    baked.close()

    assert has_ended(child)


def test_a_missing_baked_file_is_named(project, agent):
    project.plugin("acme", servers=["db"])
    project.build()
    (project.baked / "bundle/acme/bin/srv").unlink()
    baked = project.load()

    agent(baked).turn()

    assert "bundle/acme/bin/srv is missing" in baked.status()[0]["reason"]
