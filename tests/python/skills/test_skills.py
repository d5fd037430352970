"""The skill catalogue, search and resources, as a model meets them on both frameworks."""

import base64
import json
import sys

import pytest
from projects import HERE
from scripts import call
from tool_server import PNG

PAGE_BYTES = 8000


def names(result):
    return [skill["name"] for skill in result.json["skills"]]


def resource(name, path):
    return call("load_skill_resource", name=name, path=path)


def test_frontmatter_as_people_write_it_reaches_the_model_clean(project, agent):
    cases = {
        "windows": ("description: Saved in Notepad", "Saved in Notepad"),
        "folded": ("description: >\n  First line\n  and second", "First line and second"),
        "2048": ("description: Plays the game", "Plays the game"),
        "dashes": ("description: before --- after\nlicense: MIT", "before --- after"),
        "wide": (f"description: {'語' * 1024}", "語" * 1024),
        "listy": ("description: Lists\nallowed-tools: [Read, Grep]\nargument-hint: [f]", "Lists"),
        "braces": ("description: Fills {item} and ${item}", "Fills {item} and ${item}"),
    }
    files = {
        name: f"---\nname: {name}\n{fields}\n---\n\n  Body of {name}: {{item}} ${{item}}\n---\n\n"
        for name, (fields, _) in cases.items()
    }
    files["windows"] = "\ufeff" + files["windows"].replace("\n", "\r\n")
    for name, text in files.items():
        project.write(f"skills/{name}/SKILL.md", text)

    turn = agent(project.build().load()).turn(
        call("list_skills"),
        [call("load_skill", name=name) for name in files],
        call("load_skill", name=2048),
    )

    listed, *loaded, by_number = turn.results
    described = {name: description for name, (_, description) in cases.items()}
    assert {it["name"]: it["description"].strip() for it in listed.json["skills"]} == described
    assert all(f"- {name}: {text}\n" in turn.system for name, text in described.items())
    assert "\r" not in turn.system
    assert [it.text for it in loaded] == [text.removeprefix("\ufeff") for text in files.values()]
    assert by_number.text == files["2048"]


def test_a_long_body_arrives_whole_with_its_files_and_tool_prefixes(project, agent):
    body = "".join(f"Step {number}: do “this”.\n" for number in range(12_000))
    project.plugin("acme", servers=["db"])
    folder = project.skill("long", body=body, plugin="acme")
    project.write(f"{folder}/references/api.md", "API")
    project.write("agentbake.toml", '[servers."acme/db"]\nprefix = "stock"\n')

    (text,) = agent(project.build().load()).turn(call("load_skill", name="long")).texts

    _, notes = text.split(body)
    assert "- references/api.md" in notes
    assert "- acme/db: stock_<tool>" in notes


def test_a_thousand_skills_are_searched_and_paged_within_the_limits(project, agent):
    for number in range(999):
        project.skill(f"chore-{number}", f"Routine chore {number}. " + "请按步骤处理。" * 12)
    project.skill("zymurgy", "Brews and ferments beer.")
    driver = agent(project.build().load())

    turn = driver.turn(
        call("list_skills", query="how do I brew a lager?"),
        call("list_skills", query="chore", limit=3),
        call("list_skills", query="chore", limit=3, cursor="3"),
        call("list_skills", query="chore", limit=1000),
    )

    assert "1000 skills" in turn.system and "chore-1" not in turn.system
    assert turn.requests[0].size < PAGE_BYTES
    found, first, second, greedy = turn.results
    assert names(found) == ["zymurgy"]
    assert first.json["next_cursor"] == "3" and first.json["total"] == 999
    assert names(first) + names(second) == names(greedy)[:6]

    pages = [driver.turn(call("list_skills")).results[0]]
    while cursor := pages[-1].json.get("next_cursor"):
        pages += driver.turn(call("list_skills", cursor=cursor)).results
    assert [name for page in pages for name in names(page)] == sorted(
        folder.name for folder in (project.root / "skills").iterdir()
    )
    for page in [greedy, *pages]:
        assert len(json.dumps(page.json, ensure_ascii=False).encode()) <= PAGE_BYTES


def test_search_serves_many_scripts_and_takes_any_query_as_text(project, agent):
    for name, description in {
        "invoices": "整理发票并生成报销单",
        "meetings": "会議の議事録を要約する",
        "orders": "주문을 취소하고 환불합니다",
        "weather": "พยากรณ์อากาศวันนี้",
        "letters": "हिंदी में पत्र लिखें",
        "cv": "Polishes a résumé.",
        "tuning": "Tunes PostgreSQL queries.",
        "dotnet": "Writes C# tests.",
        "native": "Writes C++ tests.",
        "logs": "Reads CloudWatch.",
    }.items():
        project.skill(name, description)
    expected = {
        "帮我报销这些发票": "invoices",
        "票": "invoices",
        "議事録をまとめて": "meetings",
        "환불": "orders",
        "อากาศ": "weather",
        "पत्र": "letters",
        "RESUME": "cv",
        "ｐｏｓｔｇｒｅｓ": "tuning",
        "csharp": "dotnet",
        "c++ tests": "native",
        "cloud watch": "logs",
        'NOT "query* (text: NEAR/2 ^': "tuning",
        "'; DROP TABLE documents; -- \0 invoices": "invoices",
        "invoices " + "x " * 50_000: "invoices",
    }

    turn = agent(project.build().load()).turn(
        [call("list_skills", query=query) for query in [*expected, '"']]
    )

    *found, nothing = turn.results
    assert [names(result)[0] for result in found] == list(expected.values())
    assert names(nothing) == [] and "other words" in nothing.json["hint"]


def test_a_hidden_skill_loads_by_name_and_shows_nowhere(project, agent):
    project.skill("shown")
    project.write(
        "skills/backstage/SKILL.md",
        "---\nname: backstage\ndescription: Rare.\ndisable-model-invocation: true\n---\nPsst.\n",
    )

    turn = agent(project.build().load()).turn(
        call("list_skills"),
        call("list_skills", query="backstage"),
        call("load_skill", name="backstag"),
        call("load_skill", name="backstage"),
    )

    listed, searched, typo, loaded = turn.results
    assert "backstage" not in turn.system + typo.text
    assert (names(listed), names(searched)) == (["shown"], [])
    assert "Psst." in loaded.text


def test_resources_come_from_anywhere_in_the_plugin_and_nowhere_else(project, agent):
    for plugin in ("acme", "acme-two"):
        project.plugin(plugin)
        project.write(f"plugins/{plugin}/shared/style.md", f"style of {plugin}")
    folder = project.skill("review", plugin="acme")
    project.write(f"{folder}/notes/a b.md", "one\r\ntwo")
    project.write(f"{folder}/empty.txt", "")
    project.write(f"{folder}/logo.png", PNG)
    project.write(f"{folder}/blob", bytes(range(256)))
    project.skill("own")
    project.write(f"{project.skill('neighbour')}/shared.md", "next door")
    project.build()
    project.write("baked/bundle/acme/later.txt", "written after the build")
    driver = agent(project.load())

    allowed = driver.turn(
        [
            resource("review", "./notes/a b.md"),
            resource("review", "notes"),
            resource("review", "../../shared/style.md"),
            resource("review", "shared/style.md"),
            resource("review", "${CLAUDE_PLUGIN_ROOT}/shared/style.md"),
            resource("own", "../neighbour/shared.md"),
            resource("review", "empty.txt"),
            resource("review", "logo.png"),
            resource("review", "blob"),
        ]
    )
    refused = driver.turn(
        [
            resource("review", "../../../acme-two/shared/style.md"),
            resource("review", "..\\..\\..\\..\\manifest.json"),
            resource("review", "${PLUGIN_ROOT}/.."),
            resource("review", str(project.baked / "manifest.json")),
            resource("own", "../../bundle/acme/shared/style.md"),
            resource("review", "../../later.txt"),
        ]
    )

    assert not any(result.failed for result in allowed.results)
    styles = ["style of acme"] * 3
    assert allowed.texts[:6] == ["one\r\ntwo", "- notes/a b.md", *styles, "next door"]
    logo, blob = allowed.results[-2:]
    assert logo.files == [("image/png", PNG)]
    assert blob.files == [] and base64.b64decode(blob.json["base64"]) == bytes(range(256))
    assert all(result.failed for result in refused.results)
    assert ["is outside" in text for text in refused.texts] == [True] * 5 + [False]


def test_mistaken_calls_get_errors_that_say_what_to_do(project, agent):
    folder = project.skill("review")
    project.write(f"{folder}/references/checklist.md", "Check.")
    project.write(f"{folder}/huge.txt", b"x" * (16 * 1024 * 1024 + 1))
    mistakes = [
        (call("load_skill", name="Review"), "Did you mean `review`?"),
        (call("load_skill", name="unheard-of"), "list_skills"),
        (call("load_skill"), "needs the argument `name`"),
        (call("load_skill", name=["review"]), "`name` must be of type string"),
        (call("list_skills", keywords="x"), "takes query, cursor, limit"),
        (call("list_skills", cursor="second"), "next_cursor"),
        (call("list_skills", limit=0), "1 or more"),
        (resource("review", "reference/checklist.md"), "`references/checklist.md`"),
        (resource("review", "huge.txt"), "16 MiB"),
    ]

    turn = agent(project.build().load()).turn([mistake for mistake, _ in mistakes])

    for result, (_, advice) in zip(turn.results, mistakes, strict=True):
        assert result.failed and advice in result.text


def test_only_narrows_the_skills(project, agent):
    project.plugin("acme")
    project.skill("packaged", plugin="acme")
    project.skill("chosen")
    project.skill("other")
    baked = project.build().load()

    turn = agent(baked, only=["acme", "chosen"]).turn(
        call("list_skills"), call("load_skill", name="other")
    )

    assert names(turn.results[0]) == ["chosen", "packaged"]
    assert "other" not in turn.system and turn.results[1].failed
    with pytest.raises(baked.BakedError, match="Did you mean `chosen`"):
        agent(baked, only=["chosne"]).turn()


def test_an_agent_without_skills_gets_no_prompt_and_no_skill_tools(project, agent):
    project.plugin("empty")

    turn = agent(project.build().load()).turn()

    assert turn.tools == {} and "skill" not in turn.system.lower()


def test_cjk_text_and_file_names_survive_an_ascii_locale(project, agent, monkeypatch):
    folder = project.skill("invoices", "整理发票", "先读说明。")
    project.write(f"{folder}/说明.md", "金额：一百元")
    project.build()
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    calls = [call("load_skill", name="invoices"), resource("invoices", "说明.md")]
    program = f"""
import json, sys
sys.path.append({str(HERE)!r})
import baked
from scripts import Call
from {agent.func.__module__} import {agent.func.__name__} as Driver
turn = Driver(baked).turn({calls!a})
print(json.dumps([sys.getfilesystemencoding(), turn.system, *turn.texts]))
"""

    done = project.python("-c", program)

    assert done.returncode == 0, done.stderr
    encoding, system, skill, notes = json.loads(done.stdout)
    assert encoding == "ascii" or sys.platform == "darwin"
    assert "整理发票" in system
    assert "先读说明。" in skill and "- 说明.md" in skill
    assert notes == "金额：一百元"
