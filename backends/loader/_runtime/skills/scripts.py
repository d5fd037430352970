"""Runs a skill's script: no shell, a minimal environment, and bounded time and output."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from ..platform import LEADER, Group, check_arguments, find_program, inherited, interpreter_of
from .skill import Skill

_DRAIN_SECONDS = 2.0
_INTERPRETERS = {".sh": "bash", ".js": "node", ".mjs": "node", ".cjs": "node"}


def run_script(skill: Skill, path: str, arguments: Sequence[str]) -> dict[str, Any]:
    """Run a baked file in its skill's folder, and return its `exit_code`, `stdout` and `stderr`.

    A script that runs out of time has an `error` in place of the exit code. Nothing in its
    process group outlives the call. Raises `OSError` or `ValueError` if it cannot start.
    """
    artifact = skill.artifact
    script, folder = artifact.path(path), artifact.path(skill.folder)
    seconds, limit = artifact.limits["script_seconds"], artifact.limits["script_output_bytes"]
    environment = inherited(artifact.manifest["host_variables"]["scripts"])
    environment |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}
    command, *leading = [*_interpreter(script), str(script)]
    program = find_program(command, folder, environment)
    if not program:
        raise ValueError(f"`{Path(command).name}` is missing or not executable")
    check_arguments(program, [*leading, *arguments])
    process = subprocess.Popen(
        [program, *leading, *(argument.encode() for argument in arguments)],
        bufsize=0,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **LEADER,
    )
    group = Group(process.pid)
    result: dict[str, Any] = {"error": f"stopped at the limit of {seconds:g} seconds"}
    try:
        outputs = {name: _Output(getattr(process, name), limit) for name in ("stdout", "stderr")}
        group.tie()
        with contextlib.suppress(subprocess.TimeoutExpired):
            result = {"exit_code": process.wait(seconds)}
    finally:
        group.kill()
        process.wait()
    return result | {name: output.text() for name, output in outputs.items()}


def _interpreter(script: Path) -> list[str]:
    if script.suffix == ".py":
        return [sys.executable]
    # Archives and wheels drop the run bit, so the `#!` line is read here, not by the kernel.
    with script.open("rb") as file:
        line = file.readline(256)
    if line.startswith(b"#!"):
        return interpreter_of(os.fsdecode(line[2:]).strip())
    return [_INTERPRETERS[script.suffix]] if script.suffix in _INTERPRETERS else []


class _Output(threading.Thread):
    """Empties a pipe, and keeps the start of what came. Not every system can `select` on one."""

    def __init__(self, pipe: IO[bytes], limit: int) -> None:
        super().__init__(daemon=True)
        self._pipe = pipe
        self._kept = b""
        self._limit = limit
        self.start()

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(65536):
                self._kept += chunk[: self._limit + 1 - len(self._kept)]

    def text(self) -> str:
        # A child that has left the group may hold the pipe open.
        self.join(_DRAIN_SECONDS)
        cut = f"\n[cut at {self._limit} bytes]" if len(self._kept) > self._limit else ""
        return self._kept[: self._limit].decode(errors="replace") + cut
