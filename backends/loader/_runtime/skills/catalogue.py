"""Skills as the model meets them: a prompt, and tools to search, load and read them.

A framework module adds `Skills.prompt` to the system instruction, and wraps each of
`Skills.tools`. Nothing here imports a framework.
"""

import base64
import json
import mimetypes
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from .. import BakedError, Json, suggest
from ..artifact.folder import Artifact
from ..artifact.selection import Only, select
from ..search import Index
from .scripts import run_script
from .skill import Skill
from .tool import Binary, Result, SkillError, SkillTool, object_schema, text_schema

_SEARCH_RESULTS = 10
# A provider refuses a whole request over one attachment of a type that its model cannot read,
# and the conversation would carry that attachment from then on.
_ATTACHABLE = {"image/png", "image/jpeg", "image/webp", "application/pdf"}

T = TypeVar("T")


class Skills:
    """The skills of one or more artifacts, narrowed by `only`. Immutable and thread-safe.

    Creating one, `prompt` and `tools` do no I/O. Raises `BakedError` when `only` has an unknown
    name, or when two of the artifacts have a skill of one name.
    """

    def __init__(self, artifacts: Sequence[Artifact], only: Only) -> None:
        self._baked = artifacts[0]
        self._page_bytes: int = self._baked.limits["prompt_bytes"]
        self._servers = select(artifacts, "servers", only)
        self._skills: dict[str, Skill] = {}
        for artifact, entry in select(artifacts, "skills", only):
            if other := self._skills.get(entry["name"]):
                raise BakedError(
                    f"two skills are named `{entry['name']}`: "
                    f"{other.artifact.path(other.folder)} and {artifact.path(entry['path'])}"
                )
            self._skills[entry["name"]] = Skill(artifact, entry)
        visible = {name: skill for name, skill in self._skills.items() if not skill.entry["hidden"]}
        self._listed = sorted(visible)
        self._index = Index((name, visible[name].entry["description"]) for name in sorted(visible))

    @cached_property
    def prompt(self) -> str:
        """Text for the system instruction, never a template. Empty when no skill is listed."""
        if not self._listed:
            return ""
        prompts: dict[str, str] = self._baked.manifest["prompts"]
        lines = _fitting(
            (
                f"- {name}: {' '.join(self._skills[name].description.splitlines())}\n"
                for name in self._listed
            ),
            self._page_bytes - len(prompts["catalogue"]),
            _size,
        )
        if len(lines) < len(self._listed):
            return prompts["pointer"].format(count=len(self._listed))
        return prompts["catalogue"] + "".join(lines)

    @cached_property
    def tools(self) -> list[SkillTool]:
        """The tools to offer: none without skills, and `run_skill_script` only on opt-in."""
        if not self._skills:
            return []
        name = text_schema("The skill's name.")
        tools = [
            SkillTool(
                "list_skills",
                "Search the skills, best match first. Without a query, list them by name.",
                object_schema(
                    [],
                    query=text_schema(
                        "A few keywords: the task, and the products or formats in it."
                    ),
                    cursor=text_schema("The next_cursor of the previous page of the same query."),
                    limit={"type": "integer", "description": "The most skills to return."},
                ),
                self.list_skills,
            ),
            SkillTool(
                "load_skill",
                "Get a skill's instructions, and the list of its files.",
                object_schema(["name"], name=name),
                self.load_skill,
            ),
            SkillTool(
                "load_skill_resource",
                "Read a file that a skill refers to, or list a folder.",
                object_schema(
                    ["name", "path"],
                    name=name,
                    path=text_schema("Relative to the skill's folder, such as references/api.md."),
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
                    object_schema(
                        ["name", "path"],
                        name=name,
                        path=text_schema(
                            "Relative to the skill's folder, such as scripts/check.py."
                        ),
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
            self._page_bytes - 100,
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
        if skill.artifact.files[target]["size"] > (limit := self._baked.limits["resource_bytes"]):
            raise SkillError(f"`{path}` is over the limit of {limit >> 20} MiB.")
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
            return run_script(skill, target, arguments)
        except (OSError, ValueError) as error:
            raise SkillError(f"`{path}` could not be started: {error}") from None

    def _code_of(self, arguments: Json) -> list[str]:
        skill = self._skills.get(str(arguments.get("name")))
        paths = skill.artifact.files_under(skill.folder) if skill else []
        return [skill.artifact.files[path]["blake3"] for path in paths if skill]

    def _find(self, name: str) -> Skill:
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


def _listing(skill: Skill, paths: list[str]) -> str:
    room = skill.artifact.limits["prompt_bytes"]
    lines = _fitting((f"- {path}\n" for path in skill.relative(paths)), room, _size)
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
