"""Declares the `rates` server. agentbake reads this file and never runs it."""

import sys
from pathlib import Path

from agentbake import MCPClient


def client() -> MCPClient:
    return MCPClient.stdio(sys.executable, str(Path(__file__).parent / "_rates_server.py"))
