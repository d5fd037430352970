"""What every tool does in ADK: keep its name to itself, and wait for approval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from ._adk_run import answered, caller_of, questions, tools_above
from ._approval import ANSWERED, CHANGED, REJECTED, Question, objection, prompt
from ._artifact import Json
from ._caller import Caller
from ._conversation import UserOf
from ._credentials import Credentials
from ._loop import in_thread
from ._tools import Tool
from ._turn import refuse_clashes


@dataclass(frozen=True)
class Options:
    """What a toolset's tools share."""

    name: str
    """Tells the toolset from others on the same agent."""
    credentials: Credentials | None
    user: UserOf | None

    async def caller(self, context: ReadonlyContext | None) -> Caller:
        # A sub-agent that has no `user=` of its own works for the user of the agents above it.
        others = (getattr(it, "_options", None) for it in tools_above(context))
        inherited = (it.user for it in others if isinstance(it, Options) and it.user)
        return await caller_of(context, self.credentials, self.user or next(inherited, None))


def claim_name(tool: Tool, context: ToolContext, request: LlmRequest) -> None:
    """Raise if the request has the tool's name already, or a later tool would take it over."""
    listed = getattr(context.get_invocation_context().agent, "tools", [])
    names = [getattr(it, "name", None) or getattr(it, "__name__", "") for it in listed]
    refuse_clashes([tool], [*request.tools_dict, *names])


async def withhold(tool: Tool, args: Json, context: ToolContext, options: Options) -> Json | None:
    """What to answer in place of running the call, or `None` when it may run."""
    answer = context.tool_confirmation
    if not (answer or tool.needs_approval):
        return None
    now = Question.of(tool, args, (await options.caller(context)).conversation)
    if not answer:
        payload = now.stored() | {"toolset": options.name}
        context.request_confirmation(hint=prompt(tool), payload=payload)
        # Otherwise the model would read the pause as a result, and call the tool again.
        context.actions.skip_summarization = True
        return {"error": "This call has not run: it needs a person's approval."}
    ids = answered(context)
    payloads = (
        payload
        for id, call, payload in questions(context)
        if id in ids and call.get("id") == context.function_call_id
    )
    asked = Question.stored_in(next(payloads, None))
    if reason := objection(tool, asked, now, approved=answer.confirmed):
        return {"error": reason}
    is_first = asked is not None and await in_thread(asked.settle, tool)
    return None if is_first else {"error": ANSWERED}


def departed(context: ReadonlyContext, present: list[BaseTool], options: Options) -> list[BaseTool]:
    """Stand-ins for the tools that have gone since a person was asked about them.

    Without one, ADK would raise at the answer.
    """
    if not (ids := answered(context)):
        return []
    names = {
        str(call.get("name"))
        for id, call, payload in questions(context)
        if id in ids and isinstance(payload, dict) and payload.get("toolset") == options.name
    }
    return [_Departed(name=it, description="") for it in names - {it.name for it in present}]


class _Departed(BaseTool):
    """Has no declaration, so the model never sees it."""

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        answer = tool_context.tool_confirmation
        return {"error": CHANGED if answer and answer.confirmed else REJECTED}
