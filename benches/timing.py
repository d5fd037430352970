"""Timing whole commands beside their baselines."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BINARY = os.environ.get(
    "AGENTBAKE_BIN", str(Path(__file__).parents[1] / "target/release/agentbake")
)


@dataclass(frozen=True)
class Command:
    """What to time, the exit statuses that it may give, and what to do before each run."""

    words: Sequence[str | Path]
    prepare: Callable[[], object] = lambda: None
    statuses: tuple[int, ...] = (0,)

    def seconds(self) -> float:
        self.prepare()
        start = time.perf_counter()
        run = subprocess.run(
            self.words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False
        )
        elapsed = time.perf_counter() - start
        if run.returncode not in self.statuses:
            raise SystemExit(f"{self.words} exited with {run.returncode}")
        return elapsed


def medians(runs: int, *commands: Command) -> list[float]:
    """The commands take turns, so that a busy moment falls on all alike. One round warms up."""
    rounds = [[command.seconds() for command in commands] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def remove(folder: Path) -> None:
    """Removes the last run's output, and lets the disk settle so that the next does not pay."""
    shutil.rmtree(folder, ignore_errors=True)
    os.sync()


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds * 1000:,.0f} ms"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
