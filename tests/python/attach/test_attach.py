"""Plugins that are attached to one session, on both frameworks and in the example service."""

import asyncio
import contextlib
import gc
import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from attachments import inline, zipped
from projects import BINARY, HERE, module
from scripts import call

LOOPBACK = ["127.0.0.1"]


def unpacked(temporary):
    return list(Path(temporary).glob("agentbake-attached-*/*/"))


@pytest.fixture
def baked(project, monkeypatch, tmp_path):
    monkeypatch.setenv("AGENTBAKE_BIN", str(BINARY))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    project.skill("review")
    return project.build().load()


@pytest.mark.parametrize("agent", ["adk", "adk-sync", "langgraph", "langgraph-sync"], indirect=True)
def test_sessions_see_their_own_plugins_and_get_them_back(project, baked, remote, agent):
    servers = {"ann": remote(), "bob": remote("sse")}
    stored = {}
    for user, server in servers.items():
        files = {"skills/plan/notes.txt": f"notes of {user}"}
        plugin = inline("kit", ["plan", user], {"db": server.config()}, files=files)
        stored[user] = json.dumps(baked.attach([plugin]).state)

    async def attached(context):
        return json.loads(stored.get(agent.user_of(context), "null"))

    def converse(host, user):
        notes = call("load_skill_resource", name="plan", path="notes.txt")
        delete = call("db_delete", item=user)
        return host.turn(notes, call("db_echo", text=user), delete, user=user)

    # The second package has nothing in memory, as after a restart.
    for package in (baked, project.load()):
        host = agent(package, attached=attached, allow_networks=LOOPBACK)
        with ThreadPoolExecutor() as threads:
            ann, bob = threads.map(converse, [host, host], servers)
        assert ann.texts[:2] + bob.texts[:2] == ["notes of ann", "ann", "notes of bob", "bob"]
        assert "Does ann." in ann.system and "Does bob." not in ann.system
        assert "review" in bob.system

        other = host.turn(call("load_skill", name="plan"), user="cy")
        assert other.results[0].failed and "plan" not in other.system
        assert "db_echo" not in other.tools
    for user, server in servers.items():
        assert server.journal == [f"delete {user}"] * 2


def test_runs_on_one_event_loop_stay_apart(baked, agent):
    states = {f"u{n}": baked.attach([inline(f"p{n}", ["plan"])]) for n in range(6)}
    host = agent(baked, attached=lambda context: states[agent.user_of(context)])

    async def everyone():
        step = call("load_skill", name="plan")
        return await asyncio.gather(*(host.aturn(step, user=user) for user in states))

    for number, turn in enumerate(asyncio.run(everyone())):
        assert f"plan from p{number}" in turn.texts[0]


def test_the_result_names_each_zip_and_hides_the_state(baked):
    data = zipped("kit", ["plan"], files={"skills/bad/SKILL.md": "no frontmatter"})
    metadata = {"name": "kit", "sha256": hashlib.sha256(data).hexdigest()}
    attachment = baked.attach([inline("kit", data=data) | metadata])
    assert attachment.metadata == [metadata]
    assert [it.partition(":")[0] for it in attachment.warnings] == ["skipped skill `bad`"]
    assert "base64" not in repr(attachment)
    assert baked.attach([]).metadata == []


def test_each_refusal_has_its_code_and_leaves_nothing(baked):
    stdio = {"run": {"type": "stdio", "command": "true"}}
    draft = "https://agent-plugins.org/schemas/1.1.0"
    large = inline("kit", data=bytes(20 << 20))
    for plugins, code, status, cause in [
        ([inline("kit") | {"sha256": "0" * 64}], "plugin_invalid", 422, "`sha256`"),
        ([inline("kit") | {"name": "other"}], "plugin_invalid", 422, "in its manifest"),
        ([inline("kit", servers=stdio)], "plugin_invalid", 422, "stdio"),
        ([inline("kit", ["review"])], "plugin_conflict", 409, "`review`"),
        ([inline("kit", schemas=draft)], "unsupported_plugin_schema", 422, "1.0.0"),
        ([large, large], "file_too_large", 413, "8 MiB"),
        ([{"type": "url", "url": "https://example.com/kit.zip"}], "plugin_invalid", 422, "url"),
        ([{"name": b"bytes"}], "plugin_invalid", 422, "not JSON"),
        (inline("kit"), "plugin_invalid", 422, "a list"),
    ]:
        with pytest.raises(baked.PluginError, match=cause) as refusal:
            baked.attach(plugins)
        assert (refusal.value.code, refusal.value.status) == (code, status)
    assert unpacked(tempfile.tempdir) == []


def test_a_yaml_agent_config_names_the_callable(baked, monkeypatch):
    from adk_driver import AdkDriver, Agent, ScriptedLlm
    from google.adk.tools.tool_configs import ToolArgsConfig

    state = baked.attach([inline("kit", ["plan"])]).state
    monkeypatch.setattr("attachments.lookup", lambda context: state, raising=False)
    config = ToolArgsConfig(attached="attachments.lookup")
    tools = [module(baked, "adk").Toolset.from_config(config, "")]
    root = Agent(name="agent", model=ScriptedLlm(), tools=tools)
    assert "Does plan." in AdkDriver(root=root).turn().system


def test_a_missing_binary_is_the_hosts_fault(baked, monkeypatch, tmp_path):
    monkeypatch.setenv("AGENTBAKE_BIN", str(tmp_path / "absent"))
    with pytest.raises(baked.PluginError, match="absent") as refusal:
        baked.attach([inline("kit")])
    assert refusal.value.status == 500


def test_an_attached_server_gets_nothing_of_the_projects(baked, agent, remote, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2x")
    server = remote()
    state = baked.attach([inline("kit", [], {"db": server.config(headers={"X": "${TOKEN}"})})])
    host = agent(
        baked,
        attached=state,
        allow_networks=LOOPBACK,
        credentials=lambda *_: {"Authorization": "Bearer hunter2x"},
    )
    assert host.turn(call("db_echo", text="hi")).texts == ["hi"]
    assert {(it["x"], it.get("authorization")) for it in server.requests} == {("${TOKEN}", None)}


def test_an_attached_name_does_not_widen_only(project, baked, agent):
    project.skill("secret")
    project.build()
    state = baked.attach([inline("secret", ["plan"])])
    system = agent(baked, only=["review"], attached=state).turn().system
    assert "review" in system and "plan" in system and "secret" not in system


def test_a_state_that_no_longer_holds_fails_the_turn(project, baked, agent):
    state = baked.attach([inline("kit", ["plan"])]).state
    with pytest.raises(baked.BakedError, match="format 2"):
        agent(baked, attached=state | {"format": 2}).turn()

    altered = json.loads(json.dumps(state)) | {"id": "other"}
    altered["plugins"][0]["source"] = inline("kit", ["altered"])["source"]
    with pytest.raises(baked.PluginError, match="sha256"):
        agent(baked, attached=altered).turn()

    host = agent(baked, attached=state)
    assert "plan" in host.turn().system
    project.skill("plan")
    project.build()
    with pytest.raises(baked.PluginError, match="already has a skill named `plan`"):
        host.turn()


def test_files_of_sessions_that_are_out_of_use_are_removed(project, baked, remote, agent):
    project.limit(attached_sessions=2)
    servers = {"db": remote().config()}
    states = [baked.attach([inline(f"p{n}", ["plan"], servers)]).state for n in range(4)]
    host = agent(
        baked, attached=lambda context: states[int(agent.user_of(context))], allow_networks=LOOPBACK
    )
    for user in "01230":
        turn = host.turn(call("load_skill", name="plan"), call("db_echo", text="hi"), user=user)
        assert f"from p{user}" in turn.texts[0] and turn.texts[1] == "hi"
    while gc.collect():
        pass
    assert len(unpacked(tempfile.tempdir)) == 2


@contextlib.contextmanager
def service(folder):
    """The example in a process of its own, which is killed afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "service:app", "--fd", str(listener.fileno())]
        env = os.environ | {"AGENTBAKE_BIN": str(BINARY), "TMPDIR": str(folder)}
        process = subprocess.Popen(command, cwd=folder, env=env, pass_fds=[listener.fileno()])
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        with httpx2.Client(base_url=origin, timeout=120, trust_env=False) as client:
            yield client
    finally:
        process.kill()
        process.wait()


def test_the_example_keeps_sessions_apart_across_a_restart(project):
    ignored = shutil.ignore_patterns("baked", "sessions.db*")
    example = HERE.parents[1] / "examples/sessions"
    shutil.copytree(example, project.root, ignore=ignored, dirs_exist_ok=True)
    project.agentbake("check", "--strict")
    project.build()
    data = {name: zipped(f"kit-{name}", ["plan", name]) for name in ("ann", "bob")}

    def check(client):
        def say(session, text):
            return client.post(f"/sessions/{session}/messages", json={"text": text}).json()["text"]

        with ThreadPoolExecutor() as threads:
            ann, bob = threads.map(say, data, ["plan", "plan"])
        assert "plan from kit-ann" in ann and "plan from kit-bob" in bob
        assert "from kit" not in say("ann", "bob") and "Say hello" in say("ann", "greeting")

    with service(project.root) as client:
        for name, package in data.items():
            request = {"id": name, "plugins": [inline(f"kit-{name}", data=package)]}
            plugins = [{"name": f"kit-{name}", "sha256": hashlib.sha256(package).hexdigest()}]
            created = client.post("/sessions", json=request).json()
            assert created == {"id": name, "metadata": {"plugins": plugins}, "warnings": []}
        assert client.post("/sessions", json={"id": "ann"}).status_code == 409
        clash = client.post("/sessions", json={"id": "cy", "plugins": [inline("a", ["greeting"])]})
        assert (clash.status_code, clash.json()["error"]) == (409, "plugin_conflict")
        assert client.get("/sessions/cy").status_code == 404
        check(client)
    with service(project.root) as client:
        assert client.get("/sessions/bob").json()["metadata"] == {"plugins": plugins}
        check(client)
        # Those of the process that was killed are gone.
        assert len(unpacked(project.root)) == 2
