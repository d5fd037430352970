"""One skill, and the baked files that it may refer to."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from .. import Json, suggest
from ..artifact.folder import Artifact
from .tool import SkillError


class Skill(NamedTuple):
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
        limit = self.artifact.limits["description_characters"]
        return text[: limit - 1] + "…" if len(text) > limit else text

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
