"""An agent whose artifact is rebuilt, half built or incomplete."""

import json
import threading
from pathlib import Path

import pytest
from scripts import call


def body(driver, name="review"):
    return driver.turn(call("load_skill", name=name)).results[0]


def test_a_running_agent_follows_rebuilds_and_outlasts_broken_sources(project, any_agent):
    project.skill("review", "Old words.", "First draft.")
    driver = any_agent(project.build().load())
    assert driver.turn(call("list_skills", query="fresh")).results[0].json["total"] == 0

    project.skill("review", "New words.", "Second draft.")
    project.skill("added", "Fresh.")
    project.build()
    turn = driver.turn(call("list_skills", query="fresh"), call("load_skill", name="review"))
    assert "New words." in turn.system and "Old words." not in turn.system
    assert turn.results[0].json["total"] == 1
    assert "Second draft." in turn.texts[1]

    project.write("skills/review/SKILL.md", "No frontmatter.")
    assert project.agentbake("build", check=False).returncode == 1
    assert "Second draft." in body(driver).text


def test_a_rebuild_is_not_read_on_the_event_loop(project, agent, monkeypatch):
    """`langgraph dev` fails a run that blocks its loop."""
    project.skill("review")
    baked = project.build().load()
    driver = agent(baked)
    driver.turn()
    read, threads = Path.read_bytes, []

    def noting(path):
        threads.append(threading.current_thread())
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", noting)
    project.skill("added")
    project.build()

    assert not body(driver, "added").failed
    assert threads and threading.current_thread() not in threads


def test_a_killed_build_stops_new_agents_but_not_running_ones(project, agent):
    project.skill("review")
    running = agent(project.build().load())
    running.turn()
    project.write("baked/.building", "")
    manifest = json.loads((project.baked / "manifest.json").read_text())
    project.write("baked/manifest.json", {**manifest, "digest": "half-built", "skills": []})

    assert not body(running).failed
    fresh = project.load()
    with pytest.raises(fresh.BakedError, match="did not finish; run `agentbake build`"):
        agent(fresh).turn()

    project.build()
    assert not body(agent(fresh)).failed


def test_an_agent_that_starts_during_a_swap_waits_for_it(project, agent):
    project.skill("review")
    baked = project.build().load()
    threading.Timer(0.2, project.write("baked/.building", "").unlink).start()

    assert not body(agent(baked)).failed


def test_a_build_that_the_loader_cannot_read_is_refused(project, agent, caplog):
    project.skill("review")
    running = agent(project.build().load())
    running.turn()
    project.write("baked/manifest.json", {"format": 2})

    assert not body(running).failed and not body(running).failed
    assert caplog.text.count("keeping the previous build") == 1
    fresh = project.load()
    with pytest.raises(fresh.BakedError, match="has format 2"):
        agent(fresh).turn()


def test_a_missing_file_is_named_to_the_model_and_in_the_log(project, agent, caplog):
    project.write(f"{project.skill('review')}/notes.md", "Notes.")
    project.skill("gone")
    project.build()
    lost = ["skills/review/notes.md", "skills/gone/SKILL.md"]
    for path in lost:
        (project.baked / path).unlink()

    turn = agent(project.load()).turn(
        call("load_skill_resource", name="review", path="notes.md"), call("load_skill", name="gone")
    )

    for result, path in zip(turn.results, lost, strict=True):
        assert result.failed and f"{path} is missing" in result.text
        assert f"{path} is missing" in caplog.text


def test_an_artifact_stripped_to_its_python_files_says_what_is_missing(project, agent):
    project.skill("review")
    for document in project.build().baked.glob("*.json"):
        document.unlink()
    baked = project.load()

    with pytest.raises(baked.BakedError, match=r"manifest\.json is missing"):
        agent(baked).turn()


def test_a_build_by_an_older_release_is_refused(project, agent):
    project.skill("review")
    running = agent(project.build().load())
    running.turn()
    manifest = json.loads((project.baked / "manifest.json").read_text())
    del manifest["limits"]
    project.write("baked/manifest.json", manifest | {"digest": "older"})

    assert not body(running).failed
