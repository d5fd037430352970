"""Plugin data, tokens, pins and attached state that the first release stored, in today's loader."""

import fcntl
import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from authorization_server import AuthorizationServer
from loopback import RemoteServer
from projects import BINARY, HERE
from scripts import call

STORED = HERE.parent / "fixtures/0.1.0"
NOTE = "Written by the first release."


def on_port(kind, port):
    """What was stored is bound to a server's URL, so the server must be there again."""

    class Fixed(kind):
        def _bind(self):
            self.port = port
            super()._bind()

    return Fixed()


@pytest.fixture
def ports():
    """One test at a time has the fixed ports. Ask for this before `serve`."""
    with open(__file__) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@pytest.fixture
def released(project, tmp_path, monkeypatch):
    shutil.copytree(STORED / "project", project.root, dirs_exist_ok=True)
    data = shutil.copytree(STORED / "data", tmp_path / "data")
    # Git does not keep the modes that the loader gave them.
    for path in data.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("AGENTBAKE_BIN", str(BINARY))
    return project


def test_a_plugin_finds_its_data_and_its_pin_holds(released, agent):
    turn = agent(released.build().load()).turn(call("notes_read"))
    assert turn.texts == [NOTE]
    assert "Read the note.\n\n    It outlives the process." in turn.tools["notes_read"]


def test_a_project_without_a_name_finds_its_data(released, agent, tmp_path):
    settings = (released.root / "agentbake.toml").read_text()
    released.write("agentbake.toml", settings.replace('name = "first-release"\n', ""))
    place = hashlib.sha256(os.fsencode(released.baked.resolve())).hexdigest()[:16]
    (tmp_path / "data/first-release").rename(tmp_path / f"data/project-{place}")
    assert agent(released.build().load()).turn(call("notes_read")).texts == [NOTE]


def test_the_sign_in_lasts(ports, released, serve, agent):
    authority = serve(on_port(AuthorizationServer, 28462))
    authority.access_tokens.add("dummy-access-token")
    authority.refresh_tokens.add("dummy-refresh-token")
    authority.protect(serve(on_port(RemoteServer, 28461)))

    echo = call("web_echo", text="hi")
    turn = agent(released.build().load()).turn(echo, authority.access_tokens.clear, echo)
    assert turn.texts == ["hi", "hi"]
    assert set(authority.grants) == {"refresh_token"}


def test_a_session_gets_its_attached_plugin_back(ports, released, serve, agent):
    serve(on_port(RemoteServer, 28463))
    state = json.loads((STORED / "attached.json").read_text())
    host = agent(released.build().load(), attached=state, allow_networks=["127.0.0.1"])
    turn = host.turn(
        call("load_skill", name="visit"),
        call("load_skill_resource", name="visit", path="notes.txt"),
        call("db_echo", text="hi"),
    )
    assert "visit from guest" in turn.texts[0]
    assert turn.texts[1:] == ["The guest's notes.", "hi"]
