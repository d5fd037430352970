"""Approval, through ADK's tool confirmation. ADK binds each answer to one call and uses it once."""

from __future__ import annotations

from google.adk.tools.tool_context import ToolContext

from ._artifact import Json
from ._tools import Tool
from ._turn import REJECTED, approval_prompt


def withhold(tool: Tool, context: ToolContext) -> Json | None:
    """What to answer in place of running the call, or `None` when it may run."""
    if answer := context.tool_confirmation:
        return None if answer.confirmed else {"error": REJECTED}
    if not tool.needs_approval:
        return None
    context.request_confirmation(hint=approval_prompt(tool))
    # Otherwise the model would read the pause as a result, and call the tool again.
    context.actions.skip_summarization = True
    return {"error": "This call has not run: it needs a person's approval."}
