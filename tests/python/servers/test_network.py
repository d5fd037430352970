"""Where requests and their headers may go, and what logs may say about them.

Nothing here leaves loopback: the name `mcp.test` is only ever given to the test's own proxy, and
a stub resolver stands guard.
"""

import logging
import socket
import ssl

import pytest
import trustme
from proxies import Proxy
from scripts import call
from starlette.responses import RedirectResponse, Response

ECHO = call("web_echo", text="hi")


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    """Resolves `mcp.test` to loopback, and no other name."""
    real = socket.getaddrinfo

    def resolve(host, *rest, **options):
        if host not in ("mcp.test", b"mcp.test", "127.0.0.1", b"127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "stub resolver")
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


@pytest.fixture
def secure(project, remote, tmp_path, monkeypatch):
    """The project's server `web`, at https://mcp.test, with a secret in its URL and a header."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("mcp.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    server = remote(ssl_certfile=tmp_path / "pem", ssl_version=ssl.PROTOCOL_TLS_SERVER)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("KEY", "hush-key")
    url = f"https://mcp.test:{server.port}/mcp?key=${{KEY}}"
    project.server("web", server.config(url=url, headers={"X-Key": "${KEY}"}))
    project.build()
    return server


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [
        ("HTTPS_PROXY", "http://"),
        ("https_proxy", ""),
        ("ALL_PROXY", "socks5://"),
        ("all_proxy", "socks5h://"),
    ],
)
def test_a_proxy_is_used_and_never_logged(
    project, secure, serve, agent, monkeypatch, caplog, variable, scheme
):
    caplog.set_level(logging.DEBUG)
    proxy = serve(Proxy(secure.port))
    monkeypatch.setenv(variable, f"{scheme}me:hush-pass@{proxy.address}")

    assert agent(project.load()).turn(ECHO).texts == ["hi"]

    assert set(proxy.asked) == {("mcp.test", "me:hush-pass")}
    assert "hush" not in caplog.text
    assert f"port={proxy.server_address[1]}" not in caplog.text


def test_loopback_and_no_proxy_bypass_the_proxy(project, secure, remote, serve, agent, monkeypatch):
    project.server("near", remote().config())
    baked = project.build().load()
    proxy = serve(Proxy(secure.port))
    for variable in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(variable, f"http://{proxy.address}")
    monkeypatch.setenv("no_proxy", "other.test, mcp.test")

    assert agent(baked).turn(ECHO, call("near_echo", text="hi")).texts == ["hi", "hi"]
    assert proxy.asked == []


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("HTTPS_PROXY", "gopher://me:hush-pass@127.0.0.1", "proxy"),
        ("SSL_CERT_FILE", trustme.CA, "certificate"),
        ("KEY", "hush\r\nX-Other: 1", "control character"),
    ],
)
def test_a_fault_is_explained_without_secrets(
    project, secure, agent, monkeypatch, caplog, tmp_path, variable, value, reason
):
    caplog.set_level(logging.DEBUG)
    if callable(value):
        value().cert_pem.write_to_path(value := str(tmp_path / "other.pem"))
    monkeypatch.setenv(variable, value)
    baked = project.load()

    agent(baked).turn()

    assert reason in baked.status()[0]["reason"]
    assert "hush" not in caplog.text + str(baked.status())
    assert secure.requests == []


def test_plain_http_from_a_variable_is_refused_off_loopback(project, remote, agent, monkeypatch):
    server = remote()
    project.server("web", server.config(url="${URL}"))
    baked = project.build().load()
    monkeypatch.setenv("URL", f"http://mcp.test:{server.port}/mcp")

    agent(baked).turn()

    assert "https://" in baked.status()[0]["reason"]
    assert server.requests == []


@pytest.mark.parametrize("way", ["redirect", "sse-redirect", "sse-endpoint"])
def test_headers_stay_with_their_origin(project, remote, agent, monkeypatch, way):
    transport = "sse" if way.startswith("sse") else "streamable-http"
    first, other = remote(transport), remote(transport)
    event = f"event: endpoint\ndata: {other.origin}/messages/\n\n"
    first.gate = lambda *_: (
        Response(event, media_type="text/event-stream")
        if way == "sse-endpoint"
        else RedirectResponse(other.url, 307)
    )
    monkeypatch.setenv("KEY", "hush-key")
    project.server("web", first.config(headers={"X-Key": "${KEY}"}))
    baked = project.build().load()

    agent(baked).turn()

    assert first.requests[0]["x-key"] == "hush-key"
    assert other.requests == []
    (fault,) = baked.status()
    assert fault["state"] == "down"
    assert way != "sse-endpoint" or "another origin" in fault["reason"]


def test_an_sse_stream_that_names_no_endpoint_is_reported(project, remote):
    server = remote("sse")
    server.gate = lambda *_: Response(": hello\n\n", media_type="text/event-stream")
    project.server("web", server.config())

    assert "before it named an endpoint" in project.build().command("tools").stdout


def test_a_header_that_says_nothing_is_not_sent(project, remote, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.setenv("RAW", "schemeless")
    unsent = {"X-A": "${UNSET:-}", "X-B": "Bearer ${EMPTY:-}", "Authorization": "Key ${UNSET:-}"}
    sent = {"X-C": "basic", "X-D": "ours ${UNSET:-}", "X-E": "${UNSET:-token}"}
    bare, raw = remote(), remote()
    project.server("bare", bare.config(headers=unsent | sent))
    project.server("raw", raw.config(headers={"Authorization": "${RAW:-}"}))

    assert project.build().command("tools").returncode == 0

    received = [bare.requests[0].get(name) for name in unsent | sent]
    assert received == [None, None, None, "basic", "ours", "token"]
    assert raw.requests[0]["authorization"] == "schemeless"


def test_a_redirect_within_the_origin_keeps_the_headers(project, remote, agent):
    server = remote()
    project.server("web", server.config(url=f"{server.url}/", headers={"X-Team": "red"}))

    assert agent(project.build().load()).turn(call("web_header", name="x-team")).texts == ["red"]


def test_headers_do_not_override_the_protocols_own(project, remote, agent):
    project.server("web", remote(sessions=True).config())
    wrong = {"Accept": "text/html", "Content-Type": "text/html", "Mcp-Session-Id": "someone"}

    turn = agent(project.build().load(), credentials=lambda *_: wrong).turn(ECHO)

    assert turn.texts == ["hi"]
