"""Installing and attaching packages, beside `cp -r` and unzipping; and what a refusal costs."""

import argparse
import base64
import functools
import importlib
import io
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from timing import BINARY, Command, header, medians, milliseconds, remove, row

SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"
MANIFEST = json.dumps({"$schema": f"{SCHEMAS}/plugin.schema.json", "name": "kit"}).encode()
MIB = 1 << 20
SENTENCE = "the agent reads each order and then checks stock before it answers"

Files = Iterable[tuple[str, bytes]]


def skill(name: str, body: bytes = b"") -> tuple[str, bytes]:
    front = f"---\nname: {name}\ndescription: Does {name}.\n---\n"
    return f"skills/{name}/SKILL.md", front.encode() + body


def prose(size: int) -> bytes:
    words = SENTENCE.split()
    lines = (" ".join(random.choices(words, k=12)) + ".\n" for _ in range(200))
    page = "".join(lines).encode()
    return (page * (size // len(page) + 1))[:size]


def large_package(texts: int, text_bytes: int, binaries: int) -> Files:
    """250 MB in all: 100 skills, with `texts` references and `binaries` assets."""
    yield "plugin.json", MANIFEST
    yield from (skill(f"s{n}", prose(4000)) for n in range(100))
    for n in range(texts):
        yield f"skills/s{n % 100}/references/{n}.md", prose(text_bytes)
    for n in range(binaries):
        size = (250_000_000 - texts * text_bytes) // binaries
        yield f"skills/s{n % 100}/assets/{n}.bin", random.randbytes(size)


def write(folder: Path, files: Files) -> None:
    for path, content in files:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def zipped(files: Files) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for path, content in [("plugin.json", MANIFEST), *files]:
            out.writestr(path, content)
    return archive.getvalue()


def inline(data: bytes) -> dict[str, Any]:
    text = base64.b64encode(data).decode()
    source = {"type": "base64", "media_type": "application/zip", "data": text}
    return {"type": "inline", "name": "kit", "source": source}


def installs(root: Path, runs: int) -> None:
    header("Install 250 MB", "agentbake", "`cp -r`", "Ratio (target 1.5)")
    source, project, copy = root / "source", root / "project", root / "copy"

    def empty_project() -> None:
        remove(project)
        project.mkdir()

    for title, shape in {
        "2,445 files, a fifth of the bytes text": (2000, 25_000, 344),
        "2,445 files, all text": (2344, 106_500, 0),
        "111 files, nearly all binary": (0, 0, 10),
    }.items():
        remove(source)
        write(source, large_package(*shape))
        ours, theirs = medians(
            runs,
            Command([BINARY, "plugins", "install", source, "--project", project], empty_project),
            Command(["cp", "-r", source, copy], lambda: remove(copy)),
        )
        row(title, milliseconds(ours), milliseconds(theirs), f"{ours / theirs:.2f}")


def median(runs: int, work: Callable[[], object]) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(seconds() for _ in range(runs))


def host(root: Path, skills: int) -> Path:
    """A built project, whose artifact is the package `baked_<skills>`."""
    project = root / f"host{skills}"
    write(project, (skill(f"own{n}") for n in range(skills)))
    artifact = project / f"baked_{skills}"
    subprocess.run([BINARY, "build", project, "--out", artifact], check=True, capture_output=True)
    return artifact


def attachments(root: Path, runs: int) -> None:
    header("Attach 6 files", "`baked.attach` (target 30 ms)", "`zipfile`, unchecked", "Ratio")
    server = {"type": "streamable-http", "url": "https://example.com/mcp"}
    servers = {"$schema": f"{SCHEMAS}/mcp.schema.json", "mcpServers": {"docs": server}}
    references = [(f"skills/{name}/references/notes.md", prose(8000)) for name in "ab"]
    skills = [skill(name, prose(4000)) for name in "ab"]
    data = zipped([("mcp.json", json.dumps(servers).encode()), *skills, *references])
    os.environ["AGENTBAKE_BIN"] = BINARY

    def unzip() -> None:
        zipfile.ZipFile(io.BytesIO(data)).extractall(tempfile.mkdtemp(dir=root))

    for count in (30, 1000):
        artifact = host(root, count)
        sys.path.append(str(artifact.parent))
        attach = importlib.import_module(artifact.name).attach
        ours = median(runs, functools.partial(attach, [inline(data)]))
        theirs = median(runs, unzip)
        title = f"to an agent with {count:,} skills"
        row(title, milliseconds(ours), milliseconds(theirs), f"{ours / theirs:.1f}")


def refusals(root: Path) -> None:
    header("Refusal", "Time (limit 1 s)", "Peak memory (limit 64 MB)")
    project, work, file = root / "refusing", root / "work", root / "input"
    project.mkdir()
    install: list[str | Path] = ["plugins", "install", "--project", project]
    attach: list[str | Path] = ["attach", "--baked", host(root, 1), "--work", work]

    def request(files: Files) -> bytes:
        return b'{"format": 1, "count": 1}\n' + json.dumps(inline(zipped(files))).encode()

    def upload(size: int) -> bytes:
        return json.dumps({"files": [{"path": "a", "content": "x" * size}]}).encode()

    def empty(count: int) -> Files:
        return ((f"f{n}", b"") for n in range(count))

    def zeros(count: int, size: int) -> Files:
        content = bytes(size)
        return ((f"f{n}", content) for n in range(count))

    cases: list[tuple[str, list[str | Path], Callable[[], bytes]]] = [
        ("ZIP of 100,001 files", [*install, file], lambda: zipped(empty(100_000))),
        ("ZIP that expands to 2 GiB", [*install, file], lambda: zipped(zeros(32, 64 * MIB))),
        ("`--files` of 16 MiB and a byte", [*install, "--files", file], lambda: upload(16 * MIB + 1)),
        ("`--files` of 100 MiB", [*install, "--files", file], lambda: upload(100 * MIB)),
        ("Attached ZIP of 60,000 files", attach, lambda: request(empty(60_000))),
        ("Attached ZIP that expands to 1 GiB", attach, lambda: request(zeros(255, 4 * MIB))),
        ("Attached ZIP of 50 MiB", attach, lambda: request([("a", random.randbytes(50 * MIB))])),
    ]  # fmt: skip
    # A child starts with its parent's peak, so a fresh interpreter does the measuring.
    measure = (
        "import resource, subprocess, sys, time\n"
        "start = time.perf_counter()\n"
        "status = subprocess.run(sys.argv[1:], capture_output=True).returncode\n"
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss\n"
        "print(status, time.perf_counter() - start, peak)"
    )
    for title, words, make in cases:
        file.write_bytes(make())
        remove(work)
        with file.open("rb") as stdin:
            output = subprocess.check_output(
                [sys.executable, "-S", "-c", measure, BINARY, *words], stdin=stdin
            )
        status, seconds, kibibytes = map(float, output.split())
        if status != 1:
            raise SystemExit(f"{title} was not refused")
        row(title, milliseconds(seconds), f"{kibibytes * 1024 / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", choices=["install", "attach", "refuse"])
    arguments = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only in (None, "install"):
            installs(Path(folder), arguments.runs)
        if arguments.only in (None, "attach"):
            attachments(Path(folder), arguments.runs * 10)
        if arguments.only in (None, "refuse"):
            refusals(Path(folder))


if __name__ == "__main__":
    main()
