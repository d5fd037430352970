//! `build`, `check` and `list`, through the built binary.

#[path = "../harness/mod.rs"]
mod harness;

mod agreement;
mod artifact;
mod config;
mod conflicts;
mod corpus;
mod credentials;
mod faults;
mod files;
mod packages;
mod planted;
mod private;
mod properties;
mod scope;
mod servers;
mod skills;
mod watch;

use harness::Project;
use serde_json::json;

/// A project with one of everything.
fn sample() -> Project {
    let project = Project::new();
    let servers = json!({
        "db": {"type": "stdio", "command": "./run/server", "args": ["--data", "${PLUGIN_DATA}/db"], "env": {"MODE": "read"}},
        "events": {"type": "sse", "url": "https://events.example.com/sse"},
    });
    project
        .package("acme", servers)
        .skill("plugins/acme/skills/review")
        .write("plugins/acme/run/server", "#!/bin/sh\n");
    project.write("plugins/acme/commands/review.md", "Review it.\n");
    project
        .skill("plugins/sales/skills/quote")
        .write("plugins/sales/mcp/crm.toml", "url = 'https://crm.example.com/mcp'\n");
    project
        .skill("skills/office/memo")
        .write("skills/office/memo/assets/logo.png", b"\x89PNG\r\n\x1a\n\0\xff");
    project.write(
        "mcp/docs.json",
        r#"{"url": "${DOCS_URL}", "headers": {"Authorization": "Bearer ${DOCS_TOKEN:-}"}, "timeout": 5}"#,
    );
    project.write(
        "agentbake.toml",
        "name = 'sample'\n[plugins.acme]\nallow-env = ['DB_HOST']\n[servers.'acme/db']\ntools = ['query', 'drop']\napprove = ['drop']\nrequired = true\n[skills.memo]\nscripts = true\n",
    );
    project
}

/// What a clean build of the project's present sources gives.
fn clean_build(project: &Project) -> std::collections::BTreeMap<String, (u32, Vec<u8>)> {
    project.run(&["build", "--out", "clean"]).expect(0);
    let clean = harness::tree(&project.root.join("clean"));
    std::fs::remove_dir_all(project.root.join("clean")).unwrap();
    clean
}

/// Fails with the paths that differ, not with every byte of both.
#[track_caller]
fn assert_same<V: PartialEq>(
    a: &std::collections::BTreeMap<String, V>,
    b: &std::collections::BTreeMap<String, V>,
) {
    let differing: Vec<_> = a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path)).collect();
    assert!(differing.is_empty(), "{differing:?}");
}

/// The binary under `strace`; `None`, with a note, where that is not installed.
fn traced(project: &Project, options: &[&str], args: &[&str]) -> Option<harness::Run> {
    use std::process::Command;
    if Command::new("strace").arg("-V").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "CI must install strace");
        eprintln!("skipped: strace is not installed");
        return None;
    }
    let mut command = Command::new("strace");
    command
        .args(["-f", "-qq", "-o"])
        .arg(project.outside("trace"))
        .args(options)
        .arg(harness::BINARY)
        .args(args);
    Some(harness::Run::of(command.current_dir(&project.root)))
}
