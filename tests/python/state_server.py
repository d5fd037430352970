"""An MCP server that remembers things and can misbehave. It needs no SDK, so it starts at once.

Run as `state_server.py LABEL FOLDER` it speaks stdio, keeps a journal in FOLDER, and obeys
`LABEL.json` there. `stateful.py` serves the same tools over HTTP.
"""

import fcntl
import json
import os
import sys
import threading
import time
from pathlib import Path

NAMES = [
    "put",
    "get",
    "who",
    "act",
    "wipe",
    "slow",
    "big",
    "crash",
    "save",
    "load",
    "grow",
    "flood",
]


def tool(name, properties=None, **more):
    schema = {"type": "object", "properties": properties or {}}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema, **more}


def message(**members):
    return {"jsonrpc": "2.0", **members}


CHANGED = message(method="notifications/tools/list_changed")


class Session:
    def __init__(self, note, tools=None):
        self.note = note
        self.tools = tools or [tool(name) for name in NAMES]
        self.value = "nothing"

    def answer(self, request, who=""):
        method, params = request.get("method"), request.get("params") or {}
        if "id" not in request:
            return None
        if method == "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "state", "version": "1"},
            }
        elif method == "tools/list":
            result = {"tools": self.tools}
        elif method == "tools/call":
            text = self.call(params["name"], params.get("arguments") or {}, who)
            result = {"content": [{"type": "text", "text": text}]}
        else:
            return message(id=request["id"], error={"code": -32601, "message": "no such method"})
        # As JavaScript servers do, the id comes last.
        return {"result": result, **message(id=request["id"])}

    def call(self, name, arguments, who):
        match name:
            case "put":
                self.value = arguments["value"]
                return "stored"
            case "get":
                return self.value
            case "who":
                return who or str(os.getpid())
            case "slow":
                self.note("slow")
                time.sleep(arguments["seconds"])
                return "done"
            case "big":
                return "x" * arguments["size"]
            case "crash":
                os._exit(1)
            case "grow":
                self.tools = [*self.tools, tool(arguments["name"])]
                return "grown"
        self.note(f"{name} {arguments.get('id', '')}")
        return "ran"


class Process(Session):
    """Reads its data once, and writes all of it at each change, as simple servers do."""

    def __init__(self, note, tools):
        super().__init__(note, tools)
        self.file = Path(os.environ["PLUGIN_DATA"], "items.json")
        self.items = json.loads(self.file.read_text()) if self.file.exists() else []

    def call(self, name, arguments, who):
        if name == "save":
            self.items.append(arguments["item"])
            self.file.write_text(json.dumps(self.items))
            return "saved"
        if name == "load":
            return json.dumps(self.items)
        if name == "flood":
            threading.Thread(target=flood, args=[arguments["line"]], daemon=True).start()
            return "flooding"
        return super().call(name, arguments, who)


output = threading.Lock()


def send(text):
    with output:
        sys.stdout.write(text)
        sys.stdout.flush()


def flood(line):
    while True:
        send(f"{line}\n" * 200)
        note("flooded")
        time.sleep(0)


def main():
    file = folder / f"{label}.json"
    settings = json.loads(file.read_text()) if file.exists() else {}
    held = (folder / f"{label}.lock").open("w")
    if settings.get("exclusive"):
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return
    process = Process(note, settings.get("tools"))
    for line in sys.stdin:
        request = json.loads(line)
        if reply := process.answer(request):
            send(json.dumps(reply) + "\n")
        if request.get("method") == "tools/list":
            note("list")
        restless = settings.get("restless") and request.get("method") == "tools/list"
        if restless or request.get("params", {}).get("name") == "grow":
            send(json.dumps(CHANGED) + "\n")
    if settings.get("saves-at-exit"):
        process.file.write_text(json.dumps(process.items))


if __name__ == "__main__":
    label, folder = sys.argv[1], Path(sys.argv[2])

    def note(event):
        with (folder / f"{label}.journal").open("a") as journal:
            journal.write(f"{event}\n")

    note(f"start {os.getpid()}")
    main()
