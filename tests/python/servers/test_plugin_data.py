"""A server that keeps data loses none of it, however many conversations and workers there are."""

import json
import shutil
import subprocess
import sys
import textwrap

import pytest
from loopback import until
from projects import HERE, SCHEMAS
from scripts import call
from stateful import behave, local

LOAD = call("db_load")


def save(item):
    return call("db_save", item=item)


def as_plugin(project):
    """Only its code names the folder."""
    project.plugin("notes")
    shutil.copy(HERE / "state_server.py", project.root / "plugins/notes/server.py")
    arguments = ["${PLUGIN_ROOT}/server.py", "db", str(project.journals)]
    servers = {"db": {"type": "stdio", "command": "python3", "args": arguments}}
    schema = f"{SCHEMAS}/mcp.schema.json"
    project.write("plugins/notes/mcp.json", {"$schema": schema, "mcpServers": servers})


def as_declared(project):
    local(project, "db", env={"STORE": "${PLUGIN_DATA}/items.json"})


def as_own_code(project):
    shutil.copy(HERE / "state_server.py", project.root / "notes.py")
    arguments = ["notes.py", "db", str(project.journals)]
    project.server("db", {"command": sys.executable, "args": arguments})


def saved(tmp_path):
    (file,) = (tmp_path / "data").rglob("items.json")
    return json.loads(file.read_text())


@pytest.mark.parametrize("declare", [as_plugin, as_declared, as_own_code])
def test_it_runs_once_and_a_second_worker_only_lists_it(project, agent, tmp_path, declare):
    declare(project)
    behave(project, "db", {"saves-at-exit": True})
    first, second = project.build().load(), project.load()
    agent(first).turn(save("a"), user="ann")
    agent(first).turn(save("b"), user="bob")

    turn = agent(second).turn(lambda: agent(first, sync=True).turn(save("c")), save("d"))

    assert turn.results[0].failed and 'scope = "shared"' in turn.texts[0]
    assert "another worker" in second.status()[0]["reason"]
    assert len(project.journal("db", "start")) == 2
    assert project.command("doctor", "--connect").returncode == 0
    assert saved(tmp_path) == ["a", "b", "c"]

    first.close()
    assert agent(second).turn(save("d"), LOAD).results[1].json == ["a", "b", "c", "d"]
    assert second.status() == []


def test_four_workers_lose_no_write_that_was_acknowledged(project, tmp_path):
    as_plugin(project)
    program = """
        import sys
        from baked.langgraph import wiring
        tool = next(it for it in wiring().tools() if it.name == "db_save")
        for number in range(50):
            if "saved" in str(tool.invoke({"item": f"{sys.argv[1]}{number}"})):
                print(f"{sys.argv[1]}{number}")
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    project.build()
    workers = [
        subprocess.Popen([*command, name], cwd=project.root, stdout=subprocess.PIPE, text=True)
        for name in "abcd"
    ]

    acknowledged = [item for worker in workers for item in worker.communicate()[0].split()]

    assert len(acknowledged) >= 50 and sorted(acknowledged) == sorted(saved(tmp_path))


def test_files_in_its_folder_give_away_a_server_whose_code_is_elsewhere(project, agent, tmp_path):
    local(project, "db", {"saves-at-exit": True})
    baked = project.build().load()
    driver = agent(baked)
    spare_is_ready = lambda: until(lambda: len(project.journal("db", "list")) == 2)

    assert driver.turn(LOAD, spare_is_ready, save("a"), LOAD).texts == ["[]", "saved", '["a"]']
    assert driver.turn(save("b"), LOAD).results[1].json == ["a", "b"]
    assert "another worker" in agent(project.load()).turn(save("c")).texts[0]

    baked.close()
    assert saved(tmp_path) == ["a", "b"]


def test_becoming_shared_passes_on_no_memory_and_loses_no_write(project, agent):
    local(project, "db", {"saves-at-exit": True})
    driver = agent(project.build().load())
    driver.turn(LOAD, session="reader")
    driver.turn(call("db_put", value="bob's"), save("b"), session="writer")

    assert driver.turn(call("db_get"), LOAD).texts == ["nothing", '["b"]']


@pytest.mark.parametrize(
    "settings", [{"env": {"STORE": "${PLUGIN_DATA}"}}, {"scope": "shared"}, {}], ids=str
)
def test_a_neighbours_files_do_not_make_a_server_shared(project, agent, settings):
    local(project, "db", **settings)
    local(project, "chat")
    project.build()
    # The second worker finds the files there already.
    for driver in (agent(project.load()), agent(project.load())):
        driver.turn(call("chat_put", value="ann's"), save("a"), call("chat_put", value="ann's"))

        assert driver.turn(call("chat_get")).texts == ["nothing"]


def test_a_turn_of_the_old_build_does_not_take_the_data_back(project, agent):
    as_declared(project)
    baked = project.build().load()
    driver, other = agent(baked), agent(baked, sync=True)

    def rebuild():
        local(project, "db", env={"OTHER": "${PLUGIN_DATA}"})
        project.build()
        other.turn(call("db_put", value="bob's"), session="bob")

    driver.turn(rebuild, LOAD)

    assert other.turn(call("db_get"), session="bob").texts == ["bob's"]


def test_a_rebuild_never_runs_two_copies(project, agent, tmp_path):
    as_declared(project)
    behave(project, "db", {"saves-at-exit": True})
    driver = agent(project.build().load())
    driver.turn(save("a"))
    local(project, "db", {"saves-at-exit": True}, env={"OTHER": "${PLUGIN_DATA}"})
    project.build()

    assert driver.turn(save("b"), LOAD).results[1].json == ["a", "b"]
    assert saved(tmp_path) == ["a", "b"]


def test_scope_shared_lets_each_worker_run_a_copy(project, agent):
    local(project, "db", env={"STORE": "${PLUGIN_DATA}"}, scope="shared")
    project.build()

    assert [agent(project.load()).turn(save(it)).texts for it in "ab"] == [["saved"]] * 2


def test_scope_user_gives_each_user_a_lasting_folder(project, agent, tmp_path):
    local(project, "db", scope="user")
    baked = project.build().load()
    users = ["ann", "Ann", "../ann"]
    for user in users:
        agent(baked, user=agent.user_of).turn(save(user), user=user)
    baked.close()

    driver = agent(project.load(), user=agent.user_of)

    assert [driver.turn(LOAD, user=it).results[0].json for it in users] == [[it] for it in users]
    assert len(list((tmp_path / "data").rglob("items.json"))) == 3
