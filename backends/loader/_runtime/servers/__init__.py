"""MCP servers: their processes and sessions, and the calls to them."""
