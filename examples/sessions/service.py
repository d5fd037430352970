"""One agent for many sessions, each with plugins of its own. Run `uvicorn service:app`."""

import asyncio
import json
import logging
import os
import sqlite3
from contextlib import closing
from typing import Any

import baked
from baked.adk import toolset
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from google.adk import Agent, Runner
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types
from offline import OfflineModel
from pydantic import BaseModel, Field

DATABASE = os.environ.get("SESSIONS_DB", "sessions.db")


def query(statement: str, *values: str) -> Any:
    """Run one statement, and give the first value of its result."""
    with closing(sqlite3.connect(DATABASE)) as database, database:
        row = database.execute(statement, values).fetchone()
    return row[0] if row else None


def attached(context: ReadonlyContext) -> Any:
    """The state stays in a table of its own, out of the session that clients and prompts see."""
    return json.loads(query("SELECT state FROM attachments WHERE id = ?", context.session.id))


query("CREATE TABLE IF NOT EXISTS attachments (id TEXT PRIMARY KEY, metadata TEXT, state TEXT)")

runner = Runner(
    app_name="sessions",
    agent=Agent(
        name="assistant",
        model=os.environ.get("SESSIONS_MODEL") or OfflineModel(),
        tools=[toolset(attached=attached)],
    ),
    session_service=SqliteSessionService(DATABASE),
    auto_create_session=True,
)
app = FastAPI()


class NewSession(BaseModel):
    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,128}$")
    plugins: list[Any] = []


class Message(BaseModel):
    text: str


@app.exception_handler(baked.PluginError)
def refuse(request: Request, error: baked.PluginError) -> JSONResponse:
    if error.status >= 500:
        logging.getLogger(__name__).error("cannot attach: %s", error)
    message = error.message if error.status < 500 else "the service cannot attach plugins now"
    return JSONResponse({"error": error.code, "message": message}, error.status)


@app.exception_handler(RequestValidationError)
def reject(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer would echo the request, packages and all."""
    return JSONResponse({"detail": [[it["loc"], it["msg"]] for it in error.errors()]}, 422)


# `attach` blocks, and FastAPI runs a plain `def` in a thread.
@app.post("/sessions", status_code=201)
def create_session(session: NewSession) -> dict[str, Any]:
    attachment = baked.attach(session.plugins)
    row = (session.id, json.dumps(attachment.metadata), json.dumps(attachment.state))
    try:
        query("INSERT INTO attachments VALUES (?, ?, ?)", *row)
    except sqlite3.IntegrityError:
        raise HTTPException(409, "there is a session with this id") from None
    return read_session(session.id) | {"warnings": attachment.warnings}


@app.get("/sessions/{id}")
def read_session(id: str) -> dict[str, Any]:
    metadata = query("SELECT metadata FROM attachments WHERE id = ?", id)
    if metadata is None:
        raise HTTPException(404, "there is no such session")
    return {"id": id, "metadata": {"plugins": json.loads(metadata)}}


@app.post("/sessions/{id}/messages")
async def send_message(id: str, message: Message) -> dict[str, str]:
    await asyncio.to_thread(read_session, id)
    events = runner.run_async(
        user_id=id, session_id=id, new_message=types.UserContent(message.text)
    )
    parts = [part async for it in events if it.content for part in it.content.parts or []]
    return {"text": "".join(part.text or "" for part in parts if not part.thought)}
