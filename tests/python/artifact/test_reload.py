"""A running agent and a rebuild of its artifact."""

import concurrent.futures

import psutil
from loopback import until
from scripts import call
from stateful import LOST


def pids(turn):
    return [result.json["pid"] for result in turn.results]


def test_a_rebuild_keeps_only_the_connections_that_it_leaves_alone(project, agent):
    project.plugin("acme", servers=["kept"])
    project.skill("review", "Old words.", plugin="acme")
    project.plugin("edited", servers=["code"])
    project.server("rewired")
    project.server("removed")
    driver = agent(project.build().load())
    probes = [call(f"{name}_process") for name in ("kept", "code", "rewired", "removed")]
    kept, *replaced = pids(driver.turn(probes, session="one"))

    project.skill("review", "New words.", plugin="acme")
    program = project.root / "plugins/edited/bin/srv"
    program.write_text(program.read_text().replace("Repeat the text.", "Say it again."))
    project.server("rewired", env={"MODE": "new"})
    (project.root / "mcp/removed.json").unlink()
    project.build()
    turn = driver.turn(probes[:3], session="one")

    assert "New words." in turn.system and "Old words." not in turn.system
    assert "Say it again." in turn.tools["code_echo"]
    assert "removed_echo" not in turn.tools
    assert turn.results[0].json["pid"] == kept
    assert LOST in turn.texts[2] and '"MODE": "new"' in turn.texts[2]
    until(lambda: not any(map(psutil.pid_exists, replaced)))


def test_a_rebuild_lets_a_call_under_way_finish(project, remote, agent):
    server = remote("sse")
    project.server("web", server.config())
    driver = agent(project.build().load())

    with concurrent.futures.ThreadPoolExecutor() as threads:
        slow = threads.submit(driver.turn, call("web_wait", seconds=3))
        until(lambda: server.journal)
        project.server("web", server.config(headers={"X-Team": "red"}))
        project.build()

        assert driver.turn(call("web_header", name="x-team")).texts == ["red"]
        assert slow.result().texts == ["waited"]


def test_a_new_approval_applies_to_a_kept_connection(project, remote, agent):
    server = remote()
    project.server("web", server.config())
    driver = agent(project.build().load())
    driver.turn(call("web_delete", item="a"))
    project.server("web", server.config(approve=["delete"]))
    project.build()

    assert driver.turn(call("web_delete", item="b")).pending
    assert server.journal == ["delete a"]


def test_the_last_good_build_stays_until_there_is_another(project, agent):
    project.skill("review", "Old words.")
    driver = agent(project.build().load(), only=["review"])

    (project.baked / ".building").touch()
    assert "Old words." in driver.turn().system

    (project.root / "skills/review").rename(project.root / "review")
    project.skill("other")
    project.build()
    assert "Old words." in driver.turn().system

    project.skill("review", "New words.")
    project.build()
    assert "New words." in driver.turn().system
