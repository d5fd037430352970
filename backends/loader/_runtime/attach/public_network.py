"""The transport of attached servers, which decides where their requests may go.

A name is resolved once, every address of it is checked, and the request goes to a checked address
by number. No proxy is used, since a proxy would resolve the name again.
"""

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx2

from ..servers.http import LIMITS, Filtered, Forbidden, bounded, ssl_context

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_ANSWER_BYTES = 32 * 1024 * 1024
_CONNECT_SECONDS = 10.0
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Azure's host agent has a public number, and older Pythons take most of the second for public.
_INTERNAL = (IPv4Network("168.63.129.16/32"), IPv4Network("192.0.0.0/24"))


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def is_allowed(address: Address, allowed: Sequence[Network]) -> bool:
    """An IPv6 address that carries an IPv4 one is judged as that one."""
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in network for network in allowed):
        return True
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_UNICAST and address.is_global and not address.teredo
    internal = any(address in network for network in _INTERNAL)
    return address.is_global and not address.is_multicast and not internal


class PublicNetwork(httpx2.AsyncBaseTransport):
    def __init__(self, allowed: Sequence[Network]) -> None:
        self._allowed = allowed
        self._addresses: dict[str, list[Address]] = {}
        # One pool a name: a connection that was verified for one name must not serve another.
        self._routes: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode("ascii")
        if host not in self._addresses:
            self._addresses[host] = await self._checked(host)
        if host not in self._routes:
            self._routes[host] = httpx2.AsyncHTTPTransport(verify=ssl_context(), limits=LIMITS)
        *others, last = self._addresses[host]
        for address in others:
            try:
                response = await self._send(request, host, address)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                self._addresses[host] = [*(it for it in others if it != address), last, address]
            else:
                return response
        return await self._send(request, host, last)

    async def _checked(self, host: str) -> list[Address]:
        addresses = [ip_address(found) for found in dict.fromkeys(await resolve(host))]
        if not addresses or not all(is_allowed(it, self._allowed) for it in addresses):
            raise Forbidden("its address is not public, and not in allow_networks=")
        return addresses

    async def _send(self, request: httpx2.Request, host: str, address: Address) -> httpx2.Response:
        timeout = request.extensions.get("timeout", {}) | {"connect": _CONNECT_SECONDS}
        # The Host header and the certificate still go by the name.
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=str(address)),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": host, "timeout": timeout},
        )
        pinned.headers["accept-encoding"] = "identity"
        response = await self._routes[host].handle_async_request(pinned)
        if response.headers.get("content-encoding", "identity") != "identity":
            await response.aclose()
            raise Forbidden("it compressed its answer, which hides its size")
        response.stream = Filtered(response.stream, bounded, _ANSWER_BYTES)
        return response

    async def aclose(self) -> None:
        routes, self._routes = self._routes, {}
        for route in routes.values():
            await route.aclose()
