"""Pausing a call for approval in ADK, and reading the answer."""

from collections.abc import Iterator
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from .. import Json
from ..loop import in_thread
from ..model.approval import ANSWERED, CHANGED, REJECTED, Question, objection, prompt
from ..model.offer import Tool
from ..source import Source
from .run import caller_of

_CONFIRMATION = "adk_request_confirmation"


async def withhold(
    tool: Tool, args: Json, context: ToolContext, source: Source[Any]
) -> Json | None:
    """What to answer in place of running the call, or `None` when it may run."""
    answer = context.tool_confirmation
    if not (answer or tool.needs_approval):
        return None
    now = Question.of(tool, args, (await caller_of(context, source)).conversation)
    if not answer:
        payload = now.stored() | {"toolset": source.name}
        context.request_confirmation(hint=prompt(tool), payload=payload)
        # Otherwise the model would read the pause as a result, and call the tool again.
        context.actions.skip_summarization = True
        return {"error": "This call has not run: it needs a person's approval."}
    ids = _answered(context)
    payloads = (
        payload
        for id, call, payload in _questions(context)
        if id in ids and call.get("id") == context.function_call_id
    )
    asked = Question.stored_in(next(payloads, None))
    if reason := objection(tool, asked, now, approved=answer.confirmed):
        return {"error": reason}
    is_first = asked is not None and await in_thread(asked.settle, tool)
    return None if is_first else {"error": ANSWERED}


def departed(
    context: ReadonlyContext, present: list[BaseTool], source: Source[Any]
) -> list[BaseTool]:
    """Stand-ins for the tools that have gone since a person was asked about them.

    Without one, ADK would raise at the answer.
    """
    if not (ids := _answered(context)):
        return []
    names = {
        str(call.get("name"))
        for id, call, payload in _questions(context)
        if id in ids and isinstance(payload, dict) and payload.get("toolset") == source.name
    }
    return [_Departed(name=it, description="") for it in names - {it.name for it in present}]


class _Departed(BaseTool):
    """Has no declaration, so the model never sees it."""

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        answer = tool_context.tool_confirmation
        return {"error": CHANGED if answer and answer.confirmed else REJECTED}


def _questions(context: ReadonlyContext) -> Iterator[tuple[str | None, Json, Any]]:
    """Each request for a confirmation, newest first: its id, its call and its payload.

    They come from what the agent wrote, since a client may put anything in its answer.
    """
    for event in reversed(context.session.events):
        for call in event.get_function_calls() if event.author != "user" else ():
            match call.name == _CONFIRMATION and call.args:
                case {"originalFunctionCall": dict(wanted), "toolConfirmation": dict(details)}:
                    yield call.id, wanted, details.get("payload")


def _answered(context: ReadonlyContext) -> set[str | None]:
    """The ids of the requests that the user's last message answers."""
    last = next((it for it in reversed(context.session.events) if it.author == "user"), None)
    answers = last.get_function_responses() if last else []
    return {it.id for it in answers if it.name == _CONFIRMATION}
