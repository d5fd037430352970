"""The `rates` server. The underscore tells agentbake that this file is not a declaration."""

from typing import Literal

from mcp.server.mcpserver import MCPServer

server = MCPServer("rates", log_level="WARNING")


@server.tool()
def quote(kilograms: float, service: Literal["ground", "express"] = "ground") -> str:
    """Price the delivery of a shipment."""
    base, per_kilogram, days = (6.0, 0.4, 4) if service == "ground" else (15.0, 1.1, 1)
    return f"{base + per_kilogram * kilograms:.2f} EUR by {service}, working days: {days}"


if __name__ == "__main__":
    server.run()
