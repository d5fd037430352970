"""What ADK's context says about a run: whom it is for, and what has happened in it."""

from collections.abc import Iterator
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext

from ..loop import answer_of
from ..servers.caller import Caller
from ..servers.conversation import Called, Conversation, History, Returned, UserOf
from ..source import Source
from .internals import agent_of, read_only, with_callers


async def caller_of(context: ReadonlyContext | None, source: Source[Any]) -> Caller:
    if context is None:
        # ADK's web UI lists tools outside any run, and so for no user.
        return Caller(None, None, Conversation.single())
    chain = list(with_callers(context))
    session = chain[-1].session
    id = (session.app_name, session.user_id, session.id)
    conversation = Conversation(id, session.user_id or None)
    if user := source.user or next(_users_above(chain), None):
        conversation = conversation.of_user(await answer_of(user, read_only(chain[-1])))
    given = read_only(context) if source.credentials else None
    return Caller(source.credentials, given, conversation, lambda: history_of(*chain))


def _users_above(chain: list[ReadonlyContext]) -> Iterator[UserOf]:
    """A sub-agent that has no `user=` of its own works for the user of the agents above it."""
    for context in chain:
        agent = agent_of(context)
        while agent:
            sources = (getattr(it, "source", None) for it in getattr(agent, "tools", ()))
            yield from (it.user for it in sources if isinstance(it, Source) and it.user)
            agent = getattr(agent, "parent_agent", None)


def history_of(*contexts: ReadonlyContext) -> History:
    for event in (it for context in contexts for it in reversed(context.session.events)):
        for answer in event.get_function_responses():
            result = answer.response or {}
            yield Returned(
                answer.name or "", result, "content" in result and not result.get("isError")
            )
        for call in event.get_function_calls():
            yield Called(call.name or "", call.args)
