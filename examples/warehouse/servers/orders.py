"""The application's own MCP server. It is deployed beside the artifact, not inside it."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("orders", log_level="WARNING")


@server.tool()
def pending() -> str:
    """List the purchase orders that have not arrived yet."""
    return "PO-1042: 300 x BOX-L, due on Thursday"


if __name__ == "__main__":
    server.run()
