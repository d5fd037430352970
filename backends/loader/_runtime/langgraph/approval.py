"""Pausing a call for approval in LangGraph, and reading the answer."""

from collections import OrderedDict

from langchain_core.messages import ToolMessage
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import interrupt

from ..model.approval import Question, objection, prompt
from ..model.offer import Tool
from ..servers.conversation import Conversation
from .internals import checkpointer_of, forked_from, pauses_in, resumed_checkpoint

CANNOT_ASK = "This call was not run: it needs a person's approval, and {}."

_GRANTS_KEPT = 10_000

_granted: OrderedDict[str, Question] = OrderedDict()
"""By task. Other middleware may pause a task again, and its pause replaces ours in the checkpoint."""


def decide(
    tool: Tool, request: ToolCallRequest, conversation: Conversation, asked: Question | None
) -> Question | ToolMessage | None:
    """The question that got a yes, or the answer for a call that may not run; `None` if the call
    needs no approval. A call that was `asked` about waits for its answer, whatever has been rebuilt.
    """
    call, info = request.tool_call, request.runtime.execution_info
    task = f"{info and info.task_id} {call['id']}"
    asked = asked or _granted.get(task)
    if not (asked or tool.needs_approval):
        return None
    if not checkpointer_of(request):
        return refusal(request, CANNOT_ASK.format("the graph has no checkpointer to pause with"))
    now = Question.of(tool, call["args"], conversation)
    action = {"name": call["name"], "args": call["args"], "description": prompt(tool)}
    # The form of LangChain's HumanInTheLoopMiddleware, which chat UIs already render.
    answer = interrupt(
        {
            "action_requests": [action],
            "review_configs": [
                {"action_name": call["name"], "allowed_decisions": ["approve", "reject"]}
            ],
            "tool_call_id": call["id"],
            # A client may still be showing the first question, so an answer is to that one.
            **(asked or now).stored(),
        }
    )
    match answer:
        case {"decisions": [decision]}:
            answer = decision
    match answer:
        case True | {"type": "approve"}:
            reason = objection(tool, asked, now, approved=True)
        case {"type": "reject", "message": str(message)}:
            reason = f"{objection(tool, asked, now, approved=False)} {message}"
        case False | {"type": "reject"}:
            reason = objection(tool, asked, now, approved=False)
        case _:
            reason = CANNOT_ASK.format("the answer was neither approve nor reject")
    if reason or not asked:
        return refusal(request, str(reason))
    _granted[task] = asked
    if len(_granted) > _GRANTS_KEPT:
        _granted.popitem(last=False)
    return asked


def refusal(request: ToolCallRequest, text: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")


def asked(request: ToolCallRequest) -> Question | None:
    """The question on which this call was paused, if the run resumes it."""
    saver, place = checkpointer_of(request), resumed_checkpoint(request)
    while saver and place and (saved := saver.get_tuple(place)):
        if question := _question_in(saved, request):
            return question
        place = forked_from(saved)
    return None


async def aasked(request: ToolCallRequest) -> Question | None:
    saver, place = checkpointer_of(request), resumed_checkpoint(request)
    while saver and place and (saved := await saver.aget_tuple(place)):
        if question := _question_in(saved, request):
            return question
        place = forked_from(saved)
    return None


def _question_in(saved: CheckpointTuple, request: ToolCallRequest) -> Question | None:
    for pause in pauses_in(saved):
        if (question := Question.stored_in(pause)) and pause["tool_call_id"] == request.tool_call[
            "id"
        ]:
            return question
    return None
