"""Two hundred users at once, with faults, rebuilds and pauses mixed in."""

import asyncio
import base64
import os
import random
from collections import Counter

import httpx2
import psutil
from loopback import until
from mcp.client.oauth import BearerAuth
from scripts import call
from starlette.responses import Response
from stateful import LOST, StateServer, called, error, local
from vaults import KINDS, Vault

SEED = int(os.environ.get("AGENTBAKE_SEED", "1"))
USERS = [f"user{number}" for number in range(200)]
ROUNDS = 4
PROCESSES = 24
MAKERS = [
    *KINDS.values(),
    lambda vault, user: {"Authorization": f"Bearer {user}"},
    lambda vault, user: BearerAuth(user),
    lambda vault, user: httpx2.BasicAuth(user, "x"),
    lambda vault, user: None,
]


def token_of(user):
    kind = len(MAKERS) - USERS.index(user) % len(MAKERS)
    basic = base64.b64encode(f"{user}:x".encode()).decode()
    return {1: "nobody", 2: f"Basic {basic}"}.get(kind, f"Bearer {user}")


def misbehave(body, who):
    """After the work is done, as the call's id says."""
    fault = called(body) == "act" and body["params"]["arguments"]["id"].rpartition("-")[2]
    if fault == "400":
        return error(body, 400, "bad session state")
    return fault == "504" and Response(status_code=504)


def test_nothing_crosses_nothing_is_lost_unsaid_and_nothing_runs_twice(project, serve, agent):
    server = serve(StateServer())
    server.after = misbehave

    def build(round):
        local(
            project, "db", approve=["wipe"], env={"R": str(round)}, **{"max-connections": PROCESSES}
        )
        project.server("web", server.config(approve=["wipe"] if round % 2 == 0 else False))
        project.build()

    def credentials(_, context):
        user = agent.user_of(context)
        return MAKERS[USERS.index(user) % len(MAKERS)](vaults[user], user)

    build(0)
    vaults = {user: Vault(user) for user in USERS}
    driver = agent(project.load(), credentials=credentials, user=agent.user_of)
    us = psutil.Process()
    descriptors, peak = us.num_fds(), Counter()
    stored, paused, rejected, seen = {}, {}, set(), Counter()

    def note(user, prefix, text):
        """A result's own text. The stored value is gone only if the result says so."""
        if LOST in text:
            stored.pop((user, prefix), None)
            seen[f"lost {prefix}"] += 1
        return text.rpartition("\n")[2]

    async def converse(user, round):
        dice = random.Random(f"{SEED} {user} {round}")
        if turn := paused.pop(user, None):
            (pending,), approved = turn.pending, dice.random() < 0.5
            rejected.update([] if approved else [f"wipe {pending.args['id']}"])
            await driver.aresume(turn, {pending.id: approved})
            note(user, pending.name.partition("_")[0], turn.texts[-1])
        prefix = "db" if dice.random() < 0.25 else "web"
        value, fault = f"{user}-{round}", dice.choice(["400", "504", "ok", "ok"])
        steps = [
            call(f"{prefix}_get"),
            call(f"{prefix}_put", value=value),
            call(f"{prefix}_act", id=f"{value}-{fault}")
            if prefix == "db" or dice.random() < 0.5
            else call("web_who"),
        ]
        if prefix == "db" and dice.random() < 0.2:
            steps[2] = call("db_crash")
        turn = await driver.aturn(*steps, user=user, session=user)
        got = note(user, prefix, turn.texts[0])
        assert got == stored.get((user, prefix), "nothing")
        seen[f"kept {prefix}"] += got != "nothing"
        assert note(user, prefix, turn.texts[1]) == "stored"
        stored[user, prefix] = value
        last = note(user, prefix, turn.texts[2])
        assert steps[2].name != "web_who" or last == token_of(user)
        if dice.random() < 0.3:
            turn = await driver.aturn(call(f"{prefix}_wipe", id=value), user=user, session=user)
            if turn.pending:
                paused[user] = turn
            else:
                note(user, prefix, turn.texts[0])

    async def watch():
        while True:
            # Each server has a shell beside it, and each socket has both its ends here.
            peak["processes"] = max(peak["processes"], len(us.children()) // 2)
            peak["descriptors"] = max(peak["descriptors"], us.num_fds() - descriptors)
            await asyncio.sleep(0.5)

    async def everyone(round):
        watcher, crowd = asyncio.create_task(watch()), asyncio.Semaphore(40)

        async def one(user):
            async with crowd:
                await converse(user, round)

        await asyncio.gather(*map(one, USERS))
        watcher.cancel()

    for round in range(ROUNDS):
        asyncio.run(everyone(round))
        if round != 1:
            build(round + 1)
        for id in random.Random(f"{SEED} {round}").sample(sorted(server.sessions), 20):
            server.sessions.pop(id, None)

    ran = Counter(
        it for it in server.journal + project.journal("db") if it.startswith(("act", "wipe"))
    )
    assert max(ran.values()) == 1 and not rejected & ran.keys()
    assert all(len(senders) == 1 for id, senders in server.senders.items() if id)
    assert rejected and any(it.startswith("wipe") for it in ran)
    assert all(seen[it] for it in ("kept web", "lost web", "lost db"))
    assert peak["processes"] <= PROCESSES and peak["descriptors"] < 1000
    # Each of the sessions that were used last has its event stream, and two idle sockets at most.
    assert len(server.senders) > 2 * 128
    until(lambda: server.connections <= 3 * 128)
