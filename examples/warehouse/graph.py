"""The LangGraph agent. Set WAREHOUSE_MODEL (say, openai:gpt-5) to use a real model."""

import os
import sys
import uuid
from typing import Any

import offline
from baked.langgraph import middleware
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class OfflineModel(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "offline"

    def bind_tools(self, *_: Any, **__: Any) -> "OfflineModel":
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        results: list[str] = []
        for message in messages:
            if isinstance(message, ToolMessage):
                results.append(message.text)
            elif isinstance(message, HumanMessage):
                results.clear()
        if len(results) < len(offline.CALLS):
            name, arguments = offline.CALLS[len(results)]
            call = {"name": name, "args": arguments, "id": uuid.uuid4().hex}
            reply = AIMessage("", tool_calls=[call])
        else:
            reply = AIMessage(offline.report(results))
        return ChatResult(generations=[ChatGeneration(message=reply)])


graph = create_agent(
    os.environ.get("WAREHOUSE_MODEL") or OfflineModel(),
    system_prompt="You help to run a warehouse.",
    middleware=[middleware()],
)

if __name__ == "__main__":
    question = " ".join(sys.argv[1:]) or "What should we reorder?"
    print(graph.invoke({"messages": [HumanMessage(question)]})["messages"][-1].text)
