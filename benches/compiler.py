"""`check`, `build` and `build --watch`, each beside its baseline.

usage: compiler.py [PROJECT ...]    other projects to time as well; they are copied first
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from project import generate
from timing import BINARY, Command, header, medians, milliseconds, remove, row

RUNS = int(os.environ.get("RUNS", "15"))
SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"


def compare(work: str, ours: float, baseline: str, theirs: float, target: str) -> None:
    ratio = f"{theirs / ours:.1f}x faster" if baseline == "agnix" else f"{ours / theirs:.2f}x"
    row(work, milliseconds(ours), baseline, milliseconds(theirs), ratio, target)


def check(name: str, project: Path, target: str) -> None:
    agnix = Command(["agnix", "--format", "json", project], statuses=(0, 1))
    ours, theirs = medians(RUNS, Command([BINARY, "check", project]), agnix)
    compare(f"`check`, {name}", ours, "agnix", theirs, target)


def build(name: str, project: Path) -> None:
    out, copy = project.with_name("baked"), project.with_name("copy")
    words: list[str | Path] = [BINARY, "build", project, "--out", out]
    skill = min(project.rglob("SKILL.md"))
    full, same, edited, copied = medians(
        RUNS,
        Command(words, lambda: remove(out)),
        Command(words),
        Command(words, lambda: edit(skill)),
        Command(["cp", "-r", project, copy], lambda: remove(copy)),
    )
    compare(f"Full `build`, {name}", full, "`cp -r`", copied, "1.0x")
    compare(f"`build`, {name}, nothing changed", same, "`cp -r`", copied, "0.7x")
    compare(f"`build`, {name}, one file changed", edited, "`cp -r`", copied, "0.7x")
    remove(out)
    remove(copy)


def edit(skill: Path) -> None:
    with skill.open("a") as file:
        file.write("One more line.\n")


def watch(name: str, project: Path) -> None:
    out = project.with_name("baked")
    words: list[str | Path] = [BINARY, "build", project, "--out", out, "--watch"]
    delays = []
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as watcher:
        assert watcher.stderr
        next(line for line in watcher.stderr if line.startswith("Watching"))
        for skill in sorted(project.rglob("SKILL.md"))[:RUNS]:
            time.sleep(0.2)
            start = time.perf_counter()
            edit(skill)
            next(line for line in watcher.stderr if line.startswith("Baked"))
            delays.append(time.perf_counter() - start)
        watcher.terminate()
    slowest = f"slowest {milliseconds(max(delays))}"
    row(
        f"`build --watch`, {name}",
        milliseconds(statistics.median(delays)),
        "",
        "",
        slowest,
        "100 ms",
    )
    remove(out)


def peak_megabytes(words: list[str | Path]) -> str:
    """Through GNU time, since a child of this process would start with its peak."""
    run = subprocess.run(["/usr/bin/time", "-f", "%M", *words], capture_output=True, check=True)
    return f"{int(run.stderr.split()[-1]) * 1024 / 1e6:.0f} MB"


def scale(small: Path, large: Path) -> None:
    out = large.with_name("baked")
    for command, flags in ("check", []), ("build", ["--out", str(out)]):
        runs = [
            Command([BINARY, command, path, *flags], lambda: remove(out)) for path in (large, small)
        ]
        ours, theirs = medians(max(RUNS // 3, 3), *runs)
        remove(out)
        peak = peak_megabytes([BINARY, command, large, *flags])
        compare(f"`{command}`, 10,000 skills ({peak})", ours, "1,000 skills", theirs, "12x, 100 MB")
    remove(out)


def one_name(project: Path, count: int) -> Path:
    for number in range(count):
        folder = project / f"skills/{number}/same"
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text("---\nname: same\ndescription: The same.\n---\n")
    return project


def one_server(project: Path, count: int) -> Path:
    servers = {f"s{number}": {"url": "https://example.com/mcp"} for number in range(count)}
    (project / "mcp").mkdir(parents=True)
    (project / "mcp/all.json").write_text(json.dumps({"mcpServers": servers}, indent=2))
    return project


def conflicts(scratch: Path) -> None:
    for name, make in ("skills of one name", one_name), ("identical servers", one_server):
        projects = [make(scratch / f"{name}-{count}", count) for count in (2000, 200)]
        many, few = medians(
            RUNS, *(Command([BINARY, "check", path], statuses=(1,)) for path in projects)
        )
        compare(f"`check`, 2,000 {name}", many, "200 of them", few, "10x")


def heavy(project: Path, files: int) -> Path:
    """One plugin with 250 MB of data. The largest public one has that in 2,445 files."""
    plugin, chance = project / "plugins/heavy", random.Random(1)
    weights = [chance.lognormvariate(0, 2.5) for _ in range(files)]
    scale = 250e6 / sum(weights)
    for number, weight in enumerate(weights):
        path = plugin / f"data/{number % 60}/{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(chance.randbytes(int(weight * scale)))
    manifest = {"$schema": f"{SCHEMAS}/plugin.schema.json", "name": "heavy"}
    (plugin / "plugin.json").write_text(json.dumps(manifest))
    (plugin / "skills/heavy").mkdir(parents=True)
    (plugin / "skills/heavy/SKILL.md").write_text("---\nname: heavy\ndescription: Large.\n---\n")
    # A build hashes a file again as it copies it, if it is under two seconds old.
    time.sleep(2)
    return project


def main() -> None:
    os.environ.update(DO_NOT_TRACK="1", AGNIX_TELEMETRY="0")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        projects = {count: scratch / str(count) for count in (30, 1000, 10_000)}
        for count, project in projects.items():
            generate(project, count, seed=count)
        os.sync()
        header("Work", "agentbake", "Baseline", "Its time", "Ratio", "Target")
        check("1,000 skills", projects[1000], "10x")
        check("30 skills", projects[30], "5x")
        watch("1,000 skills", projects[1000])
        build("1,000 skills", projects[1000])
        build("250 MB in 2,445 files", heavy(scratch / "heavy", 2443))
        build("250 MB in one file", heavy(scratch / "single", 1))
        scale(projects[1000], projects[10_000])
        conflicts(scratch)
        for given in map(Path, sys.argv[1:]):
            project = Path(shutil.copytree(given, scratch / "given" / given.name))
            check(given.name, project, "")
            build(given.name, project)


if __name__ == "__main__":
    main()
