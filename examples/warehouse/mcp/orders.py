"""Declares the project's own `orders` server, which runs in the project folder."""

import sys

from agentbake import MCPClient


def client() -> MCPClient:
    return MCPClient.stdio(sys.executable, "servers/orders.py")
