"""Variables and `credentials=`: whose token goes where, and how many connections that takes."""

import asyncio

import httpx2
import pytest
from mcp.client.oauth import BearerAuth, InMemoryOAuthStore, OAuthApp
from scripts import call
from stateful import StateServer, called, error
from vaults import KINDS, Signer, Vault

WHO = call("web_header", name="authorization")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def by_user(agent):
    return lambda server, context: bearer(agent.user_of(context))


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
def test_a_variable_is_read_on_connecting_and_sent_with_every_request(
    project, remote, agent, monkeypatch, transport
):
    server = remote(transport, sessions=True).require(lambda token: token == "late")
    project.server("web", {"type": transport, "url": "${URL}", "headers": bearer("${TOKEN}")})
    driver = agent(project.build().load())
    monkeypatch.setenv("URL", server.url)
    monkeypatch.setenv("TOKEN", "late\n")

    assert driver.turn(WHO).texts == ["Bearer late"]
    assert {headers["authorization"] for headers in server.requests} == {"Bearer late"}


def test_every_kind_of_answer_reaches_the_server(project, remote, any_agent, monkeypatch):
    monkeypatch.setenv("TOKEN", "project")
    server = remote(sessions=True)
    project.server("web", server.config(headers={"authorization": "Bearer ${TOKEN}"}))

    async def credentials(server_id, context):
        assert server_id == "web"
        await asyncio.sleep(0)
        user = any_agent.user_of(context)
        basic = httpx2.BasicAuth("a", "b")
        return {"ann": bearer("ann"), "bob": BearerAuth("bob"), "cy": basic}.get(user)

    driver = any_agent(project.build().load(), credentials=credentials)
    users = ("ann", "bob", "cy", "di") * 2
    seen = [driver.turn(WHO, user=user, session=user).texts[0] for user in users]

    assert seen == ["Bearer ann", "Bearer bob", "Basic YTpi", "Bearer project"] * 2
    assert len({it["mcp-session-id"] for it in server.requests if "mcp-session-id" in it}) == 4


@pytest.mark.parametrize("kind", KINDS)
def test_no_user_gets_anothers_token_however_it_is_hidden(project, remote, agent, kind):
    project.server("web", remote().config())
    vaults = {user: Vault(user) for user in ("ann", "bob")}

    def credentials(server, context):
        user = agent.user_of(context)
        return KINDS[kind](vaults[user], user)

    driver = agent(project.build().load(), credentials=credentials)

    for user in ["ann", "bob"] * 2:
        assert driver.turn(WHO, user=user).texts == [f"Bearer {user}"]


def test_two_apps_with_one_user_id_do_not_share_a_connection(project, serve, agent):
    server = serve(StateServer())
    project.server("web", server.config(scope="shared"))
    apps = {name: OAuthApp(name, store=InMemoryOAuthStore()) for name in ("ann", "bob")}

    def credentials(_, context):
        return apps[agent.user_of(context)].auth(server.config()["url"], user_id="1")

    driver = agent(project.build().load(), credentials=credentials)
    driver.turn(call("web_put", value="ann's"), user="ann")

    assert driver.turn(call("web_get"), user="bob").texts == ["nothing"]
    assert driver.turn(call("web_get"), user="ann").texts == ["ann's"]


def test_a_known_users_session_outlasts_each_new_auth_object(project, serve, agent):
    project.server("web", serve(StateServer()).config())
    token = ["first"]
    driver = agent(
        project.build().load(), credentials=lambda *_: Signer(Vault(token[0])), user=agent.user_of
    )

    turn = driver.turn(
        call("web_put", value="a"),
        lambda: token.insert(0, "second"),
        call("web_get"),
        call("web_who"),
    )

    assert turn.texts == ["stored", "a", "Bearer second"]


def test_a_token_from_an_auth_object_is_masked_in_a_servers_error(project, serve, agent):
    server = serve(StateServer())
    server.before = lambda body, who: called(body) and error(body, 400, f"bad {who}")
    project.server("web", server.config())
    driver = agent(project.build().load(), credentials=lambda *_: Signer(Vault("opensesame")))

    assert driver.turn(call("web_get")).texts[0].endswith("bad Bearer ***")


def test_one_users_refusal_is_not_anothers(project, remote, agent):
    project.server("web", remote().require(lambda token: token == "ann").config())
    baked = project.build().load()
    driver = agent(baked, credentials=by_user(agent))

    before, ann, after = (driver.turn(WHO, user=user) for user in ("bob", "ann", "bob"))

    assert before.tools == after.tools == {}
    assert ann.texts == ["Bearer ann"]
    assert [fault["state"] for fault in baked.status()] == ["needs-auth"]


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
def test_a_401_renews_the_credential_once(project, remote, agent, transport):
    valid, current, refused = ["first"], ["first"], []

    def accepts(token):
        if token not in valid:
            refused.append(token)
            current[0] = f"after-{token}"
        return token in valid

    server = remote(transport).require(accepts)
    project.server("web", server.config())
    baked = project.build().load()
    driver = agent(baked, credentials=lambda *_: bearer(current[0]))

    turn = driver.turn(lambda: valid.__setitem__(0, "after-first"), call("web_delete", item="a"))
    assert turn.texts[0].endswith("deleted a")
    assert (refused, baked.status()) == (["first"], [])

    turn = driver.turn(valid.clear, call("web_delete", item="b"))
    assert "needs-auth" in turn.texts[0]
    assert server.journal == ["delete a"]


def test_a_failing_callable_never_falls_back_to_the_projects_token(project, remote, agent, caplog):
    server = remote()
    project.server("web", server.config())
    baked = project.build().load()

    def credentials(*_):
        raise KeyError("tok-" + "sensitive")

    turn = agent(baked, credentials=credentials).turn()

    assert (turn.tools, server.requests) == ({}, [])
    assert "raised KeyError" in baked.status()[0]["reason"]
    assert "tok-sensitive" not in caplog.text + str(baked.status())
