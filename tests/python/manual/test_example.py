"""examples/warehouse, run the ways that its README and docs/deployment.md describe."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import pytest
from loopback import until
from projects import BINARY, HERE, Project

EXAMPLE = HERE.parents[1] / "examples/warehouse"
TOOLS = Path(sys.executable).parent
QUESTION = "What should we reorder?"
FINDINGS = ["twice their reorder level", "on_hand < reorder_at", "TAPE", "PO-1042", "11.20 EUR"]


@pytest.fixture
def example(tmp_path):
    """A built copy of the example."""
    project = Project(tmp_path / "warehouse")
    ignored = shutil.ignore_patterns("baked", ".adk", ".langgraph_api", "__pycache__")
    shutil.copytree(EXAMPLE, project.root, ignore=ignored, dirs_exist_ok=True)
    project.agentbake("build", "--strict")
    return project


@pytest.fixture
def environment(tmp_path):
    """No keys, no settings of the developer's, and no tool's telemetry or version check."""
    (tmp_path / "home/.adk").mkdir(parents=True)
    (tmp_path / "home/.adk/config.json").write_text('{"telemetry": false}')
    return {
        "PATH": os.pathsep.join([str(TOOLS), os.environ["PATH"]]),
        "HOME": str(tmp_path / "home"),
        "TMPDIR": str(tmp_path),
        "DO_NOT_TRACK": "1",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
        "NO_GCE_CHECK": "true",
    }


@pytest.fixture
def start(environment):
    """Starts a command, and ends its process group after the test."""
    processes = []

    def launch(*command, cwd):
        processes.append(
            subprocess.Popen(
                command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, start_new_session=True
            )
        )
        return processes[-1]

    yield launch
    for process in processes:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def serve(start, *command, cwd):
    """Start a web server on a free port, and give a function that posts to it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = start(*command, "--host", "127.0.0.1", "--port", str(port), cwd=cwd)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def listening():
        assert process.poll() is None, "the server exited"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    def post(path, body):
        url, headers = f"http://127.0.0.1:{port}{path}", {"Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with direct.open(request, timeout=120) as response:
            return json.load(response)

    until(listening, 120)
    return post


def adk_api_server(start, folder, tools=TOOLS):
    post = serve(start, tools / "adk", "api_server", folder, cwd=folder.parent)

    def ask():
        session = post("/apps/warehouse/users/ann/sessions", {})["id"]
        message = {"role": "user", "parts": [{"text": QUESTION}]}
        run = {"appName": "warehouse", "userId": "ann", "sessionId": session, "newMessage": message}
        return post("/run", run)[-1]["content"]["parts"][0]["text"]

    return ask


def langgraph_dev(start, folder):
    post = serve(start, TOOLS / "langgraph", "dev", "--no-browser", cwd=folder)

    def ask():
        message = {"role": "user", "content": QUESTION}
        state = post("/runs/wait", {"assistant_id": "warehouse", "input": {"messages": [message]}})
        assert "messages" in state, state
        return state["messages"][-1]["content"]

    return ask


def assert_complete(answer):
    assert [finding for finding in FINDINGS if finding not in answer] == [], answer


@pytest.mark.parametrize(
    "command", [["adk", "run", "warehouse"], ["python", "warehouse/graph.py"]], ids=["adk", "graph"]
)
def test_the_agent_answers_from_the_command_line(example, environment, command):
    answer = subprocess.check_output(
        [*command, QUESTION], cwd=example.root.parent, env=environment, text=True, timeout=180
    )

    assert_complete(answer)


@pytest.mark.parametrize("host", [adk_api_server, langgraph_dev])
def test_a_served_agent_sees_an_edited_skill(example, start, host):
    start(BINARY, "build", "--watch", cwd=example.root)
    ask = host(start, example.root)
    assert_complete(ask())

    with (example.root / "skills/reorder/SKILL.md").open("a") as skill:
        skill.write("4. Buy local.\n")

    def sees_the_edit():
        # `langgraph dev` restarts its worker, and may drop a request while it does.
        with contextlib.suppress(OSError):
            return "Buy local." in ask()

    until(sees_the_edit, 120)


def stage_for_deployment(folder, destination, monkeypatch):
    """Run `adk deploy` up to its upload, and keep what it would have sent."""
    from google.adk.cli import cli_deploy

    keeper = SimpleNamespace(
        deploy=lambda temp_folder, **_: shutil.copytree(temp_folder, destination)
    )
    monkeypatch.setattr(cli_deploy.DeployerFactory, "get_deployer", lambda _: keeper)
    cli_deploy.run(
        agent_folder=str(folder),
        provider="cloud_run",
        service_name="warehouse",
        app_name="warehouse",
        temp_folder=str(destination.with_name("staging")),
        port=8000,
        trace_to_cloud=False,
        otel_to_cloud=False,
        with_ui=False,
        log_level="info",
        verbosity="info",
        adk_version=cli_deploy._resolve_adk_version(),
    )
    return destination / "agents/warehouse"


def environment_from(requirements, folder):
    """A new virtual environment with nothing but `requirements`. Gives its `bin` folder."""
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    # The pins choose versions, and add no package.
    pins = HERE.parent / "requirements.txt"
    constraints = ["--constraint", pins] if pins.exists() else []
    install = ["uv", "pip", "install", "--quiet", "--python", folder, *constraints]
    subprocess.run([*install, "--requirement", requirements], check=True)
    return folder / "bin"


def test_what_adk_deploy_uploads_runs_on_the_artifacts_requirements(
    example, start, environment, tmp_path, monkeypatch
):
    upload = stage_for_deployment(example.root, tmp_path / "upload", monkeypatch)
    for sources in (example.root, upload / "plugins", upload / "skills", upload / "mcp"):
        shutil.rmtree(sources)
    tools = environment_from(upload / "baked/requirements-adk.txt", tmp_path / "venv")
    environment["PATH"] = os.pathsep.join([str(tools), os.defpath])

    assert_complete(adk_api_server(start, upload, tools)())


def test_the_graph_runs_on_the_artifacts_requirements(example, environment, tmp_path):
    tools = environment_from(example.baked / "requirements-langgraph.txt", tmp_path / "venv")
    environment["PATH"] = os.pathsep.join([str(tools), os.defpath])

    answer = subprocess.check_output(
        [tools / "python", example.root / "graph.py"], env=environment, text=True, timeout=180
    )

    assert_complete(answer)
