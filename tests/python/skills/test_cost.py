"""What `list` says of the skill catalogue is what the loader does."""

import json

import pytest

LINES = "One.\nTwo.\r\nThree.\u2028Four.\x0bFive.\n\n"


def measured(project, agent):
    """The cost that `list` gives, and the bytes of the catalogue's lines in the model's prompt."""
    cost = json.loads(project.agentbake("list", "--format", "json").stdout)["prompt"]
    system = agent(project.build().load()).turn().system
    lines = [line for line in system.split("\n") if line.startswith("- skill-")]
    return cost, sum(len(line.encode()) + 1 for line in lines)


def write(project, descriptions):
    """Only another client's package may have descriptions past the limit."""
    project.write("plugins/long/.claude-plugin/plugin.json", {"name": "long"})
    for number, description in enumerate(descriptions):
        head = f"name: skill-{number}\ndescription: {json.dumps(description)}"
        project.write(f"plugins/long/skills/skill-{number}/SKILL.md", f"---\n{head}\n---\n")


def test_long_descriptions_count_as_the_loader_cuts_them(project, agent):
    write(project, ["a" * 5000, "é" * 1024, "b" * 1025, LINES * 100, "c" * 1022 + "\r\nd"])

    cost, sent = measured(project, agent)

    assert cost["catalogue_in_prompt"] and cost["catalogue_bytes"] == sent


@pytest.mark.parametrize("over", [0, 1])
def test_both_leave_the_catalogue_out_at_the_same_byte(project, agent, over):
    write(project, ["a" * 2000] * 7 + ["b" * (547 + over)])

    cost, sent = measured(project, agent)

    assert cost["catalogue_in_prompt"] == (not over)
    assert sent == (0 if over else cost["catalogue_bytes"])
