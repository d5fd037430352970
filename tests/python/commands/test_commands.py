"""`python -m baked doctor` and `python -m baked tools`."""

import json
import shutil
import sys

from loopback import RemoteServer

PAGED = """\
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                  "serverInfo": {"name": "paged", "version": "1"}}
    elif request["method"] == "tools/list":
        page = int(request.get("params", {}).get("cursor", 0))
        result = {"tools": [{"name": f"t{page}", "inputSchema": {"type": "object"}}]}
        result |= {"nextCursor": str(page + 1)} if page < 2 else {}
    elif "id" in request:
        sys.exit("like many older servers, this one exits at a method that it does not know")
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def failures(done):
    return [line for line in done.stdout.splitlines() if line.startswith("FAIL")]


def test_doctor_reaches_servers_only_when_asked(project, remote, serve):
    server = remote()
    project.plugin("acme", servers=["db"])
    project.server("web", server.config(approve=["delte"]))
    project.server("dead", serve(RemoteServer(), running=False).config())
    project.build()

    offline = project.command("doctor")
    assert (offline.returncode, failures(offline)) == (0, [])
    assert (server.requests, project.journal("db")) == ([], [])

    online = project.command("doctor", "--connect")
    assert online.returncode == 1
    dead, web = failures(online)
    assert "`dead`" in dead and "connection refused" in dead
    assert "`delte`" in web
    assert "server `acme/db`: connected, 12 tools" in online.stdout


def test_doctor_reports_every_fault_in_one_run(project):
    project.write(f"{project.skill('review')}/notes.md", "notes")
    project.server("absent", {"command": "no-such-\x1b[2Jcommand"})
    project.server("unset", env={"A": "${NEVER_SET}", "B": "${NOR_THIS}", "C": "${OPTIONAL:-x}"})
    project.build()
    (project.baked / "skills/review/notes.md").unlink()
    project.write("baked/requirements-adk.txt", "google-adk[mcp]>=999.1\n")

    done = project.command("doctor")

    report = "\n".join(failures(done))
    assert done.returncode == 1
    for expected in (
        "skills/review/notes.md",
        "google-adk>=999.1",
        "no-such-",
        "NEVER_SET, NOR_THIS",
    ):
        assert expected in report
    assert "OPTIONAL" not in report and "\x1b" not in report


def test_doctor_says_so_when_no_framework_is_installed(project):
    project.server("db")

    done = project.build().python("-S", "-m", "baked", "doctor", "--connect")

    assert (done.returncode, done.stderr) == (1, "")
    assert ["not installed" in line for line in failures(done)] == [True, True, False]


def test_tools_lists_everything_from_the_installed_location(project, serve, tmp_path):
    project.write("paged.py", PAGED)
    project.server("paged", {"command": sys.executable, "args": ["paged.py"]}, tools=["t0"])
    project.server("dead", serve(RemoteServer(), running=False).config())
    project.server("unasked")
    shutil.move(project.build().baked, tmp_path / "staged")
    project.root, location = tmp_path, project.baked

    done = project.python("-m", "staged", "tools", "--location", location, "paged", "dead")

    lines = {line["server"]: line for line in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1
    assert [tool["name"] for tool in lines.pop("paged")["tools"]] == ["t0", "t1", "t2"]
    assert lines == {"dead": {"server": "dead", "error": "down: connection refused"}}
