"""What a scripted model does in one turn, and what it saw. The same for both frameworks."""

import itertools
import json
from dataclasses import dataclass, field

_ids = itertools.count()


@dataclass
class Call:
    name: str
    args: dict


def call(name, /, **args):
    return Call(name, args)


@dataclass
class Result:
    """A tool's answer, as the model received it."""

    name: str
    text: str
    failed: bool
    files: list
    """The MIME type and bytes of each file that came with it."""
    raw: object

    @property
    def json(self):
        return json.loads(self.text)


@dataclass
class Request:
    """One request to the model."""

    system: str
    tools: dict
    """Each tool's description, by name."""
    size: int
    """The bytes of the system text and the tools' declarations."""
    results: list


@dataclass
class Pending:
    """A call that waits for approval."""

    id: str
    name: str
    args: dict
    prompt: str


@dataclass
class Script:
    """Each step is a call, a list of parallel calls, or a function to run between two steps.

    A model finds its script by the user's message, `key`, so one model serves concurrent turns.
    """

    steps: list
    key: str = field(default_factory=lambda: f"script-{next(_ids)}")
    requests: list = field(default_factory=list)
    pending: list = field(default_factory=list)

    def __post_init__(self):
        self.steps = list(self.steps)
        SCRIPTS[self.key] = self

    def answer(self, request):
        """The calls to make next, each with an id; none when the turn is over."""
        self.requests.append(request)
        while self.steps and callable(self.steps[0]):
            self.steps.pop(0)()
        step = self.steps.pop(0) if self.steps else []
        return [(f"call-{next(_ids)}", it) for it in (step if isinstance(step, list) else [step])]

    @property
    def tools(self):
        return self.requests[0].tools

    @property
    def system(self):
        return self.requests[0].system

    @property
    def results(self):
        return self.requests[-1].results

    @property
    def texts(self):
        return [result.text for result in self.results]


SCRIPTS = {}


class Driver:
    """An agent on one framework. Each `turn` runs in a new event loop, or in none."""

    def turn(self, *steps, user="ann", session=None):
        """Run a turn, in a new conversation unless `session` names one."""
        script = Script(steps)
        script.user, script.session = user, session or script.key
        self._send(script, None)
        return script

    async def aturn(self, *steps, user="ann", session=None):
        script = Script(steps)
        script.user, script.session = user, session or script.key
        await self._asend(script, None)
        return script

    def resume(self, script, answers):
        """Go on with a paused turn. `answers` maps the ids of pending calls to True or False."""
        self._send(script, answers)
        return script

    async def aresume(self, script, answers):
        await self._asend(script, answers)
        return script
