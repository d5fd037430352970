"""The code in docs/adk.md and docs/langgraph.md, run as written but for the model."""

import asyncio
import re
import types

import pytest
from adk_driver import AdkDriver, ScriptedLlm
from google.adk.agents import Agent, config_agent_utils
from langgraph_driver import LangGraphDriver, ScriptedChatModel
from projects import HERE
from scripts import Script, call

LOAD = call("load_skill", name="release-notes")
BODY = "Added, Changed and Fixed"


def snippet(page, heading, language="python"):
    text = (HERE.parents[1] / f"docs/{page}.md").read_text("utf-8")
    return re.search(rf"(?s)\n## {heading}\n.*?```{language}\n(.*?)```", text)[1]


@pytest.fixture
def follow(project, monkeypatch):
    """Builds the project with a guide's skill, and runs one of its sections as a module."""

    def run(page, heading):
        project.write("skills/release-notes/SKILL.md", snippet(page, "A first agent", "markdown"))
        package = project.build().load().__name__
        code = re.sub(r"from \.?baked\.", f"from {package}.", snippet(page, heading))
        code = code.replace("from .tokens import token_of", "token_of = str.upper")
        code = re.sub(r'"gemini-[^"]+"|(init_chat_model\()?"openai:[^"]+"(?(1)\))', "MODEL", code)
        model = ScriptedLlm() if page == "adk" else ScriptedChatModel()
        module = types.ModuleType("guide")
        module.MODEL = model
        exec(code, vars(module))  # noqa: S102
        return module

    monkeypatch.setattr("builtins.input", lambda prompt: "y" if "yes" in prompt else "n")
    return run


def test_the_first_adk_agent(follow):
    assert BODY in AdkDriver(root=follow("adk", "A first agent").root_agent).turn(LOAD).texts[0]


def test_an_adk_sub_agent(follow):
    writer = follow("adk", "Sub-agents").writer

    assert BODY in AdkDriver(root=writer).turn(LOAD).texts[0]


def test_a_yaml_agent(project, follow):
    package = follow("adk", "A first agent").toolset.__module__
    config = snippet("adk", "A YAML agent", "yaml").replace("my_agent.baked.adk", package)
    root = config_agent_utils.from_config(str(project.write("root_agent.yaml", config)))
    root.model = ScriptedLlm()

    assert BODY in AdkDriver(root=root).turn(LOAD).texts[0]


@pytest.mark.parametrize("heading", ["A first agent", "A hand-built graph", "Sub-agents"])
def test_a_langgraph_agent(follow, heading):
    graph = follow("langgraph", heading).agent

    assert BODY in LangGraphDriver(graph=graph, sync=True).turn(LOAD).texts[0]


@pytest.mark.parametrize("page", ["adk", "langgraph"])
def test_the_approval_loop(project, follow, page):
    project.server("db", approve=True)
    guide = follow(page, "Approval")
    script = Script([[call("db_echo", text="yes"), call("db_echo", text="never")]])

    if page == "adk":
        asyncio.run(guide.chat(AdkDriver(project.load()).runner, "ann", "chat", script.key))
    else:
        guide.chat("chat", script.key)

    assert sorted(result.failed for result in script.results) == [False, True]
    assert "yes" in script.texts


@pytest.mark.parametrize("page", ["adk", "langgraph"])
def test_a_token_for_each_user(project, follow, remote, page):
    project.server("tickets", remote().require(lambda token: token == "ANN").config())
    guide = follow(page, "A token for each user")
    echo = call("tickets_echo", text="hi")

    if page == "adk":
        root = Agent(name="agent", model=ScriptedLlm(), tools=guide.tools)
        script = AdkDriver(root=root).turn(echo, user="ann")
    else:
        script = Script([echo])
        guide.chat("ANN", script.key)

    assert script.texts == ["hi"]
