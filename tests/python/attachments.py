"""Packages in the form that `attach` takes."""

import base64
import io
import json
import zipfile

from projects import SCHEMAS


def zipped(name, skills=(), servers=None, schemas=SCHEMAS, files=None):
    """The body of each skill is `<skill> from <name>`."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as out:
        out.writestr(
            "plugin.json", json.dumps({"$schema": f"{schemas}/plugin.schema.json", "name": name})
        )
        if servers:
            declared = {"$schema": f"{SCHEMAS}/mcp.schema.json", "mcpServers": servers}
            out.writestr("mcp.json", json.dumps(declared))
        for skill in skills:
            text = f"---\nname: {skill}\ndescription: Does {skill}.\n---\n{skill} from {name}\n"
            out.writestr(f"skills/{skill}/SKILL.md", text)
        for path, content in (files or {}).items():
            out.writestr(path, content)
    return archive.getvalue()


def inline(name, *arguments, data=None, **options):
    """Takes what `zipped` takes, or the ZIP as `data`."""
    text = base64.b64encode(data or zipped(name, *arguments, **options)).decode()
    source = {"type": "base64", "media_type": "application/zip", "data": text}
    return {"type": "inline", "name": name, "source": source}
