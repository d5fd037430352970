//! Making packages, and running the `plugins` commands on them.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{BINARY, Project, Run, SCHEMAS, column, tree};

pub fn manifest(name: &str, version: &str) -> String {
    json!({"$schema": format!("{SCHEMAS}/plugin.schema.json"), "name": name, "version": version}).to_string()
}

pub fn servers(servers: Value) -> String {
    json!({"$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": servers}).to_string()
}

pub fn remote(host: &str) -> Value {
    json!({"type": "streamable-http", "url": format!("https://{host}.example.com/mcp")})
}

impl Project {
    /// A package in the folder `../source`, named `acme`, with the skill `review`.
    pub fn source(&self, version: &str) -> &Self {
        self.write("../source/plugin.json", manifest("acme", version)).skill("../source/skills/review")
    }

    pub fn plugins(&self, args: &[&str]) -> Run {
        self.run(&[&["plugins"], args].concat())
    }

    /// Runs a command that must succeed, and gives its JSON.
    #[track_caller]
    pub fn done(&self, args: &[&str]) -> Value {
        self.plugins(&[args, &["--format", "json"]].concat()).expect(0).json()
    }

    /// Runs a command that must fail with `error` in 64 MB and change nothing, and gives its message.
    #[track_caller]
    pub fn refused(&self, args: &[&str], error: &str) -> String {
        let before = self.everything();
        let run = Run::of(self.in_64_mb().arg("plugins").args(args).args(["--format", "json"]));
        let json = run.expect(if error == "internal_error" { 2 } else { 1 }).json();
        assert_eq!(json["error"], error, "{json:#}");
        assert!(self.everything() == before, "the project changed: {:?}", self.everything().keys());
        json["message"].as_str().unwrap().to_owned()
    }

    pub fn in_64_mb(&self) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -d 62500 && exec \"$0\" \"$@\"", BINARY]);
        command.env("RAYON_NUM_THREADS", "2").current_dir(&self.root);
        command
    }

    pub fn everything(&self) -> BTreeMap<String, (u32, Vec<u8>)> {
        tree(&self.root)
    }

    pub fn version(&self) -> String {
        self.json("plugins/acme/plugin.json")["version"].as_str().unwrap().to_owned()
    }

    pub fn states(&self) -> Vec<String> {
        column(&self.done(&["list"])["plugins"], "state").into_iter().map(str::to_owned).collect()
    }

    pub fn delete(&self, path: &str) {
        fs::remove_dir_all(self.root.join(path)).unwrap();
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

/// A new project with the ZIP that `result` names installed, and its manifest.
pub fn elsewhere(project: &Project, result: &Value) -> (Project, Value) {
    let other = Project::new();
    let installed =
        other.done(&["install", project.root.join(result["path"].as_str().unwrap()).to_str().unwrap()]);
    let manifest = other.build();
    assert_eq!(
        (&installed["digest"], &manifest["plugins"][0]["digest"]),
        (&result["digest"], &result["digest"])
    );
    (other, manifest)
}

pub fn notes(result: &Value) -> String {
    result["left_out"]
        .as_array()
        .unwrap()
        .iter()
        .map(|note| format!("{}\n", note.as_str().unwrap()))
        .collect()
}
