"""`run_skill_script`: off by default, behind approval, and bounded."""

import json
import os
import subprocess

import pytest
from loopback import until
from scripts import call


@pytest.fixture
def scripted(project):
    """Writes the scripts of the skill `tool`, which may run them, and loads the artifact."""

    def build(scripts):
        folder = project.skill("tool")
        for path, source in scripts.items():
            project.write(f"{folder}/{path}", source)
        project.write("agentbake.toml", "[skills.tool]\nscripts = true\n")
        return project.build().load()

    return build


def run(path, *arguments, name="tool"):
    return call("run_skill_script", name=name, path=path, arguments=list(arguments))


def approved(driver, *calls):
    turn = driver.turn(list(calls))
    return driver.resume(turn, {pending.id: True for pending in turn.pending}).results


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, check=False)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def test_the_tool_is_not_offered_by_default(project, agent):
    project.write(f"{project.skill('tool')}/run.py", "print('ran')")

    tools = agent(project.build().load()).turn().tools

    assert sorted(tools) == ["list_skills", "load_skill", "load_skill_resource"]


def test_only_the_approved_call_runs(scripted, agent, tmp_path):
    driver = agent(scripted({"note.py": "import sys; open(sys.argv[1], 'a').write('ran')"}))
    yes, no = tmp_path / "yes", tmp_path / "no"

    turn = driver.turn([run("note.py", str(yes)), run("note.py", str(no))])
    assert len(turn.pending) == 2 and not yes.exists()
    driver.resume(turn, {it.id: it.args["arguments"] == [str(yes)] for it in turn.pending})

    assert yes.read_text() == "ran" and not no.exists()


def test_a_script_gets_plain_arguments_and_none_of_the_agents_variables(
    project, scripted, agent, monkeypatch
):
    monkeypatch.setenv("MODEL_API_KEY", "private")
    show = """
import json, os, sys, sibling
print(json.dumps([sys.argv[1:], sorted(os.environ), os.getcwd(), sys.stdin.read()]))
sys.exit("失败")
"""
    baked = scripted(
        {
            "scripts/show.py": show,
            "scripts/sibling.py": "",
            "plain.sh": 'printf %s "$1"',
            "shebang": '#!/bin/sh\nprintf %s "$1"',
        }
    )
    words = ["$HOME; echo *", "two words", "--flag", "发票"]

    python, *shells = approved(
        agent(baked),
        run("scripts/show.py", *words),
        run("plain.sh", words[0]),
        run("shebang", words[0]),
    )

    arguments, variables, folder, given = json.loads(python.json["stdout"])
    assert (arguments, given) == (words, "")
    assert "PATH" in variables and "MODEL_API_KEY" not in variables
    assert os.path.samefile(folder, project.baked / "skills/tool")
    assert (python.json["exit_code"], python.json["stderr"]) == (1, "失败\n")
    assert [shell.json["stdout"] for shell in shells] == [words[0]] * 2
    assert not list((project.baked / "skills").rglob("__pycache__"))


def test_the_opt_in_covers_one_skills_own_files(project, scripted, agent):
    project.write(f"{project.skill('other')}/run.py", "print('ran')")
    driver = agent(scripted({"notes.txt": "Not a program."}))

    results = approved(
        driver, run("run.py", name="other"), run("../other/run.py"), run("notes.txt")
    )

    reasons = ["not enabled", "not a file in the folder", "could not be started"]
    for result, reason in zip(results, reasons, strict=True):
        assert result.failed and reason in result.text


def test_output_is_cut_and_background_children_are_killed(scripted, agent):
    scripts = {"loud.py": "print('x' * 5_000_000)", "fork.sh": "sleep 600 & printf %s $!"}

    loud, fork = approved(agent(scripted(scripts)), run("loud.py"), run("fork.sh"))

    assert loud.json["exit_code"] == 0
    assert loud.json["stdout"] == "x" * 32768 + "\n[cut at 32768 bytes]"
    assert fork.json["exit_code"] == 0
    until(lambda: not is_running(fork.json["stdout"]))


def test_a_script_that_hangs_is_stopped_with_its_children(project, scripted, agent, tmp_path):
    baked = scripted({"hang.sh": 'sleep 600 & printf %s $! > "$1"; wait'})
    project.limit(script_seconds=2)

    (result,) = approved(agent(baked), run("hang.sh", str(tmp_path / "pid")))

    assert "limit of 2 seconds" in result.text
    until(lambda: not is_running((tmp_path / "pid").read_text()))
