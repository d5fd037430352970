//! A project in a temporary folder, and the built binary to run on it.
#![allow(dead_code, unused_imports, reason = "each test program uses a part of it")]

mod diagnostics;
mod packages;
mod pins;
mod rebuilds;
mod samples;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use walkdir::WalkDir;

pub use self::diagnostics::*;
pub use self::packages::*;
pub use self::pins::*;
pub use self::rebuilds::*;
pub use self::samples::*;

pub const BINARY: &str = env!("CARGO_BIN_EXE_agentbake");
pub const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Compares `text` with `snapshots/<group>/<name>.snap`.
pub fn snapshot(group: &str, name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(repository("snapshots").join(group));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// Compares a generated file of the repository with `text`; `AGENTBAKE_BLESS=1` rewrites it.
pub fn assert_generated(path: &str, text: &str) {
    let file = repository(path);
    if std::env::var_os("AGENTBAKE_BLESS").is_some() {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap_or_default() == text,
        "{path} is stale: run the tests with AGENTBAKE_BLESS=1"
    );
}

/// The folders in `folder`, sorted. There must be one, or a loop over them would test nothing.
pub fn folders(folder: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty(), "{} holds no folder", folder.display());
    folders.sort();
    folders
}

/// The mode and bytes of each file below `root`, and an empty entry for each folder.
pub fn tree(root: &Path) -> BTreeMap<String, (u32, Vec<u8>)> {
    let entries = WalkDir::new(root).min_depth(1).into_iter().map(Result::unwrap);
    let entry = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(root).unwrap().to_string_lossy().into_owned();
        match entry.file_type().is_file() {
            true => (
                path,
                (entry.metadata().unwrap().permissions().mode() & 0o777, fs::read(entry.path()).unwrap()),
            ),
            false => (path, (0, Vec::new())),
        }
    };
    entries.map(entry).collect()
}

pub fn skill_text(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Does {name}.\n---\n\n# {name}\n")
}

pub struct Project {
    temporary: tempfile::TempDir,
    pub root: PathBuf,
}

impl Project {
    pub fn new() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().join("project");
        fs::create_dir(&root).unwrap();
        Self { temporary, root }
    }

    /// A path beside the project.
    pub fn outside(&self, path: &str) -> PathBuf {
        self.temporary.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Copies the folder `from` to `to` in the project, writable whatever it was.
    pub fn copy(&self, from: &Path, to: &str) -> &Self {
        for (path, (mode, bytes)) in tree(from).into_iter().filter(|(_, (mode, _))| *mode != 0) {
            let path = Path::new(to).join(path);
            self.write(path.to_str().unwrap(), bytes);
            fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(mode | 0o200)).unwrap();
        }
        self
    }

    /// A valid skill, named after `folder`.
    pub fn skill(&self, folder: &str) -> &Self {
        self.write(&format!("{folder}/SKILL.md"), skill_text(folder.rsplit('/').next().unwrap()))
    }

    /// An Agent Plugins package in `plugins/<name>`, with `servers` unless that is null.
    pub fn package(&self, name: &str, servers: Value) -> &Self {
        let manifest =
            json!({"$schema": format!("{SCHEMAS}/plugin.schema.json"), "name": name, "version": "1.0.0"});
        if !servers.is_null() {
            let servers = json!({"$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": servers});
            self.write(&format!("plugins/{name}/mcp.json"), format!("{servers:#}\n"));
        }
        self.write(&format!("plugins/{name}/plugin.json"), format!("{manifest:#}\n"))
    }

    /// Runs a shell line in the project, for what git cannot hold: links, FIFOs, huge files.
    pub fn shell(&self, line: &str) -> &Self {
        let mut shell = Command::new("sh");
        let done =
            shell.args(["-ec", line]).env("AGENTBAKE", BINARY).current_dir(&self.root).output().unwrap();
        assert!(done.status.success(), "{line}\n{}", String::from_utf8_lossy(&done.stderr));
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(&self.root).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Builds, which must succeed, and returns `manifest.json`.
    #[track_caller]
    pub fn build(&self) -> Value {
        self.run(&["build"]).expect(0);
        self.json("baked/manifest.json")
    }

    /// The diagnostics of `check`.
    pub fn diagnostics(&self) -> Vec<Value> {
        self.run(&["check", "--format", "json"]).diagnostics()
    }

    /// The diagnostics of `check`, each as "severity code".
    pub fn faults(&self) -> Vec<String> {
        let fault = |found: &Value| {
            format!("{} {}", found["severity"].as_str().unwrap(), found["code"].as_str().unwrap())
        };
        self.diagnostics().iter().map(fault).collect()
    }
}

#[derive(Debug)]
pub struct Run {
    /// -1 after a signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let run = Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
        run
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn diagnostics(&self) -> Vec<Value> {
        self.json()["diagnostics"].as_array().unwrap().clone()
    }
}

/// The string under `key` in each item of a JSON list.
pub fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}
