"""What the loader costs, beside the same agent wired by hand. Prints a Markdown table.

    python benches/loader.py [--samples N] [--only skills|servers|calls|conversations]

Needs the test environment, and the binary in $AGENTBAKE_BIN (default target/release/agentbake).

Each sample is a fresh process, and the table holds medians. Imports are not timed. The frameworks
put many of theirs off until the first run, so an agent with no tools runs before the clock starts,
on both sides alike. For the steady cost of a call, both agents take turns in one process.
"""

import argparse
import asyncio
import dataclasses
import gc
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from time import perf_counter
from types import ModuleType

import psutil
from project import generate
from wiring import Turn, commands

FRAMEWORKS = {"adk": "ADK", "langgraph": "LangGraph"}
BINARY = os.environ.get("AGENTBAKE_BIN", Path(__file__).parents[1] / "target/release/agentbake")
CALLS = 200
CONVERSATIONS = 50

Sample = dict[str, float]
Row = tuple[str, float, float, str, str]
"""What was measured, our figure, the baseline's, their unit, and the target for their ratio."""


def echo() -> Turn:
    return Turn("server0_echo0", {"text": "ab", "repeat": 2})


async def start(framework: ModuleType, wiring: str, project: Path) -> Sample:
    """Wire an agent and run its first turn, in which the model calls one tool."""
    await framework.agent([])(Turn())
    gc.collect()
    bare, began = Turn(), perf_counter()
    await framework.agent([])(bare)
    floor = bare.model_called - began

    has_servers = (project / "mcp").exists()
    # deepagents has no list_skills: its whole catalogue is in the prompt.
    has_list = wiring == "baked" or framework.__name__.endswith("adk")
    turn = echo() if has_servers else Turn("list_skills" if has_list else None)
    async with AsyncExitStack() as stack:
        gc.collect()
        began = perf_counter()
        await framework.agent(await getattr(framework, wiring)(project, stack))(turn)
    # A wiring that failed would look fast.
    if ("abab" if has_servers else "Use when asked") not in turn.prompt + turn.result:
        raise RuntimeError(f"{wiring} did not work: {turn.result}")
    return {
        "model": turn.model_called - began,
        "added": turn.model_called - began - floor,
        "tool": turn.tool_returned - began,
        "prompt": len(turn.prompt.encode()),
        "page": len(turn.result.encode()),
    }


async def calls(framework: ModuleType, project: Path) -> Sample:
    """Alternate turns between two connected agents, so that noise falls on both."""
    times: dict[str, list[float]] = {}
    async with AsyncExitStack() as stack:
        agents = {
            wiring: framework.agent(await getattr(framework, wiring)(project, stack))
            for wiring in ("baked", "servers_by_hand")
        }
        for _ in range(CALLS):
            for wiring, run in agents.items():
                turn, began = echo(), perf_counter()
                await run(turn)
                times.setdefault(f"{wiring} turn", []).append(perf_counter() - began)
                times.setdefault(f"{wiring} call", []).append(turn.tool_returned - turn.tool_called)
                if "abab" not in turn.result:
                    raise RuntimeError(f"{wiring} did not work: {turn.result}")
    return {key: median(values) for key, values in times.items()}


async def conversations(framework: ModuleType, project: Path) -> Sample:
    """Open one conversation after another on a local server, and leave them all live."""
    us = psutil.Process()
    async with AsyncExitStack() as stack:
        run = framework.agent(await framework.baked(project, stack))
        await run(echo())
        await asyncio.sleep(2)
        start = median([await server_start(project) for _ in range(3)])
        before, times = us.memory_full_info().uss, []
        for number in range(CONVERSATIONS - 1):
            turn = dataclasses.replace(echo(), conversation=str(number))
            began = perf_counter()
            await run(turn)
            times.append(turn.tool_returned - began)
            if "abab" not in turn.result:
                raise RuntimeError(f"the call did not work: {turn.result}")
            await asyncio.sleep(1.5 * start)
        return {
            "first": median(times),
            "start": start,
            "agent": us.memory_full_info().uss - before,
            "servers": sum(it.memory_full_info().pss for it in us.children()),
        }


async def server_start(project: Path) -> float:
    """Until the SDK's own client has the server's tools."""
    from mcp import Client, StdioServerParameters

    ((command, *args),) = commands(project).values()
    began = perf_counter()
    async with Client(StdioServerParameters(command=command, args=args)) as client:
        await client.list_tools()
        return perf_counter() - began


def sample(name: str, wiring: str, project: Path) -> Sample:
    sys.path.append(str(project))
    framework = importlib.import_module(f"wiring.{name}")
    importlib.import_module(f"baked.{name}")
    if wiring == "conversations":
        return asyncio.run(conversations(framework, project))
    if wiring == "both":
        return asyncio.run(calls(framework, project))
    return asyncio.run(start(framework, wiring, project))


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def medians(name: str, project: Path, samples: int, *wirings: str) -> list[Sample]:
    taken: dict[str, list[Sample]] = {wiring: [] for wiring in wirings}
    for _ in range(samples):
        for wiring in wirings:
            output = run(sys.executable, __file__, "--sample", name, wiring, project)
            taken[wiring].append(json.loads(output))
    return [{key: median(s[key] for s in each) for key in each[0]} for each in taken.values()]


def skill_rows(name: str, project: Path, samples: int) -> Iterator[Row]:
    ours, theirs = medians(name, project, samples, "baked", "skills_by_hand")
    yield "1,000 skills: added before the model call", ours["added"], theirs["added"], "ms", "0.1"
    yield "1,000 skills: system prompt", ours["prompt"], theirs["prompt"], "KB", ""
    yield "1,000 skills: `list_skills` page", ours["page"], theirs["page"], "KB", ""


def server_rows(name: str, project: Path, samples: int) -> Iterator[Row]:
    ours, theirs = medians(name, project, samples, "baked", "servers_by_hand")
    yield "10 pinned servers: first model call", ours["model"], theirs["model"], "ms", "0.05"
    yield "10 pinned servers: first tool result", ours["tool"], theirs["tool"], "ms", ""


def call_rows(name: str, project: Path, samples: int) -> Iterator[Row]:
    (both,) = medians(name, project, samples, "both")
    yield "A tool call", both["baked call"], both["servers_by_hand call"], "ms", "1.05"
    yield "A turn with one tool call", both["baked turn"], both["servers_by_hand turn"], "ms", ""


def conversation_rows(name: str, project: Path, samples: int) -> Iterator[Row]:
    (ours,) = medians(name, project, 1, "conversations")
    title = "A new conversation's first result, against the server's start"
    yield title, ours["first"], ours["start"], "ms", "0.1"
    yield f"{CONVERSATIONS} live conversations: added to the agent", ours["agent"], 0, "MB", ""
    yield f"{CONVERSATIONS} live conversations: their servers", ours["servers"], 0, "MB", ""


def show(value: float, unit: str) -> str:
    return f"{value * {'ms': 1000, 'KB': 1e-3, 'MB': 1e-6}[unit]:,.2f} {unit}" if value else "none"


def main() -> None:
    groups = {
        "skills": (skill_rows, 1000, 0),
        "servers": (server_rows, 0, 10),
        "calls": (call_rows, 0, 1),
        "conversations": (conversation_rows, 0, 1),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--only", choices=groups)
    parser.add_argument("--sample", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.sample:
        name, wiring, project = options.sample
        print(json.dumps(sample(name, wiring, Path(project))))
        return

    print("| Measure | Framework | agentbake | By hand | Ratio | Target |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AGENTBAKE_PLUGIN_DATA_DIR"] = f"{folder}/data"
        for group in [options.only] if options.only else groups:
            rows, skills, servers = groups[group]
            project = generate(Path(folder, group), skills, servers=servers)
            if group == "servers":
                run(BINARY, "pin", project, "--python", sys.executable)
            run(BINARY, "build", project)
            for name, title in FRAMEWORKS.items():
                for measure, ours, theirs, unit, target in rows(name, project, options.samples):
                    ratio = f"{ours / theirs:.3f}" if theirs else ""
                    cells = [measure, title, show(ours, unit), show(theirs, unit), ratio]
                    print("|", " | ".join([*cells, target and f"≤ {target}"]), "|", flush=True)


if __name__ == "__main__":
    main()
