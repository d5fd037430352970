"""The shared harness: a project to build, servers on loopback, and an agent on each framework.

def test_echo(project, agent):                     # runs on ADK, then on LangGraph
    project.server("db")                           # the real tool server, over stdio
    turn = agent(project.build().load()).turn(call("db_echo", text="hi"))
    assert turn.texts == ["hi"]
"""

import functools
import importlib
import os
import sys

import pytest
from authorization_server import AuthorizationServer
from loopback import RemoteServer
from projects import Project, unload_all
from scripts import SCRIPTS

DRIVERS = {
    "adk": ("adk_driver", "AdkDriver", {}),
    "adk-sync": ("adk_driver", "AdkDriver", {"sync": True}),
    "langgraph": ("langgraph_driver", "LangGraphDriver", {}),
    "langgraph-sync": ("langgraph_driver", "LangGraphDriver", {"sync": True}),
    "stategraph": ("langgraph_driver", "LangGraphDriver", {"by_hand": True}),
    "stategraph-sync": ("langgraph_driver", "LangGraphDriver", {"by_hand": True, "sync": True}),
}


def _driver(name):
    source, kind, options = DRIVERS[name]
    driver = getattr(importlib.import_module(source), kind)
    make = functools.partial(driver, **options)
    make.user_of = driver.user_of
    return make


@pytest.fixture(params=["adk", "langgraph"])
def agent(request):
    """Makes an agent from loaded artifacts; the test runs once for each framework."""
    return _driver(request.param)


@pytest.fixture(params=list(DRIVERS))
def any_agent(request):
    """Like `agent`, and also under synchronous calls and in a hand-built graph."""
    return _driver(request.param)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project. Its data stays under `tmp_path`, and its connections end with the test."""
    monkeypatch.setenv("AGENTBAKE_PLUGIN_DATA_DIR", str(tmp_path / "data"))
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name == "AGENTBAKE_INSTALLATION":
            monkeypatch.delenv(name)
    yield Project(tmp_path / "project")
    unload_all()
    SCRIPTS.clear()


@pytest.fixture
def serve():
    """Starts a `WebServer`, and closes it after the test."""
    servers = []

    def start(server, *, running=True):
        servers.append(server)
        return server.start() if running else server

    yield start
    unload_all()
    for server in servers:
        server.close()


@pytest.fixture
def remote(serve):
    """Starts the tool server on loopback. Takes what `RemoteServer` takes."""
    return lambda *arguments, **options: serve(RemoteServer(*arguments, **options))


@pytest.fixture
def authority(project, serve, tmp_path, monkeypatch):
    """With a browser that follows every redirect."""
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport sys, urllib.request as r\nr.urlopen(sys.argv[1])"
    )
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    return serve(AuthorizationServer())
