"""`needs-auth`, `login` and token refresh, against an authorization server on loopback."""

import logging
import stat

import pytest
from loopback import until
from scripts import call

ECHO = call("web_echo", text="hi")


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
def test_from_needs_auth_through_login_to_refresh(
    project, remote, authority, agent, tmp_path, caplog, transport
):
    caplog.set_level(logging.DEBUG)
    server = authority.protect(remote(transport))
    project.server("web", server.config(headers={"X-Team": "red"}))
    baked = project.build().load()
    project.retry_after(0.2)
    driver = agent(baked)
    assert driver.turn().tools == {}
    (fault,) = baked.status()
    assert fault["state"] == "needs-auth" and "agentbake login web" in fault["reason"]

    done = project.command("login", "web")
    assert (done.returncode, done.stdout) == (0, "Signed in to `web`.\n"), done.stderr
    until(lambda: not baked.status())
    assert driver.turn(ECHO).texts == ["hi"]

    (first,) = authority.access_tokens
    assert driver.turn(authority.access_tokens.clear, [ECHO, ECHO]).texts == ["hi", "hi"]
    assert agent(project.load()).turn(ECHO).texts == ["hi"]
    assert authority.grants == ["authorization_code", "refresh_token"]
    assert "x-team" not in authority.headers

    (token,) = authority.access_tokens
    holders = [
        it for it in tmp_path.rglob("*") if it.is_file() and token.encode() in it.read_bytes()
    ]
    assert [it.relative_to(tmp_path).parts[::2] for it in holders] == [
        ("data", "_tokens", "oauth.sqlite3")
    ]
    assert stat.S_IMODE(holders[0].stat().st_mode) == 0o600
    assert first not in caplog.text + done.stderr and token not in caplog.text

    turn = driver.turn(authority.access_tokens.clear, authority.refresh_tokens.clear, ECHO)
    assert turn.results[0].failed and "agentbake login web" in turn.texts[0]


def test_the_projects_tokens_serve_neither_a_user_nor_another_url(
    project, remote, authority, agent, monkeypatch
):
    server, other = authority.protect(remote()), remote()
    project.server("web", server.config(url="${URL}"))
    monkeypatch.setenv("URL", server.url)
    assert project.build().command("login", "web").returncode == 0

    as_user = agent(project.load(), credentials=lambda *_: {"X-User": "ann"}).turn()
    monkeypatch.setenv("URL", other.url)
    elsewhere = agent(project.load()).turn(call("web_header", name="authorization"))

    assert as_user.tools == {}
    assert elsewhere.texts == ["none"]


def test_a_login_that_cannot_work_says_why(project, remote, authority):
    authority.deny = True
    project.server("web", authority.protect(remote()).config())
    project.server("db")
    project.build()

    for name, status, reason in [("web", 1, "denied"), ("db", 1, "local"), ("wbe", 2, "`web`")]:
        done = project.command("login", name)
        assert done.returncode == status
        assert reason in done.stderr and "Traceback" not in done.stderr
