"""Skills as the model meets them: a prompt, and tools to search, load and read them.

A framework module adds `Skills.prompt` to the system instruction, and wraps each of
`Skills.tools`. Nothing here imports a framework.
"""

from __future__ import annotations

import base64
import json
import logging
import mimetypes
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from ._artifact import Artifact, BakedError, Json, select, suggest
from ._scripts import run_script
from ._search import Index

PAGE_BYTES = 8000
"""The most that the prompt, a page of `list_skills` or a list of files may take."""
RESOURCE_BYTES = 16 * 1024 * 1024

_DESCRIPTION_CHARACTERS = 1024
_SEARCH_RESULTS = 10
# A provider refuses a whole request over one attachment of a type that its model cannot read,
# and the conversation would carry that attachment from then on.
_ATTACHABLE = {"image/png", "image/jpeg", "image/webp", "application/pdf"}

_CATALOGUE = """\
# Skills

A skill holds instructions for one kind of task. When a task fits one of the skills below, call \
load_skill with its name before you start, and follow what it says.

"""
_POINTER = """\
# Skills

A skill holds instructions for one kind of task. You have {count} skills, too many to list here. \
Before you start a task, call list_skills with a few keywords for it, and try other words if \
nothing fits. Then call load_skill with the name of the skill that fits, and follow what it says.
"""

_log = logging.getLogger(__package__)

T = TypeVar("T")


class SkillError(BakedError):
    """A call that failed. Its message is written for the model: return it as the tool's error."""


@dataclass(frozen=True)
class Binary:
    """An image or a PDF, to attach to the tool's result."""

    path: str
    mime_type: str
    data: bytes


Result = str | Json | Binary
"""Text to pass on as it is, an object (serialise it with `ensure_ascii=False`), or a file."""


@dataclass(frozen=True)
class SkillTool:
    """One tool, ready for a framework to wrap."""

    name: str
    description: str
    schema: Json
    """The JSON Schema of the arguments."""
    function: Callable[..., Result]
    needs_approval: bool = False
    """When true, a person must approve each call before `call` is made."""
    destination: Callable[[Json], object] = lambda _: None
    """What a call with these arguments runs. A yes holds only while this stays the same."""
    artifact: Artifact | None = None
    """The installation that remembers which approvals have been used."""

    def call(self, arguments: Mapping[str, Any]) -> Result:
        """Run with the model's arguments. Blocks; raises only `SkillError`."""
        try:
            return self.function(**self._checked(arguments))
        except SkillError:
            raise
        except BakedError as error:
            # A fault of the deployment, which its operator needs to see as much as the model.
            _log.error("%s failed: %s", self.name, error)
            raise SkillError(str(error)) from None

    def _checked(self, arguments: Mapping[str, Any]) -> Json:
        properties = self.schema["properties"]
        given = {key: value for key, value in arguments.items() if value is not None}
        for key in self.schema["required"]:
            if key not in given:
                raise SkillError(f"{self.name} needs the argument `{key}`.")
        for key in given:
            if key not in properties:
                raise SkillError(f"{self.name} takes {', '.join(properties)}, and no `{key}`.")
        return {key: _typed(key, value, properties[key]) for key, value in given.items()}


class _Skill(NamedTuple):
    artifact: Artifact
    entry: Json

    @property
    def folder(self) -> str:
        return str(self.entry["path"])

    @property
    def reach(self) -> str:
        """The folder that the skill's resources may not leave."""
        return "/".join(self.folder.split("/")[: 2 if self.entry["plugin"] else 1])

    @property
    def description(self) -> str:
        text: str = self.entry["description"]
        if len(text) > _DESCRIPTION_CHARACTERS:
            return text[: _DESCRIPTION_CHARACTERS - 1] + "…"
        return text

    def relative(self, paths: Iterable[str]) -> list[str]:
        return [posixpath.relpath(f"/{path}", f"/{self.folder}") for path in paths]

    def locate(self, path: str) -> str:
        """The baked file or folder that `path` means. Only what `files.json` lists is found."""
        # Instructions written for other clients start their paths with one of these variables.
        variable = re.match(r"\$\{?(?:[A-Z]+_)?(PLUGIN_ROOT|SKILL_DIR)\}?(?:/|$)", path)
        bases = [self.folder, self.reach]
        if variable:
            bases = [self.reach if variable[1] == "PLUGIN_ROOT" else self.folder]
        rest = path[variable.end() if variable else 0 :].replace("\\", "/")
        targets = [posixpath.normpath(posixpath.join(base, rest)) for base in bases]
        inside = [target for target in targets if f"{target}/".startswith(f"{self.reach}/")]
        if targets[0] not in inside:
            where = "plugin" if self.entry["plugin"] else "skills folder"
            raise SkillError(
                f"`{path}` is outside this skill's {where}. "
                "Give a path relative to the skill's folder."
            )
        for target in inside:
            if target in self.artifact.files or self.artifact.files_under(target):
                return target
        near = suggest(rest, self.relative(self.artifact.files_under(self.folder)))
        raise SkillError(
            f"The skill `{self.entry['name']}` has no file `{path}`."
            + (near or " The path `.` lists its files.")
        )


class Skills:
    """The skills of one or more artifacts, narrowed by `only`. Immutable and thread-safe.

    Creating one, `prompt` and `tools` do no I/O. Raises `BakedError` when `only` has an unknown
    name, or when two of the artifacts have a skill of one name.
    """

    def __init__(self, artifacts: Sequence[Artifact], only: Sequence[str] | None = None) -> None:
        self._baked = artifacts[0]
        self._servers = select(artifacts, "servers", only)
        self._skills: dict[str, _Skill] = {}
        for artifact, entry in select(artifacts, "skills", only):
            if other := self._skills.get(entry["name"]):
                raise BakedError(
                    f"two skills are named `{entry['name']}`: "
                    f"{other.artifact.path(other.folder)} and {artifact.path(entry['path'])}"
                )
            self._skills[entry["name"]] = _Skill(artifact, entry)
        visible = {name: skill for name, skill in self._skills.items() if not skill.entry["hidden"]}
        self._listed = sorted(visible)
        self._index = Index((name, visible[name].entry["description"]) for name in sorted(visible))

    @cached_property
    def prompt(self) -> str:
        """Text for the system instruction, never a template. Empty when no skill is listed."""
        if not self._listed:
            return ""
        lines = _fitting(
            (
                f"- {name}: {' '.join(self._skills[name].description.splitlines())}\n"
                for name in self._listed
            ),
            PAGE_BYTES - len(_CATALOGUE),
            _size,
        )
        if len(lines) < len(self._listed):
            return _POINTER.format(count=len(self._listed))
        return _CATALOGUE + "".join(lines)

    @cached_property
    def tools(self) -> list[SkillTool]:
        """The tools to offer: none without skills, and `run_skill_script` only on opt-in."""
        if not self._skills:
            return []
        name = _string("The skill's name.")
        tools = [
            SkillTool(
                "list_skills",
                "Search the skills, best match first. Without a query, list them by name.",
                _object(
                    [],
                    query=_string("A few keywords: the task, and the products or formats in it."),
                    cursor=_string("The next_cursor of the previous page of the same query."),
                    limit={"type": "integer", "description": "The most skills to return."},
                ),
                self.list_skills,
            ),
            SkillTool(
                "load_skill",
                "Get a skill's instructions, and the list of its files.",
                _object(["name"], name=name),
                self.load_skill,
            ),
            SkillTool(
                "load_skill_resource",
                "Read a file that a skill refers to, or list a folder.",
                _object(
                    ["name", "path"],
                    name=name,
                    path=_string("Relative to the skill's folder, such as references/api.md."),
                ),
                self.load_skill_resource,
            ),
        ]
        if any(skill.entry["scripts"] for skill in self._skills.values()):
            tools.append(
                SkillTool(
                    "run_skill_script",
                    "Run a script of a skill whose instructions offer this tool, once a person "
                    "approves. Returns its exit code and output.",
                    _object(
                        ["name", "path"],
                        name=name,
                        path=_string("Relative to the skill's folder, such as scripts/check.py."),
                        arguments={
                            "type": "array",
                            "items": {"type": "string"},
                            "description": "Passed to the script as they are, with no shell.",
                        },
                    ),
                    self.run_skill_script,
                    needs_approval=True,
                    destination=self._code_of,
                    artifact=self._baked,
                )
            )
        return tools

    def plugin_of(self, name: str) -> str | None:
        """The plugin that a skill comes from; `None` for an own skill or an unknown name."""
        skill = self._skills.get(name)
        return skill.entry["plugin"] if skill else None

    def list_skills(self, query: str = "", cursor: str = "", limit: int | None = None) -> Json:
        """One page: `skills` (`name`, `description`), `total`, and `next_cursor` if more follow."""
        if not re.fullmatch(r"[0-9]{0,9}", cursor):
            raise SkillError("`cursor` must be the next_cursor of an earlier page, or be left out.")
        if limit is not None and limit < 1:
            raise SkillError("`limit` must be 1 or more.")
        searching = bool(query.strip(" *"))
        names = self._index.search(query) if searching else self._listed
        start = int(cursor or 0)
        count = limit or (_SEARCH_RESULTS if searching else len(names))
        found = _fitting(
            (
                {"name": name, "description": self._skills[name].description}
                for name in names[start : start + count]
            ),
            PAGE_BYTES - 100,
            lambda item: _size(json.dumps(item, ensure_ascii=False)) + len(", "),
        )
        page: Json = {"skills": found, "total": len(names)}
        if start + len(found) < len(names):
            page["next_cursor"] = str(start + len(found))
        elif searching and not names:
            page["hint"] = "Nothing matched. Try other words, or no query to list every skill."
        return page

    def load_skill(self, name: str) -> str:
        """The whole of SKILL.md, followed by the skill's files and its plugin's tool prefixes."""
        skill = self._find(name)
        document = f"{skill.folder}/SKILL.md"
        text = skill.artifact.read(document).decode("utf-8-sig", "replace")
        notes = []
        if files := [path for path in skill.artifact.files_under(skill.folder) if path != document]:
            notes.append(f"Files of this skill, for load_skill_resource:\n{_listing(skill, files)}")
        if skill.entry["scripts"]:
            notes.append("Run this skill's scripts with run_skill_script.")
        if prefixes := [
            f"- {server['id']}: " + (f"{server['prefix']}_<tool>" if server["prefix"] else "<tool>")
            for artifact, server in self._servers
            if artifact is skill.artifact and server["plugin"] == skill.entry["plugin"]
        ]:
            notes.append("\n".join(["The tools of its servers are named:", *prefixes]))
        return "\n\n".join([text, "---", *notes]) if notes else text

    def load_skill_resource(self, name: str, path: str) -> Result:
        """A file of the skill's plugin (for an own skill, of `skills/`), or a folder's listing."""
        skill = self._find(name)
        target = skill.locate(path)
        if target not in skill.artifact.files:
            return _listing(skill, skill.artifact.files_under(target))
        if skill.artifact.files[target]["size"] > RESOURCE_BYTES:
            raise SkillError(f"`{path}` is over the limit of {RESOURCE_BYTES >> 20} MiB.")
        data = skill.artifact.read(target)
        kind = _media_type(target)
        if data and kind in _ATTACHABLE:
            return Binary(path, kind, data)
        if b"\0" not in data:
            try:
                return data.decode("utf-8-sig")
            except UnicodeDecodeError:
                pass
        return {"path": path, "mime_type": kind, "base64": base64.b64encode(data).decode()}

    def run_skill_script(self, name: str, path: str, arguments: Sequence[str] = ()) -> Json:
        """Run a script in the skill's own folder. Approval is the caller's duty."""
        skill = self._find(name)
        if not skill.entry["scripts"]:
            raise SkillError(f"The scripts of `{name}` are not enabled in this agent.")
        target = skill.locate(path)
        # The opt-in is for one skill, so it does not extend to its neighbours' files.
        if target not in skill.artifact.files or not target.startswith(f"{skill.folder}/"):
            raise SkillError(f"`{path}` is not a file in the folder of the skill `{name}`.")
        skill.artifact.require(skill.folder)
        try:
            return run_script(
                skill.artifact.path(target), arguments, skill.artifact.path(skill.folder)
            )
        except (OSError, ValueError) as error:
            raise SkillError(f"`{path}` could not be started: {error}") from None

    def _code_of(self, arguments: Json) -> list[str]:
        skill = self._skills.get(str(arguments.get("name")))
        paths = skill.artifact.files_under(skill.folder) if skill else []
        return [skill.artifact.files[path]["blake3"] for path in paths if skill]

    def _find(self, name: str) -> _Skill:
        if skill := self._skills.get(name):
            return skill
        near = suggest(name.lower(), self._listed)
        raise SkillError(f"No skill is named `{name}`." + (near or " Search with list_skills."))


def _media_type(path: str) -> str:
    # Python knows WebP only from 3.13 on.
    if path.lower().endswith(".webp"):
        return "image/webp"
    kind, compression = mimetypes.guess_type(path)
    return kind if kind and not compression else "application/octet-stream"


def _listing(skill: _Skill, paths: list[str]) -> str:
    lines = _fitting((f"- {path}\n" for path in skill.relative(paths)), PAGE_BYTES, _size)
    if len(lines) < len(paths):
        lines.append(f"and {len(paths) - len(lines)} more; give a folder as the path to list it.")
    return "".join(lines).rstrip("\n")


def _fitting(items: Iterable[T], room: int, size: Callable[[T], int]) -> list[T]:
    """The leading items that fit in `room`. The rest are never computed."""
    taken = []
    for item in items:
        room -= size(item)
        if room < 0:
            break
        taken.append(item)
    return taken


def _size(text: str) -> int:
    return len(text.encode())


def _string(description: str) -> Json:
    return {"type": "string", "description": description}


def _object(required: list[str], **properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _typed(key: str, value: Any, schema: Json) -> Any:
    """Models blur numbers and strings (`2048`, `5.0`, `"5"`), so either stands for the other."""
    kind = schema["type"]
    if kind == "array" and isinstance(value, list):
        return [_typed(key, item, schema["items"]) for item in value]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if kind == "string" and type(value) in (str, int, float):
        return str(value)
    if kind == "integer" and re.fullmatch(r"-?[0-9]{1,18}", str(value)):
        return int(value)
    raise SkillError(f"`{key}` must be of type {kind}.")
