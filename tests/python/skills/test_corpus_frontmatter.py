"""Public skills with odd frontmatter, against what a full YAML parser makes of them."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

CORPUS = os.environ.get("AGENTBAKE_CORPUS")


def expected(file):
    """The name and description, or else the line of the fault."""
    text = file.read_text(encoding="utf-8-sig")
    fenced = re.match(r"---[ \t]*\n(.*?\n)---[ \t]*$", text, re.DOTALL | re.MULTILINE)
    if not fenced:
        return 1
    try:
        root = yaml.compose(fenced[1])
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 2
    nodes = {key.value: value for key, value in root.value}
    if "name" not in nodes or "description" not in nodes:
        return 1
    name, description = nodes["name"], nodes["description"]
    if name.value != file.parent.name:
        return name.start_mark.line + 2
    if len(description.value.strip()) > 1024:
        # The text of a block starts below its marker.
        return description.start_mark.line + (3 if description.style in ("|", ">") else 2)
    return name.value, description.value.strip()


@pytest.mark.skipif(not CORPUS, reason="AGENTBAKE_CORPUS is not set")
def test_each_skill_loads_as_yaml_reads_it_or_is_faulted_on_its_line(project):
    files = sorted(Path(CORPUS, "skills").rglob("SKILL.md"))
    assert len(files) == 150
    for file in files:
        shutil.rmtree(project.root / "skills", ignore_errors=True)
        project.write(f"skills/{file.parent.name}/SKILL.md", file.read_bytes())
        done = project.agentbake("build", "--format", "json", check=False)
        if done.returncode == 0:
            [skill] = json.loads((project.baked / "manifest.json").read_text())["skills"]
            found = skill["name"], skill["description"]
        else:
            found = json.loads(done.stdout)["diagnostics"][0]["labels"][0]["line"]
        assert found == expected(file), file
