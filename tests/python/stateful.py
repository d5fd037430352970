"""`state_server.py` as a project declares it: as a process, or on loopback with sessions."""

import asyncio
import json
import sys
import uuid

from loopback import WebServer
from projects import HERE
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from state_server import Session, message

LOST = "has started a new session"


def local(project, label, behaviour=None, **settings):
    """Declare the own server `label`."""
    behave(project, label, behaviour or {})
    arguments = ["-S", "-I", str(HERE / "state_server.py"), label, str(project.journals)]
    project.server(label, {"command": sys.executable, "args": arguments}, **settings)


def behave(project, label, behaviour):
    """How the server is from its next start."""
    (project.journals / f"{label}.json").write_text(json.dumps(behaviour))


class StateServer(WebServer):
    """`before(body, who)` may answer in the server's place, and `after` once it has done the work.

    Either may be async. `tools_of(who)` gives a user's own list.
    """

    def __init__(self, events=False):
        super().__init__(lambda: self._app, lifespan="off")
        self.events = events
        self.sessions = {}
        self.journal = []
        self.senders = {}
        """Every credential that each session has seen."""
        self.before = self.after = lambda body, who: None
        self.tools_of = lambda who: None

    def config(self, **more):
        return {"url": f"{self.origin}/mcp", **more}

    async def _app(self, scope, receive, send):
        response = await self._answer(Request(scope, receive))
        await response(scope, receive, send)

    async def _answer(self, request):
        who = request.headers.get("authorization", "nobody")
        id = request.headers.get("mcp-session-id")
        if id and id not in self.sessions:
            return Response(status_code=404)
        self.senders.setdefault(id, set()).add(who)
        if request.method == "DELETE":
            del self.sessions[id]
            return Response()
        if request.method == "GET":
            return StreamingResponse(_silence(), media_type="text/event-stream")
        body = await request.json()
        if response := await _result(self.before(body, who)):
            return response
        if body.get("method") == "initialize":
            id = uuid.uuid4().hex
            self.sessions[id] = Session(self.journal.append, self.tools_of(who))
        elif not id:
            return Response(status_code=400)
        session = self.sessions[id]
        if called(body) == "slow":
            reply = await asyncio.to_thread(session.answer, body, who)
        else:
            reply = session.answer(body, who)
        if response := await _result(self.after(body, who)):
            return response
        if reply is None:
            return Response(status_code=202)
        headers = {"mcp-session-id": id}
        if self.events:
            return Response(f"data: {json.dumps(reply)}\n\n", 200, headers, "text/event-stream")
        return JSONResponse(reply, headers=headers)


def called(body):
    """The tool that a request calls, if it calls one."""
    return body.get("method") == "tools/call" and body["params"]["name"]


def error(body, status, text, **headers):
    reply = message(id=body["id"], error={"code": -32000, "message": text})
    return JSONResponse(reply, status, headers)


async def _result(value):
    return await value if asyncio.iscoroutine(value) else value


async def _silence():
    yield ": open\n\n"
    await asyncio.Event().wait()
