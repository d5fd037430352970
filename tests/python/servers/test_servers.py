"""An agent's ordinary use of skills and servers, on both frameworks."""

import os
import re

import pytest
from projects import load
from scripts import call
from tool_server import PNG


def test_a_shipped_artifact_serves_skills_and_every_transport(project, remote, any_agent, tmp_path):
    project.plugin("acme", servers=["db"])
    folder = project.skill("review", "Reviews {item} and ${item}.", "Read notes.md.", plugin="acme")
    project.write(f"{folder}/notes.md", "注意")
    project.write(f"{folder}/assets/logo.png", PNG)
    project.server("web", remote().config())
    project.server("old", remote("sse").config())
    baked = load(project.build().ship(tmp_path / "elsewhere"))

    turn = any_agent(baked).turn(
        call("list_skills", query="review"),
        call("load_skill", name="review"),
        call("load_skill_resource", name="review", path="notes.md"),
        call("load_skill_resource", name="review", path="assets/logo.png"),
        [call(f"{prefix}_echo", text=prefix) for prefix in ("db", "web", "old")],
        call("load_skill", name="reveiw"),
    )

    listed, loaded, notes, logo, *echoes, typo = turn.results
    assert "Reviews {item} and ${item}." in turn.system
    assert [skill["name"] for skill in listed.json["skills"]] == ["review"]
    assert "Read notes.md." in loaded.text
    assert notes.text == "注意"
    assert logo.files == [("image/png", PNG)]
    assert [echo.text for echo in echoes] == ["db", "web", "old"]
    assert typo.failed and "`review`" in typo.text
    assert baked.status() == []


def test_a_shared_process_serves_every_turn_loop_and_agent(project, agent):
    project.server("db", scope="shared")
    baked = project.build().load()
    first = agent(baked)

    turns = [it.turn(call("db_count")) for it in (first, first, agent(baked, sync=True), first)]

    assert [turn.texts for turn in turns] == [["1"], ["2"], ["3"], ["4"]]
    assert len(project.journal("db", "start")) == 1


def test_names_are_valid_distinct_stable_and_reach_their_own_tool(project, remote, agent):
    long = "l" * 63
    own = ["lookup", "files.read", "files_read", f"{long}a", f"{long}b", "b_c"]
    project.server("a", remote(extra=dict.fromkeys(own, "Of a.")).config(tools=own))
    project.server("a_b", project.stdio("second", {"lookup": "", "c": ""}), tools=["lookup", "c"])
    bare = {"9lives": "", "load_skill": "", "transfer_to_agent": ""}
    project.server("bare", remote(extra=bare).config(prefix="", tools=list(bare)))
    project.skill("review")
    driver = agent(project.build().load())
    names = [name for name in driver.turn().tools if name not in ("list_skills", "load_skill")]
    names.remove("load_skill_resource")

    reached = dict(zip(names, driver.turn([call(name) for name in names]).texts, strict=True))

    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)
    assert sorted(reached.values()) == sorted(
        [*(f"remote:{name}" for name in [*own, *bare]), "second:lookup", "second:c"]
    )
    assert reached["a_lookup"] == "remote:lookup"
    assert reached["a_b_lookup"] == "second:lookup"
    assert reached["a_files_read"] == "remote:files_read"
    assert reached["_9lives"] == "remote:9lives"
    assert list(agent(project.load()).turn().tools) == list(driver.turn().tools)


def test_a_filter_hides_and_blocks_the_other_tools(project, remote, agent):
    some, none = remote(), remote()
    project.server("some", some.config(tools=["echo"]))
    project.server("none", none.config(tools=[]))

    turn = agent(project.build().load()).turn(call("some_delete", item="x"))

    assert list(turn.tools) == ["some_echo"]
    assert turn.results[0].failed
    assert some.journal == []


@pytest.mark.parametrize("transport", ["stdio", "streamable-http", "sse"])
def test_awkward_arguments_and_results_pass_whole(project, remote, agent, transport):
    project.server(
        "web", None if transport == "stdio" else remote(transport, sessions=True).config()
    )

    turn = agent(project.build().load()).turn(
        call("web_options", config="a", run_manager="b", runtime="c"),
        call("web_big", size=3_000_000),
        call("web_fail"),
    )

    options, big, failed = turn.results
    assert options.text == "a b c"
    assert len(big.text) == 3_000_000
    assert failed.failed and "no such table" in failed.text


def test_a_slow_tool_completes(project, agent):
    project.server("db")

    assert agent(project.build().load()).turn(call("db_wait", seconds=6)).texts == ["waited"]


def test_a_local_server_gets_its_folders_and_only_its_variables(
    project, agent, monkeypatch, tmp_path
):
    project.plugin("acme", servers=["db"], env={"STORE": "${PLUGIN_DATA}/x", "RAW": "${SECRET}"})
    project.server("own", env={"MODE": "${MODE}", "LEVEL": "${LEVEL:-low}"})
    project.write("agentbake.toml", 'name = "shop"\n[plugins.acme]\nallow-env = ["PROFILE"]\n')
    host = {
        "SECRET": "s",
        "PROFILE": "p",
        "SHELL": "sh",
        "LC_API_KEY": "k",
        "MODE": "${SECRET}",
        "https_proxy": "x",
        "LANG": "C.UTF-8",
    }
    baked = project.build().load()
    for name, value in host.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)

    turn = agent(baked).turn(call("db_process"), call("own_process"))

    plugin, own = (result.json for result in turn.results)
    root, data = str(project.baked / "bundle/acme"), str(tmp_path / "data/shop/acme")
    assert (plugin["cwd"], own["cwd"]) == (root, str(project.root))
    assert os.path.isdir(data)
    expected = {"PLUGIN_ROOT": root, "PLUGIN_DATA": data, "STORE": f"{data}/x", "RAW": "${SECRET}"}
    assert plugin["env"].items() >= {**expected, "PROFILE": "p", "https_proxy": "x"}.items()
    assert own["env"].items() >= {"MODE": "${SECRET}", "LEVEL": "low", "LANG": "C.UTF-8"}.items()
    assert not {"SECRET", "MODE", "AGENTBAKE_PLUGIN_DATA_DIR"} & plugin["env"].keys()
    assert not {"SECRET", "PROFILE", "SHELL", "LC_API_KEY"} & own["env"].keys()
