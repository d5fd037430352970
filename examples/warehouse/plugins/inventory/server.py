"""An MCP server over SQLite, on stdio.

Nothing installs a plugin's dependencies, so this one has none, and runs on any `python3`.
"""

import json
import sqlite3
import sys
from pathlib import Path
from typing import Any

QUERY = {
    "name": "query",
    "description": "Run one SELECT statement on the stock database. Returns up to 200 rows.",
    "inputSchema": {
        "type": "object",
        "properties": {"sql": {"type": "string"}},
        "required": ["sql"],
    },
    "annotations": {"readOnlyHint": True},
}
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}


def open_database(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.executescript(Path(__file__).with_name("stock.sql").read_text("utf-8"))
    database.row_factory = sqlite3.Row
    database.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY
    )
    return database


def query(database: sqlite3.Connection, sql: str) -> dict[str, Any]:
    try:
        rows = [dict(row) for row in database.execute(sql).fetchmany(200)]
    except sqlite3.Error as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return {"content": [{"type": "text", "text": json.dumps(rows, default=repr)}]}


def reply(database: sqlite3.Connection, method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        return {
            "result": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "inventory", "version": "1.0.0"},
            }
        }
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [QUERY]}}
    if method == "tools/call" and params.get("name") == "query":
        return {"result": query(database, str(params.get("arguments", {}).get("sql", "")))}
    return {"error": {"code": -32601, "message": f"{method} is not supported"}}


if __name__ == "__main__":
    stock = open_database(sys.argv[1])
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request:
            answer = reply(stock, request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
