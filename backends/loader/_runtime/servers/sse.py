"""The opening of an SSE stream, up to the event that says where messages are to be sent.

The SDK refuses an endpoint on another origin, but does not say so: after any fault in the
opening, other than an `SSEError`, it waits for ever.
"""

import re
from urllib.parse import urljoin, urlsplit

import httpx2

from .http import Chunks, Filtered

_OPENING_BYTES = 64 * 1024


class BadOpening(httpx2.SSEError):
    """The text is ours, and fit to show."""


def watch_opening(http: httpx2.AsyncClient, url: str) -> None:
    """Make the client's stream from `url` fail at once when it opens badly."""

    async def watch(response: httpx2.Response) -> None:
        is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
        if is_stream and "content-encoding" not in response.headers:
            response.stream = Filtered(response.stream, _opening, url)

    http.event_hooks["response"].append(watch)


async def _opening(body: Chunks, url: str) -> Chunks:
    opening, opened = b"", False
    try:
        async for chunk in body:
            if not opened:
                opening += chunk[:_OPENING_BYTES]
                opened = _has_endpoint(opening, url) or len(opening) >= _OPENING_BYTES
            yield chunk
    except httpx2.TransportError as error:
        if opened or isinstance(error, BadOpening):
            raise
    if not opened:
        raise BadOpening("its SSE stream ended before it named an endpoint")


def _has_endpoint(opening: bytes, url: str) -> bool:
    text = re.sub(r"\r\n?", "\n", opening.decode("utf-8-sig", "replace"))
    for event in text.split("\n\n")[:-1]:
        fields = dict(re.findall(r"(?m)^(event|data): ?(.*)", event))
        if fields.get("event") == "endpoint":
            try:
                origin = urlsplit(urljoin(url, fields.get("data", "")))[:2]
            except ValueError:
                raise BadOpening("its SSE endpoint is not a URL") from None
            if origin != urlsplit(url)[:2]:
                raise BadOpening("its SSE endpoint is on another origin, and was not followed")
            return True
    return False
