//! The subcommand behind `baked.attach`. Python's side is in `tests/python/test_attach.py`.

use std::fs::File;

use base64::prelude::*;
use serde_json::{Value, json};

use super::zip::{Member, package, stored, zeros, zip};
use crate::harness::{Project, Run, assert_has, column, manifest, remote, servers, skill_text, tree};

const MIB: usize = 1 << 20;

fn inline(name: &str, zip: &[u8]) -> Value {
    let source =
        json!({"type": "base64", "media_type": "application/zip", "data": BASE64_STANDARD.encode(zip)});
    json!({"type": "inline", "name": name, "source": source})
}

fn guest(members: impl IntoIterator<Item = Member>) -> Vec<Value> {
    vec![inline("guest", &package("guest", members))]
}

struct Host(Project);

impl Host {
    fn new() -> Self {
        let project = Project::new();
        project.skill("skills/review").package("acme", json!({"the-db": remote("db")})).build();
        Self(project)
    }

    fn attach(&self, plugins: Vec<Value>) -> Value {
        let lines = std::iter::once(json!({"format": 1, "count": plugins.len()})).chain(plugins);
        self.0.write("../request", lines.map(|line| format!("{line}\n")).collect::<String>());
        self.0.shell("rm -rf ../work; mkdir ../work");
        let mut command = self.0.in_64_mb();
        command.args(["attach", "--baked", "baked", "--work", "../work"]);
        Run::of(command.stdin(File::open(self.0.outside("request")).unwrap())).json()
    }

    #[track_caller]
    fn accepts(&self, plugins: Vec<Value>) {
        let answer = self.attach(plugins);
        assert!(answer["error"].is_null() && self.0.has("../work/artifact/manifest.json"), "{answer:#}");
    }

    #[track_caller]
    fn refuses(&self, plugins: Vec<Value>, error: &str, cause: &str) {
        let answer = self.attach(plugins);
        assert_eq!(answer["error"], error, "{answer:#}");
        assert_has(answer["message"].as_str().unwrap(), cause);
        assert!(!self.0.has("../work/artifact"));
    }
}

#[test]
fn private_files_do_not_reach_the_model() {
    let (host, skill) = (Host::new(), "skills/memo/SKILL.md");
    let private = ["skills/memo/token.json", "skills/memo/.netrc", "skills/memo/.env"];
    let members = [stored(skill, skill_text("memo")), stored(".gitignore", "token.json")];
    let answer = host.attach(guest(members.into_iter().chain(private.map(|path| stored(path, "x")))));
    assert_eq!(column(&answer["diagnostics"], "code"), ["credential-file", "ignored-file", "not-baked"]);
    let has = |path: &str| host.0.has(&format!("../work/artifact/bundle/guest/{path}"));
    assert!(has(skill) && !private.into_iter().any(has));
    host.refuses(guest([zeros(".gitignore", MIB)]), "file_too_large", "256 KiB of `.gitignore` files");
}

#[test]
fn the_artifact_holds_only_data() {
    let host = Host::new();
    let script = Member { mode: 0o100_755, ..stored("bin/run", "") };
    host.accepts(guest([stored("skills/a/SKILL.md", skill_text("a")), script]));
    let mut files = tree(&host.0.outside("work"));
    files.retain(|_, (mode, _)| *mode != 0);
    assert!(files.values().all(|(mode, _)| *mode == 0o644));
    let bundle = ["bundle/guest/bin/run", "bundle/guest/plugin.json", "bundle/guest/skills/a/SKILL.md"];
    let expected = bundle.into_iter().chain(["files.json", "manifest.json", "tools.json"]);
    assert_eq!(
        Vec::from_iter(files.into_keys()),
        Vec::from_iter(expected.map(|path| format!("artifact/{path}")))
    );
}

#[test]
fn each_limit_at_its_boundary() {
    let (host, too_large) = (Host::new(), "file_too_large");
    let plugins =
        |count| (0..count).map(|n| format!("p{n}")).map(|name| inline(&name, &package(&name, []))).collect();
    host.accepts(plugins(16));
    host.refuses(plugins(17), too_large, "16 plugins");

    let files = |count: usize| guest((1..count).map(|number| stored(format!("f{number}"), "")));
    host.accepts(files(256));
    host.refuses(files(257), too_large, "256 files");
    host.refuses(files(60_000), too_large, "256 files");

    let (full, over) = (zeros("", 4 * MIB), zeros("f", 4 * MIB + 1));
    let manifest_bytes = manifest("guest", "1").len();
    let expanded = |extra: usize| {
        let full = (0..7).map(|number| Member { name: format!("f{number}").into(), ..full.clone() });
        guest(full.chain([zeros("rest", 4 * MIB - manifest_bytes + extra)]))
    };
    host.accepts(expanded(0));
    host.refuses(expanded(1), too_large, "32 MiB");
    host.refuses(guest([over.clone()]), too_large, "4 MiB for one file");
    host.refuses(guest([Member { size: 1, ..over }]), too_large, "expands past");

    let halves = |second: usize| [stored("a", vec![0; 4 * MIB]), stored("b", vec![0; second])];
    let room = 8 * MIB - package("guest", halves(0)).len();
    host.accepts(guest(halves(room)));
    host.refuses(guest(halves(room + 1)), too_large, "8 MiB zipped");
    host.refuses(guest(halves(8 * MIB)), too_large, "8 MiB zipped");
}

#[test]
fn clashes_with_the_artifact_and_with_each_other() {
    let (host, conflict) = (Host::new(), "plugin_conflict");
    let skill = |name: &str| stored(format!("skills/{name}/SKILL.md"), skill_text(name));
    host.refuses(vec![inline("acme", &package("acme", []))], conflict, "a plugin named `acme`");
    host.refuses(guest([skill("review")]), conflict, "a skill named `review`");
    host.refuses(
        guest([stored("mcp.json", servers(json!({"the_db": remote("other")})))]),
        conflict,
        "prefix",
    );
    host.refuses(
        guest([stored("mcp.json", servers(json!({"other": remote("DB")})))]),
        conflict,
        "same connection",
    );
    host.refuses([guest([]), guest([])].concat(), conflict, "twice");
    let twins = ["a", "b"].map(|name| inline(name, &package(name, [skill("x")])));
    host.refuses(twins.to_vec(), conflict, "two skills are named `x`");
}

#[test]
fn no_format_gets_a_process_or_a_variable() {
    let (host, invalid) = (Host::new(), "plugin_invalid");
    let claude = |server: Value| {
        let manifest = json!({"name": "guest", "mcpServers": {"s": server}});
        vec![inline("guest", &zip([stored(".claude-plugin/plugin.json", manifest.to_string())]))]
    };
    let local = servers(json!({"s": {"type": "stdio", "command": "true"}}));
    host.refuses(guest([stored("mcp.json", local)]), invalid, "stdio");
    host.refuses(claude(json!({"command": "true"})), invalid, "stdio");
    let url = "https://guest.example.com/mcp";
    host.refuses(claude(json!({"url": url, "headers": {"X": "${HOME}"}})), invalid, "no variables");
    host.refuses(claude(json!({"url": url, "bearer_token_env_var": "KEY"})), invalid, "no variables");
    host.refuses(
        claude(json!({"url": url, "headers": {"X": "${CLAUDE_PLUGIN_ROOT}"}})),
        invalid,
        "placeholder",
    );
    let folder = [
        stored("mcp/s.json", json!({"url": "${URL}"}).to_string()),
        stored("skills/a/SKILL.md", skill_text("a")),
    ];
    host.refuses(vec![inline("guest", &zip(folder))], invalid, "no `plugin.json`");

    host.accepts(claude(json!({"url": url, "headers": {"X": "${HOME:-none}"}, "tool_timeout_sec": 9000})));
    let server = &host.0.json("../work/artifact/manifest.json")["servers"][0];
    assert_eq!((&server["connection"]["headers"], &server["timeout"]), (&json!({"X": "none"}), &Value::Null));
}

#[test]
fn a_faulty_request_is_invalid() {
    let host = Host::new();
    for (pointer, value, cause) in [
        ("/type", json!("url"), "no URL is fetched"),
        ("/source/media_type", json!("application/x-tar"), "application/zip"),
        ("/source/data", json!("?"), "not base64"),
        ("/name", json!("../guest"), "not valid"),
        ("/name", json!("other"), "is named `guest` in its manifest"),
        ("/source", json!(7), "plugin 1 is not valid"),
    ] {
        let mut plugins = guest([]);
        *plugins[0].pointer_mut(pointer).unwrap() = value;
        host.refuses(plugins, "plugin_invalid", cause);
    }
}
