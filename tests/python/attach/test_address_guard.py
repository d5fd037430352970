"""Where an attached server's requests may go.

No test here can leave the machine, even if the guard is broken: names are never really resolved,
every connection is led to the test's own server, and sockets refuse any other peer.
"""

import socket
import ssl
from dataclasses import dataclass, field

import anyio
import pytest
import trustme
from attachments import inline
from projects import BINARY
from scripts import call
from starlette.responses import RedirectResponse, Response

NAME = "tools.invalid"
PUBLIC, OTHER_PUBLIC = "11.0.0.1", "11.0.0.2"
NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.192
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00::1 fec0::1 ff02::1 2001::1
    ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1::
"""


@dataclass
class Network:
    """`answers` are the resolver's, in order, and the last one repeats."""

    baked: object
    server: object
    answers: list = field(default_factory=lambda: [[PUBLIC]])
    unreachable: tuple = ()
    resolved: list = field(default_factory=list)
    dialled: list = field(default_factory=list)

    def turn(self, agent, url=f"https://{NAME}/mcp", **options):
        declared = {"db": {"type": "streamable-http", "url": url}}
        self.state = self.baked.attach([inline("kit", ["plan"], declared)])
        turn = agent(self.baked, attached=self.state, **options).turn
        return turn(call("db_echo", text="hi")) if "db_echo" in turn().tools else None

    @property
    def reason(self):
        [fault] = self.baked.status(self.state)
        return fault["reason"]


@pytest.fixture
def network(project, remote, monkeypatch, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert(NAME).private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("AGENTBAKE_BIN", str(BINARY))
    server = remote(ssl_certfile=tmp_path / "pem", ssl_version=ssl.PROTOCOL_TLS_SERVER)
    project.skill("review")
    network = Network(project.build().load(), server)
    own, connect, connect_tcp = ("127.0.0.1", server.port), socket.socket.connect, anyio.connect_tcp

    def getaddrinfo(host, *_, **__):
        network.resolved.append(host)
        answer = network.answers.pop(0) if len(network.answers) > 1 else network.answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (it, 0)) for it in answer]

    async def dial(remote_host, remote_port, **_):
        network.dialled.append((remote_host, remote_port))
        if remote_host in network.unreachable:
            raise ConnectionRefusedError
        return await connect_tcp(*own)

    def fenced(self, address):
        assert address == own, f"a socket was aimed at {address}"
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(anyio, "connect_tcp", dial)
    monkeypatch.setattr(socket.socket, "connect", fenced)
    monkeypatch.setattr(socket.socket, "connect_ex", fenced)
    yield network
    # Retries in the background must end while the fence still stands.
    network.baked.close()


@pytest.mark.parametrize("agent", ["adk"], indirect=True)
def test_which_addresses_are_public(network, agent):
    def is_reached(address, **options):
        network.answers, network.dialled = [[address]], []
        network.turn(agent, **options)
        return bool(network.dialled)

    addresses = NOT_PUBLIC.split()
    assert [it for it in addresses if is_reached(it)] == []
    for address in (PUBLIC, f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}", "2a00::1"):
        assert is_reached(address), address
    opened = [it for it in addresses if is_reached(it, allow_networks=["10.1.0.0/16"])]
    assert opened == ["10.1.2.3"]


def test_it_connects_to_the_address_that_it_checked(network, agent, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.invalid:3128")
    network.answers = [[PUBLIC], ["10.1.2.3"]]
    assert network.turn(agent).texts == ["hi"]
    assert (network.resolved, set(network.dialled)) == ([NAME], {(PUBLIC, 443)})
    assert {request["host"] for request in network.server.requests} == {NAME}


@pytest.mark.parametrize(
    ("url", "answer"),
    [
        (f"https://{NAME}/mcp", [PUBLIC, "10.1.2.3"]),
        ("https://2130706433/mcp", ["127.0.0.1"]),
        ("http://localhost/mcp", ["::1", "127.0.0.1"]),
    ],
)
def test_one_address_that_is_not_public_refuses_the_server(network, agent, url, answer):
    network.answers = [answer]
    assert network.turn(agent, url) is None
    assert network.dialled == []
    assert "not public" in network.reason
    assert network.baked.status() == []


def test_the_host_may_allow_a_network(network, agent):
    network.answers = [["10.1.2.3"]]
    assert network.turn(agent, allow_networks=["10.1.0.0/16"]).texts == ["hi"]
    assert "db_echo" not in agent(network.baked, attached=network.state).turn().tools


def test_the_next_address_serves_when_one_is_down(network, agent):
    network.answers, network.unreachable = [["2a00::1", OTHER_PUBLIC]], ("2a00::1",)
    assert network.turn(agent).texts == ["hi"]
    assert network.dialled.count(("2a00::1", 443)) == 1


def test_the_certificate_must_be_for_the_name(network, agent):
    assert network.turn(agent, "https://other.invalid/mcp") is None
    assert "certificate" in network.reason


def test_a_redirect_leads_nowhere_private(network, agent):
    network.answers = [[PUBLIC], ["10.1.2.3"]]
    network.server.gate = lambda *_: RedirectResponse("https://inside.invalid/mcp")
    assert network.turn(agent) is None
    assert set(network.dialled) == {(PUBLIC, 443)}


@pytest.mark.parametrize(
    ("size", "headers", "cause"),
    [((32 << 20) + 1, {}, "32 MiB"), (1, {"content-encoding": "gzip"}, "compressed")],
)
def test_an_answer_has_a_bounded_size(network, agent, size, headers, cause):
    network.server.gate = lambda *_: Response(b" " * size, 200, headers, "application/json")
    assert network.turn(agent) is None
    assert cause in network.reason
