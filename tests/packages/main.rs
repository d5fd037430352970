//! The `plugins` commands, and the binary's side of attaching.

mod archives;
mod attach;
mod faults;
mod git;
#[path = "../harness/mod.rs"]
mod harness;
mod install;
mod lock;
mod output;
mod private;
mod reach;
mod settings;
mod shipping;
mod upgrade;
mod zip;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{BINARY, Project, Run, SCHEMAS};

fn manifest(name: &str, version: &str) -> String {
    json!({"$schema": format!("{SCHEMAS}/plugin.schema.json"), "name": name, "version": version}).to_string()
}

fn servers(servers: Value) -> String {
    json!({"$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": servers}).to_string()
}

fn remote(host: &str) -> Value {
    json!({"type": "streamable-http", "url": format!("https://{host}.example.com/mcp")})
}

/// Assembled, so that no scanner takes the repository for a leak.
fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

impl Project {
    /// A package in the folder `../source`, named `acme`, with the skill `review`.
    fn source(&self, version: &str) -> &Self {
        self.write("../source/plugin.json", manifest("acme", version)).skill("../source/skills/review")
    }

    fn plugins(&self, args: &[&str]) -> Run {
        self.run(&[&["plugins"], args].concat())
    }

    /// Runs a command that must succeed, and gives its JSON.
    #[track_caller]
    fn done(&self, args: &[&str]) -> Value {
        self.plugins(&[args, &["--format", "json"]].concat()).expect(0).json()
    }

    /// Runs a command that must fail with `error` in 64 MB and change nothing, and gives its message.
    #[track_caller]
    fn refused(&self, args: &[&str], error: &str) -> String {
        let before = self.everything();
        let run = Run::of(self.in_64_mb().arg("plugins").args(args).args(["--format", "json"]));
        let json = run.expect(if error == "internal_error" { 2 } else { 1 }).json();
        assert_eq!(json["error"], error, "{json:#}");
        assert!(self.everything() == before, "the project changed: {:?}", self.everything().keys());
        json["message"].as_str().unwrap().to_owned()
    }

    fn in_64_mb(&self) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -d 62500 && exec \"$0\" \"$@\"", BINARY]);
        command.env("RAYON_NUM_THREADS", "2").current_dir(&self.root);
        command
    }

    fn everything(&self) -> BTreeMap<String, (u32, Vec<u8>)> {
        harness::tree(&self.root)
    }

    fn version(&self) -> String {
        self.json("plugins/acme/plugin.json")["version"].as_str().unwrap().to_owned()
    }

    fn states(&self) -> Vec<String> {
        harness::column(&self.done(&["list"])["plugins"], "state").into_iter().map(str::to_owned).collect()
    }

    fn delete(&self, path: &str) {
        fs::remove_dir_all(self.root.join(path)).unwrap();
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
