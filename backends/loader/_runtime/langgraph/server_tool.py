"""A server's tool through LangChain's own MCP adapter, running on the loader's connections.

The adapter takes over a second to import, so this module is imported at the first call.
"""

import contextlib
import os
import warnings
from collections.abc import Iterator
from typing import Any

from langchain_core.tools import ToolException
from mcp.types import Tool

from .. import Json
from ..servers.caller import Send
from .internals import SEND, StandInClient


@contextlib.contextmanager
def _nominal_home() -> Iterator[None]:
    """FastMCP cannot be imported by a user with no home, though it keeps nothing there for us."""
    homeless = os.path.expanduser("~") == "~" and not os.environ.get("XDG_DATA_HOME")
    if homeless:
        # Nothing can be written under this, so another thread that reads it is not misled.
        os.environ["XDG_DATA_HOME"] = os.devnull
    try:
        yield
    finally:
        if homeless:
            os.environ.pop("XDG_DATA_HOME", None)


# Its notice that it is in beta is for us, not for our users.
with _nominal_home(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from langchain.mcp import as_langchain_tool

_adapted: Any = None


async def call(send: Send, arguments: Json) -> tuple[Any, Any]:
    """The content and artifact of a call. Raises `ServerError` or `ToolException`."""
    global _adapted
    if _adapted is None:
        client: Any = StandInClient()
        _adapted = await as_langchain_tool(Tool(name="tool", input_schema={}), client)
    token = SEND.set(send)
    try:
        result: tuple[Any, Any] = await _adapted.coroutine(**arguments)
    except NotImplementedError as error:
        raise ToolException(f"The tool ran, but its result cannot be passed on: {error}") from None
    finally:
        SEND.reset(token)
    return result
