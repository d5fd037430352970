"""A tool that the loader itself provides, ready for a framework to wrap."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .. import LOG, BakedError, Json
from ..artifact.folder import Artifact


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
            LOG.error("%s failed: %s", self.name, error)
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


def text_schema(description: str) -> Json:
    return {"type": "string", "description": description}


def object_schema(required: list[str], **properties: Json) -> Json:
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
