"""What ADK's context says about a run: its conversation, and the questions asked in it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext

from ._artifact import Json
from ._caller import Caller
from ._conversation import Conversation, UserOf
from ._credentials import Credentials
from ._loop import answer_of

CONFIRMATION = "adk_request_confirmation"


async def caller_of(
    context: ReadonlyContext | None, credentials: Credentials | None, user: UserOf | None
) -> Caller:
    if context is None:
        # ADK's web UI lists tools outside any run, and so for no user.
        return Caller(None, None, Conversation.single())
    *_, root = _callers(context)
    session = root.session
    conversation = Conversation((session.app_name, root.user_id, session.id), root.user_id or None)
    if user:
        conversation = conversation.of_user(await answer_of(user, read_only(root)))
    given = read_only(context) if credentials else None
    return Caller(credentials, given, conversation, lambda: _tools_that_ran(context))


def read_only(context: ReadonlyContext) -> ReadonlyContext:
    return ReadonlyContext(context._invocation_context)


def tools_above(context: ReadonlyContext | None) -> Iterator[object]:
    """What the run's agent, and each agent that it works for, lists as its tools."""
    for caller in _callers(context):
        agent: object = caller._invocation_context.agent
        while agent:
            yield from getattr(agent, "tools", ())
            agent = getattr(agent, "parent_agent", None)


def _callers(context: ReadonlyContext | None) -> Iterator[ReadonlyContext]:
    """An `AgentTool` makes a session for each call. Its artifact service leads to its caller."""
    while context:
        yield context
        context = getattr(context._invocation_context.artifact_service, "tool_context", None)


def _tools_that_ran(context: ReadonlyContext) -> Iterator[str]:
    for event in (it for caller in _callers(context) for it in caller.session.events):
        for answer in event.get_function_responses():
            result = answer.response or {}
            if answer.name and "content" in result and not result.get("isError"):
                yield answer.name


def questions(context: ReadonlyContext) -> Iterator[tuple[str | None, Json, Any]]:
    """Each request for a confirmation, newest first: its id, its call and its payload.

    They come from what the agent wrote, since a client may put anything in its answer.
    """
    for event in reversed(context.session.events):
        for call in event.get_function_calls() if event.author != "user" else ():
            match call.name == CONFIRMATION and call.args:
                case {"originalFunctionCall": dict(wanted), "toolConfirmation": dict(details)}:
                    yield call.id, wanted, details.get("payload")


def answered(context: ReadonlyContext) -> set[str | None]:
    """The ids of the requests that the user's last message answers."""
    last = next((it for it in reversed(context.session.events) if it.author == "user"), None)
    answers = last.get_function_responses() if last else []
    return {it.id for it in answers if it.name == CONFIRMATION}
