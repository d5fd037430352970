"""An MCP server over stdio that lists the tools in a JSON file, two to a page.

`$NAME` in the file stands for the variable's value, and `$CWD` for the working folder.
A call is answered with its own `reply` argument.
"""

import json
import os
import sys
from pathlib import Path
from string import Template

tools = json.loads(
    Template(Path(sys.argv[1]).read_text()).safe_substitute(os.environ, CWD=os.getcwd())
)
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        info = {"name": "listing", "version": "1"}
        greeting = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        reply = {"result": greeting | {"serverInfo": info}}
    elif request["method"] == "tools/list":
        start = int(request.get("params", {}).get("cursor", 0))
        more = {"nextCursor": str(start + 2)} if tools[start + 2 :] else {}
        reply = {"result": {"tools": tools[start : start + 2], **more}}
    elif request["method"] == "tools/call":
        reply = json.loads(request["params"]["arguments"]["reply"])
    else:
        reply = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
