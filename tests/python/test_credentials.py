"""Variables and `credentials=`: whose token goes where, and how many connections that takes."""

import asyncio
import gc

import httpx2
import psutil
import pytest
from loopback import until
from mcp.client.oauth import BearerAuth
from projects import Project, module
from scripts import call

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
    seen = [driver.turn(WHO, user=user).texts[0] for user in ("ann", "bob", "cy", "di") * 2]

    assert seen == ["Bearer ann", "Bearer bob", "Basic YTpi", "Bearer project"] * 2
    assert len({it["mcp-session-id"] for it in server.requests if "mcp-session-id" in it}) == 4


def test_twenty_users_never_cross_and_nothing_grows(project, remote, agent):
    server = remote(sessions=True)
    project.server("web", server.config(tools=["header"]))
    project.server("db", tools=["count"])
    driver = agent(project.build().load(), credentials=by_user(agent))
    us = psutil.Process()

    async def converse(user, turns):
        for _ in range(turns):
            turn = await driver.aturn([WHO, call("db_count")], user=user)
            assert turn.texts[0] == f"Bearer {user}"

    async def everyone(turns):
        await asyncio.gather(*(converse(f"user{number}", turns) for number in range(20)))

    asyncio.run(everyone(1))
    gc.collect()
    descriptors, children = us.num_fds(), us.children()
    asyncio.run(everyone(9))
    gc.collect()

    owners = {(it.get("mcp-session-id"), it["authorization"]) for it in server.requests}
    assert len([session for session, _ in owners if session]) == 20
    assert us.children() == children
    # A user's idle keep-alive socket may or may not be open, and both its ends are in this process.
    until(lambda: us.num_fds() <= descriptors + 2 * 20)
    assert driver.turn(call("db_count")).texts == ["201"]


def test_connections_are_bounded_and_close_when_idle(project, remote, agent):
    server = remote("sse")
    project.server("web", server.config())
    baked = project.build().load()
    pool = module(baked, "_pool")
    pool.CONNECTIONS_PER_SERVER, pool.IDLE_SECONDS = 2, 5
    driver = agent(baked, credentials=by_user(agent))

    for number in range(6):
        assert driver.turn(WHO, user=f"user{number}").texts == [f"Bearer user{number}"]
        assert len(pool.POOL._links) <= 2
    pool.IDLE_SECONDS = 0.2
    until(lambda: server.connections == 0)

    assert driver.turn(WHO, user="user0").texts == ["Bearer user0"]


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
    assert turn.texts == ["deleted a"]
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


def test_a_restricted_build_joins_a_turn_with_nothing_of_the_projects(
    project, remote, tmp_path, monkeypatch
):
    server, guest, carried = remote(), Project(tmp_path / "guest"), []
    monkeypatch.setenv("TOKEN", "project")
    project.server("web", server.config(tools=["header"]))
    guest.server("guest", server.config(tools=["header"], prefix="web"))
    guest.server("greedy", server.config(headers=bearer("${TOKEN}")))
    guest.server("local")
    baked = project.build().load()
    turns, artifacts = module(baked, "_turn"), module(baked, "_artifact")

    class Guard(httpx2.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            carried.append(request)
            return await super().handle_async_request(request)

    def build(folder, **wiring):
        artifact = artifacts.Artifact.load(folder)
        return turns.Build.of(artifact, {it["id"]: wiring for it in artifact.manifest["servers"]})

    restriction = module(baked, "_server").Restriction("session", Guard)
    builds = [build(project.baked), build(guest.build().baked, restriction=restriction)]
    user = turns.User(lambda *_: bearer("ann"), None)

    tools = turns.Turn(builds, None).offer_blocking(user).by_name
    seen = {
        name: asyncio.run(user.call(it, WHO.args)).content[0].text for name, it in tools.items()
    }

    assert seen.pop("web_header") == "Bearer ann"
    assert list(seen.values()) == ["none"] and carried
    state = {"format": 1, "id": "session", "plugins": [{}]}
    assert [fault["server"] for fault in baked.status(state)] == ["greedy", "local"]
    assert guest.journal("local") == []
