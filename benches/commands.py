"""Every other command on a small and a large project, beside `check` of the same project."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from project import generate
from timing import BINARY, Command, header, medians, milliseconds, remove, row

from compiler import edit

RUNS = int(os.environ.get("RUNS", "7"))


def commands(project: Path) -> dict[str, Command]:
    scratch, baked = project.with_suffix(".scratch"), project / "baked"
    scratch.mkdir()
    subprocess.run([BINARY, "build", project], check=True, capture_output=True)
    old = shutil.copytree(baked, scratch / "old")
    edit(min((project / "skills").rglob("SKILL.md")))
    subprocess.run([BINARY, "build", project], check=True, capture_output=True)

    plugin = min(path.name for path in (project / "plugins").iterdir())
    archive, fresh = scratch / "plugin.zip", scratch / "fresh"
    plugins: list[str | Path] = [BINARY, "plugins", "--project", project]
    return {
        "check": Command([BINARY, "check", project]),
        "check --fix": Command([BINARY, "check", "--fix", project]),
        "check --format sarif": Command([BINARY, "check", "--format", "sarif", project]),
        "build --check": Command([BINARY, "build", "--check", project]),
        "list": Command([BINARY, "list", project]),
        "graph": Command([BINARY, "graph", project]),
        "report": Command([BINARY, "report", project, "--out", scratch / "report.html"]),
        "diff": Command([BINARY, "diff", old, baked]),
        "plugins list": Command([*plugins, "list"]),
        "plugins files": Command([*plugins, "files", plugin]),
        "plugins export": Command([*plugins, "export", "--out", scratch / "own.zip"]),
        "plugins pack": Command([*plugins, "pack", plugin, "--out", archive]),
        "plugins install": Command([*plugins, "install", "--force", archive]),
        "plugins sync": Command([*plugins, "sync"]),
        "plugins update": Command([*plugins, "update"]),
        "plugins disable": Command([*plugins, "disable", plugin]),
        "plugins enable": Command([*plugins, "enable", plugin]),
        "doctor": Command([BINARY, "doctor", project, "--python", sys.executable], statuses=(0, 1)),
        "init": Command([BINARY, "init", fresh, "--backend", "adk"], lambda: remove(fresh)),
        "explain": Command([BINARY, "explain", "broken-link"]),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = []
        for count in 30, 1000:
            named = commands(generate(Path(folder, str(count)), count, seed=count))
            columns.append(medians(RUNS, *named.values()))
    header("Command", "30 skills", "To `check`", "1,000 skills", "To `check`")
    for index, name in enumerate(named):
        cells = [
            (milliseconds(times[index]), f"{times[index] / times[0]:.1f}x") for times in columns
        ]
        row(f"`{name}`", *cells[0], *cells[1])


if __name__ == "__main__":
    main()
