"""A project on disk that a test writes, builds with the real binary, and imports."""

import importlib
import importlib.util
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
BINARY = Path(
    os.environ.get("AGENTBAKE_BIN", HERE.parents[1] / "target/debug/agentbake")
).absolute()
SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"

_packages = itertools.count()


def load(folder):
    """Import an artifact under a new package name. The `project` fixture unloads it."""
    name = f"baked_under_test_{next(_packages)}"
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def module(package, name):
    """A public module of a loaded artifact, such as `adk`."""
    assert not name.startswith("_")
    return importlib.import_module(f"{package.__name__}.{name}")


def unload_all():
    for name in [name for name in sys.modules if name.startswith("baked_under_test_")]:
        loaded = sys.modules.pop(name)
        if "." not in name:
            loaded.close()


def tool(name, description="Does a thing.", **more):
    """A tool for `Project.listing`."""
    return {"name": name, "description": description, "inputSchema": {"type": "object"}, **more}


class Project:
    def __init__(self, root):
        self.root = root
        self.baked = root / "baked"
        self.journals = root.with_name(f"{root.name}-journals")
        self.journals.mkdir(parents=True)
        root.mkdir()

    def write(self, path, content):
        """Write text, bytes, or anything else as JSON."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def skill(self, name, description="Does a thing.", body="Do it well.", plugin=None):
        """Write a skill, and give its folder relative to the project."""
        folder = f"plugins/{plugin}/skills/{name}" if plugin else f"skills/{name}"
        quoted = json.dumps(description, ensure_ascii=False)
        self.write(f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: {quoted}\n---\n{body}\n")
        return folder

    def server(self, name, config=None, **settings):
        """Declare an own server; by default the tool server, over stdio."""
        self.write(f"mcp/{name}.json", {**(config or self.stdio(name)), **settings})

    def listing(self, name, tools, **settings):
        """Declare a server that lists `tools`, or change what it lists."""
        self.write(f"{name}.json", tools)
        arguments = [str(HERE / "listing_server.py"), f"{name}.json"]
        self.server(name, {"command": sys.executable, "args": arguments}, **settings)

    def stdio(self, label, extra=None):
        """The declaration of a tool server whose journal is `self.journal(label)`."""
        if extra is not None:
            self.offer(label, extra)
        script = HERE / "tool_server.py"
        return {"command": sys.executable, "args": [str(script), label, str(self.journals)]}

    def offer(self, label, extra):
        """Set the further tools that a stdio server has from its next start."""
        (self.journals / f"{label}.tools.json").write_text(json.dumps(extra))

    def plugin(self, name, servers=(), **declared):
        """Write an Agent Plugins package that ships the tool server, once for each of `servers`."""
        folder = f"plugins/{name}"
        self.write(
            f"{folder}/plugin.json", {"$schema": f"{SCHEMAS}/plugin.schema.json", "name": name}
        )
        if servers:
            source = (HERE / "tool_server.py").read_text()
            self.write(f"{folder}/bin/srv", f"#!{sys.executable}\n{source}").chmod(0o755)
            stdio = {"type": "stdio", "command": "./bin/srv", **declared}
            entries = {it: {**stdio, "args": [it, str(self.journals)]} for it in servers}
            self.write(
                f"{folder}/mcp.json",
                {"$schema": f"{SCHEMAS}/mcp.schema.json", "mcpServers": entries},
            )

    def journal(self, label, event=""):
        """The rest of each line of a stdio server's journal that starts with `event`."""
        file = self.journals / f"{label}.journal"
        lines = file.read_text().splitlines() if file.exists() else []
        return [line.removeprefix(event).strip() for line in lines if line.startswith(event)]

    def agentbake(self, *arguments, check=True):
        done = subprocess.run(
            [BINARY, *arguments],
            cwd=self.root,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def build(self):
        self.agentbake("build")
        return self

    def pin(self):
        """Build, with every server pinned."""
        self.agentbake("pin", "--python", sys.executable)
        self.build()
        for journal in self.journals.glob("*.journal"):
            journal.unlink()
        return self

    def limit(self, **limits):
        """Change the built manifest's limits. A running agent takes that for a rebuild."""
        manifest = json.loads((self.baked / "manifest.json").read_text())
        assert limits.keys() <= manifest["limits"].keys()
        manifest["limits"] |= limits
        manifest["digest"] += "+"
        self.write("baked/manifest.json", manifest)
        return self

    def retry_after(self, seconds):
        return self.limit(first_retry_seconds=seconds, last_retry_seconds=seconds)

    def load(self):
        return load(self.baked)

    def ship(self, destination):
        """Copy the artifact elsewhere, delete the project, and give the copy."""
        shutil.copytree(self.baked, destination)
        shutil.rmtree(self.root)
        return destination

    def python(self, *arguments, **options):
        """Run Python in the project's folder, where `import baked` works."""
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self.root,
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
            **options,
        )

    def command(self, *arguments, **options):
        """Run `python -m baked ...`."""
        return self.python("-m", "baked", *arguments, **options)
