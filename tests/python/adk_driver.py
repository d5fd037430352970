"""A real ADK agent with a scripted model."""

import asyncio
import json

from google.adk.agents import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types
from projects import module
from scripts import SCRIPTS, Driver, Pending, Request, Result

CONFIRMATION = "adk_request_confirmation"


class ScriptedLlm(BaseLlm):
    model: str = "scripted"

    async def generate_content_async(self, llm_request, stream=False):
        parts = [part for content in llm_request.contents for part in content.parts]
        start = max(i for i, part in enumerate(parts) if part.text in SCRIPTS)
        config = llm_request.config
        declared = [it for tool in config.tools or [] for it in tool.function_declarations]
        system = config.system_instruction or ""
        request = Request(
            system,
            {it.name: it.description for it in declared},
            len(
                (
                    system + "".join(it.model_dump_json(exclude_none=True) for it in declared)
                ).encode()
            ),
            [_result(part.function_response) for part in parts[start:] if part.function_response],
        )
        calls = [
            types.Part(function_call=types.FunctionCall(id=id, name=call.name, args=call.args))
            for id, call in SCRIPTS[parts[start].text].answer(request)
        ]
        yield LlmResponse(
            content=types.Content(role="model", parts=calls or [types.Part(text="done")])
        )


def _result(response):
    body = response.response
    if "content" in body:
        text = "".join(block.get("text", "") for block in body["content"])
    else:
        text = body.get("error") or body.get("result") or json.dumps(body)
    files = [(it.inline_data.mime_type, it.inline_data.data) for it in response.parts or []]
    return Result(response.name, text, bool(body.get("error") or body.get("isError")), files, body)


class AdkDriver(Driver):
    """Takes artifacts and the options of `toolset`, or a ready `root` agent.

    `memory` is another driver, whose conversations this one goes on with.
    """

    def __init__(self, *packages, root=None, sync=False, memory=None, **options):
        tools = [module(package, "adk").toolset(**options) for package in packages]
        self.sync = sync
        self.runner = Runner(
            app_name="test",
            agent=root
            or Agent(name="agent", model=ScriptedLlm(), instruction="Help.", tools=tools),
            session_service=memory.runner.session_service if memory else InMemorySessionService(),
            auto_create_session=True,
        )

    @staticmethod
    def user_of(context):
        return context.user_id

    def _send(self, script, answers):
        if self.sync:
            self._note(script, list(self.runner.run(**self._arguments(script, answers))))
        else:
            asyncio.run(self._asend(script, answers))

    async def _asend(self, script, answers):
        events = self.runner.run_async(**self._arguments(script, answers))
        self._note(script, [event async for event in events])

    def _arguments(self, script, answers):
        parts = [
            types.Part(
                function_response=types.FunctionResponse(
                    id=id, name=CONFIRMATION, response={"confirmed": answer}
                )
            )
            for id, answer in (answers or {}).items()
        ]
        message = types.Content(role="user", parts=parts or [types.Part(text=script.key)])
        return {"user_id": script.user, "session_id": script.session, "new_message": message}

    def _note(self, script, events):
        script.pending = [
            Pending(
                call.id,
                call.args["originalFunctionCall"]["name"],
                call.args["originalFunctionCall"].get("args", {}),
                call.args["toolConfirmation"]["hint"],
            )
            for event in events
            for call in event.get_function_calls()
            if call.name == CONFIRMATION
        ]
