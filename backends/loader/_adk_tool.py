"""What every tool does in ADK: keep its name to itself, and wait for approval."""

from __future__ import annotations

from google.adk.models.llm_request import LlmRequest
from google.adk.tools.tool_context import ToolContext

from ._artifact import Json
from ._tools import Tool
from ._turn import REJECTED, approval_prompt, refuse_clashes


def claim_name(tool: Tool, context: ToolContext, request: LlmRequest) -> None:
    """Raise if the request has the tool's name already, or a later tool would take it over."""
    listed = getattr(context.get_invocation_context().agent, "tools", [])
    names = [getattr(it, "name", None) or getattr(it, "__name__", "") for it in listed]
    refuse_clashes([tool], [*request.tools_dict, *names])


def withhold(tool: Tool, context: ToolContext) -> Json | None:
    """What to answer in place of running the call, or `None` when it may run.

    ADK binds each confirmation to one call, and uses it once.
    """
    if answer := context.tool_confirmation:
        return None if answer.confirmed else {"error": REJECTED}
    if not tool.needs_approval:
        return None
    context.request_confirmation(hint=approval_prompt(tool))
    # Otherwise the model would read the pause as a result, and call the tool again.
    context.actions.skip_summarization = True
    return {"error": "This call has not run: it needs a person's approval."}
