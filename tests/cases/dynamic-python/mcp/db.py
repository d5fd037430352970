from settings import MCPClient, load


def client():
    return MCPClient.streamable_http(load("db").url)
