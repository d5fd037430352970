"""Runs a skill's script: no shell, a minimal environment, and bounded time and output."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 60.0
OUTPUT_BYTES = 32 * 1024
"""How much is kept of each of stdout and stderr."""

_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "TZ")
_INTERPRETERS = {".sh": "bash", ".js": "node", ".mjs": "node", ".cjs": "node"}


def run_script(script: Path, arguments: Sequence[str], folder: Path) -> dict[str, Any]:
    """Run `script` in `folder`, and return its `exit_code`, `stdout` and `stderr`.

    A script that runs out of time has an `error` in place of the exit code. Nothing in its
    process group outlives the call. Raises `OSError` or `ValueError` if it cannot start.
    """
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [*_interpreter(script), script, *(argument.encode() for argument in arguments)],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            return _collect(process)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _interpreter(script: Path) -> list[str]:
    if script.suffix == ".py":
        return [sys.executable]
    # Archives and wheels drop the run bit, so the `#!` line is read here, not by the kernel.
    with script.open("rb") as file:
        line = file.readline(256)
    if line.startswith(b"#!"):
        return os.fsdecode(line[2:]).strip().split(maxsplit=1)
    return [_INTERPRETERS[script.suffix]] if script.suffix in _INTERPRETERS else []


def _collect(process: subprocess.Popen[bytes]) -> dict[str, Any]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    output = {"stdout": bytearray(), "stderr": bytearray()}
    with selectors.DefaultSelector() as pipes:
        for name, kept in output.items():
            pipes.register(getattr(process, name), selectors.EVENT_READ, kept)
        while time.monotonic() < deadline:
            # A child left in the background holds the pipes open, so their end is not awaited.
            exited = process.poll() is not None
            ready = pipes.select(0 if exited else 0.02)
            for key, _ in ready:
                chunk = os.read(key.fd, 65536)
                key.data.extend(chunk[: OUTPUT_BYTES + 1 - len(key.data)])
                if not chunk:
                    pipes.unregister(key.fileobj)
            if exited and not ready:
                break
    result: dict[str, Any] = {
        name: kept[:OUTPUT_BYTES].decode(errors="replace")
        + (f"\n[cut at {OUTPUT_BYTES} bytes]" if len(kept) > OUTPUT_BYTES else "")
        for name, kept in output.items()
    }
    if process.returncode is None:
        return {"error": f"stopped at the limit of {TIMEOUT_SECONDS:g} seconds", **result}
    return {"exit_code": process.returncode, **result}
