"""Every public package of $AGENTBAKE_CORPUS in one agent.

Their servers are other people's. None is baked, so none can be started or reached.
"""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from scripts import call

CORPUS = os.environ.get("AGENTBAKE_CORPUS")

pytestmark = pytest.mark.skipif(not CORPUS, reason="AGENTBAKE_CORPUS is not set")


def assemble(project):
    """Copy the packages in, settle their conflicts, and give each skill's source by its name."""
    with Path(CORPUS, "expected.tsv").open(encoding="utf-8") as file:
        packages = sorted(csv.DictReader(file, delimiter="\t"), key=lambda row: row["folder"])
    sources, tables, excluded = {}, {}, []
    for package in packages:
        origin = Path(CORPUS, "agent-plugins", package["folder"])
        copy = project.root / "plugins" / package["folder"]
        shutil.copytree(origin, copy, copy_function=shutil.copyfile)
        for folder in [copy, *copy.rglob("*/")]:
            folder.chmod(0o755)
        if package["name"] in tables:
            excluded.append(f"plugins/{package['folder']}")
            continue
        renames = []
        for skill in filter(None, package["skills"].split(",")):
            name = skill
            if skill in sources:
                name = f"{skill}-{len(sources)}"
                renames.append(f'"{skill}" = "{name}"')
            sources[name] = origin / "skills" / skill / "SKILL.md"
        tables[package["name"]] = (
            f'[plugins."{package["name"]}"]\n'
            f"exclude-servers = {json.dumps(list(filter(None, package['servers'].split(','))))}\n"
            f"rename-skills = {{ {', '.join(renames)} }}\n"
        )
    project.write(
        "agentbake.toml", "\n".join([f"exclude = {json.dumps(excluded)}", *tables.values()])
    )
    return sources


def test_an_agent_loads_every_public_skill(project, agent):
    sources = assemble(project)
    manifest = json.loads((project.build().baked / "manifest.json").read_bytes())
    assert manifest["servers"] == []
    assert sorted(skill["name"] for skill in manifest["skills"]) == sorted(sources)

    turn = agent(project.load()).turn([call("load_skill", name=name) for name in sources])

    assert len(turn.system.encode()) <= 8000
    for result, source in zip(turn.results, sources.values(), strict=True):
        assert result.text.startswith(source.read_bytes().decode("utf-8-sig")), source
