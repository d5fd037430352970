"""What `agentbake init` writes, run by each framework. Only the model is replaced."""

import os

import pytest
from projects import HERE

TURN = """
from scripts import call
turn = driver.turn(call("load_skill", name="meeting-time"), call("clock_now"))
print(*turn.texts, sep="\\n")
"""

AGENTS = {
    "adk": """
from pathlib import Path
from adk_driver import AdkDriver, ScriptedLlm
from google.adk.cli.utils.agent_loader import AgentLoader
root = AgentLoader(str(Path.cwd().parent)).load_agent(Path.cwd().name)
root.model = ScriptedLlm()
driver = AdkDriver(root=root)
""",
    "langgraph": """
import json, runpy
from unittest.mock import patch
from langgraph_driver import LangGraphDriver, ScriptedChatModel
path, name = json.load(open("langgraph.json"))["graphs"]["assistant"].split(":")
runpy.run_path(path)  # with its own model, which needs no key until it is called
with patch("langchain.agents.factory.init_chat_model", return_value=ScriptedChatModel()):
    driver = LangGraphDriver(graph=runpy.run_path(path)[name], sync=True)
""",
}


@pytest.mark.parametrize("backend", AGENTS)
def test_a_new_project_uses_its_skill_and_its_server(project, backend):
    project.agentbake("init", "--backend", backend)
    project.agentbake("build", "--strict")
    environment = {**os.environ, "PYTHONPATH": str(HERE)}
    done = project.python("-c", AGENTS[backend] + TURN, env=environment)
    assert done.returncode == 0, done.stderr
    assert "Call `clock_now`" in done.stdout
    assert "+00:00" in done.stdout
