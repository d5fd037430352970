"""A real LangGraph agent with a scripted model."""

import asyncio
import base64
import json

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command
from projects import module
from scripts import SCRIPTS, Driver, Pending, Request, Result


class ScriptedChatModel(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **options):
        start = max(i for i, message in enumerate(messages) if message.text in SCRIPTS)
        system = "".join(it.text for it in messages if isinstance(it, SystemMessage))
        request = Request(
            system,
            {tool["name"]: tool.get("description") for tool in tools},
            len((system + json.dumps(tools, ensure_ascii=False)).encode()),
            [_result(it) for it in messages[start:] if isinstance(it, ToolMessage)],
        )
        calls = [
            {"id": id, "name": call.name, "args": call.args}
            for id, call in SCRIPTS[messages[start].text].answer(request)
        ]
        message = AIMessage("" if calls else "done", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


def _result(message):
    blocks = message.content if isinstance(message.content, list) else []
    files = [(it["mime_type"], base64.b64decode(it["base64"])) for it in blocks if "base64" in it]
    return Result(message.name, str(message.text), message.status == "error", files, message)


def hand_built(wiring, checkpointer, tools=()):
    """The usual two-node graph."""
    model = ScriptedChatModel()

    def think(state):
        bound = model.bind_tools([*wiring.tools(state), *tools])
        return {"messages": [bound.invoke([SystemMessage(wiring.prompt()), *state["messages"]])]}

    async def athink(state):
        bound = model.bind_tools([*await wiring.atools(state), *tools])
        system = SystemMessage(await wiring.aprompt())
        return {"messages": [await bound.ainvoke([system, *state["messages"]])]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", RunnableLambda(think, athink))
    graph.add_node("tools", wiring.tool_node(tools))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer=checkpointer)


class LangGraphDriver(Driver):
    """Takes artifacts and the options of `middleware`, or a ready `graph`.

    `memory` is another driver, whose conversations this one goes on with.
    """

    def __init__(self, *packages, graph=None, sync=False, by_hand=False, memory=None, **options):
        modules = [module(package, "langgraph") for package in packages]
        saver = memory.graph.checkpointer if memory else InMemorySaver()
        self.sync = sync
        if by_hand:
            graph = hand_built(modules[0].wiring(**options), saver)
        self.graph = graph or create_agent(
            ScriptedChatModel(),
            system_prompt="Help.",
            middleware=[it.middleware(**options) for it in modules],
            checkpointer=saver,
        )

    @staticmethod
    def user_of(context):
        return context["user"]

    def _send(self, script, answers):
        if self.sync:
            self._note(script, self.graph.invoke(**self._arguments(script, answers)))
        else:
            asyncio.run(self._asend(script, answers))

    async def _asend(self, script, answers):
        self._note(script, await self.graph.ainvoke(**self._arguments(script, answers)))

    def _arguments(self, script, answers):
        decisions = {
            id: {"decisions": [{"type": "approve" if answer else "reject"}]}
            for id, answer in (answers or {}).items()
        }
        return {
            "input": Command(resume=decisions) if answers else {"messages": [("user", script.key)]},
            "config": {"configurable": {"thread_id": script.session}},
            "context": {"user": script.user},
        }

    def _note(self, script, output):
        script.pending = [
            Pending(pause.id, action["name"], action["args"], action["description"])
            for pause in output.get("__interrupt__", [])
            for action in pause.value["action_requests"]
        ]
