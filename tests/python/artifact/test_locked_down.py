"""A deployment like a hardened container's: a read-only artifact, no home, and not root."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from projects import HERE, Project

# Root may write anywhere, so under root the agent gets a user id that has no account.
USER = {"user": 54321, "group": 54321, "extra_groups": []} if os.getuid() == 0 else {}
PACKAGES = sysconfig.get_path("purelib")

AGENT = """
import json, os, pwd, sys
pwd.getpwuid = {}.__getitem__
import adk_driver, baked, langgraph_driver, scripts
for driver in (adk_driver.AdkDriver, langgraph_driver.LangGraphDriver):
    process = driver(baked).turn(scripts.call("db_process")).results[0].json
    data = process["env"]["PLUGIN_DATA"]
    writable = [os.access(it, os.W_OK) for it in (data, process["cwd"])]
    print(json.dumps([writable, baked.status()]))
"""


def run(python, program, folder):
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": PACKAGES}
    options = {"capture_output": True, "text": True, "timeout": 300, **USER}
    return subprocess.run(
        [python, "-c", program], cwd=folder, env=environment, check=False, **options
    )


@pytest.fixture
def python():
    """Ours, or the system's of the same version where ours is in root's home."""
    for candidate in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        try:
            if run(candidate, "import anyio", "/").returncode == 0:
                return candidate
        except OSError:
            continue
    pytest.skip("only root can read this Python and its packages")


@pytest.fixture
def image():
    """Pytest's own temporary folders are closed to other users."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def test_a_read_only_folder_and_no_home(python, image):
    project = Project(image / "project")
    project.journals.chmod(0o777)
    for plugin, server, env in [
        ("plain", "db", {}),
        ("stateful", "store", {"F": "${PLUGIN_DATA}"}),
    ]:
        project.plugin(plugin, servers=[server], env={"PYTHONPATH": PACKAGES, **env})
        program = project.root / f"plugins/{plugin}/bin/srv"
        program.write_text(program.read_text().replace(sys.executable, python, 1))
    shipped = project.build().ship(image / "baked")
    for name in ("adk_driver", "langgraph_driver", "projects", "scripts"):
        shutil.copy(HERE / f"{name}.py", image)
    before = sorted(shipped.rglob("*"))
    for path in (shipped, *before):
        path.chmod(path.stat().st_mode & 0o555)

    done = run(python, AGENT, image)

    assert done.returncode == 0, done.stderr
    adk, langgraph = map(json.loads, done.stdout.splitlines())
    writable, (fault,) = adk
    assert adk == langgraph and writable == [True, False]
    assert fault["server"] == "stateful/store" and "AGENTBAKE_PLUGIN_DATA_DIR" in fault["reason"]
    assert sorted(shipped.rglob("*")) == before
