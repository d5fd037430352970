"""A real MCP server for the tests: run as a script over stdio, or served on loopback.

It appends what happens to it to a journal, so that a test can count starts and calls.
"""

import asyncio
import base64
import json
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def make_server(label, note, extra=None):
    """`extra` maps further tools' names to their descriptions; each answers `label:name`."""
    server = MCPServer(label, log_level="ERROR")
    counted = []

    @server.tool()
    def echo(text: str) -> str:
        """Repeat the text."""
        return text

    @server.tool()
    def count() -> int:
        """Count this process's calls."""
        counted.append(1)
        return len(counted)

    @server.tool()
    def delete(item: str) -> str:
        """Delete an item."""
        note(f"delete {item}")
        return f"deleted {item}"

    @server.tool()
    async def wait(seconds: float) -> str:
        """Take some time."""
        note("wait")
        try:
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            note("cancelled")
            raise
        return "waited"

    @server.tool()
    def crash() -> str:
        """End the process without answering."""
        note("crash")
        os._exit(1)

    @server.tool()
    def fail() -> str:
        """Report an error."""
        raise ToolError("no such table")

    @server.tool(structured_output=False)
    def process() -> str:
        """Describe this process."""
        facts = {"pid": os.getpid(), "cwd": os.getcwd(), "argv": sys.argv, "env": dict(os.environ)}
        return json.dumps(facts)

    @server.tool()
    def header(name: str, ctx: Context) -> str:
        """Give one header of this request."""
        return ctx.request_context.request.headers.get(name, "none")

    @server.tool()
    def session(ctx: Context) -> str:
        """Name the process or the session that this call came in."""
        request = ctx.request_context.request
        if request is None:
            return str(os.getpid())
        return request.headers.get("mcp-session-id") or request.query_params["session_id"]

    @server.tool()
    def options(config: str, run_manager: str, runtime: str) -> str:
        """Take arguments whose names LangChain uses too."""
        return f"{config} {run_manager} {runtime}"

    @server.tool(structured_output=False)
    def big(size: int) -> str:
        """Give a long text."""
        return "x" * size

    @server.tool()
    def picture() -> Image:
        """Give an image."""
        return Image(data=PNG, format="png")

    def add(name, description):
        def answer() -> str:
            note(f"call {name}")
            return f"{label}:{name}"

        server.add_tool(answer, name=name, description=description)

    for name, description in (extra or {}).items():
        add(name, description)
    return server


if __name__ == "__main__":
    label, folder = sys.argv[1], Path(sys.argv[2])

    def note(event):
        with (folder / f"{label}.journal").open("a") as journal:
            journal.write(f"{event}\n")

    note(f"start {os.getpid()}")
    tools = folder / f"{label}.tools.json"
    make_server(label, note, json.loads(tools.read_text()) if tools.exists() else None).run()
