//! Whom a server's process serves, as far as the build decides it.

use serde_json::{Value, json};

use crate::harness::Project;

fn with_server(args: Value) -> Project {
    let project = Project::new();
    project.package("notes", json!({"db": {"type": "stdio", "command": "node", "args": args}}));
    project
}

fn scope(project: &Project) -> String {
    let server = &project.build()["servers"][0];
    ["scope", "scope_from"].map(|key| server[key].as_str().unwrap()).join(" by ")
}

#[test]
fn a_server_that_names_its_data_folder_is_shared() {
    assert_eq!(scope(&with_server(json!(["--store", "${PLUGIN_DATA}/db"]))), "shared by data");

    let project = with_server(json!([]));
    project.write("plugins/notes/README.md", "PLUGIN_DATA").write("plugins/notes/hooks/a.sh", "$PLUGIN_DATA");
    assert_eq!(scope(&project), "conversation by default");
    project.write("plugins/notes/lib/store.js", "process.env.CLAUDE_PLUGIN_DATA");
    assert_eq!(scope(&project), "shared by data");
    project.write("agentbake.toml", "[servers.'notes/db']\nscope = 'user'");
    assert_eq!(scope(&project), "user by setting");
}

#[test]
fn a_compiled_server_is_searched_too() {
    let project = with_server(json!([]));
    project.write("plugins/notes/bin/server", format!("{}PLUGIN_DATA", "\0".repeat(1 << 20)));
    assert_eq!(scope(&project), "shared by data");
}

#[test]
fn a_wider_scope_or_fewer_approvals_is_a_high_risk() {
    let project = with_server(json!([]));
    project.run(&["build", "--out", "old"]).expect(0);
    for (line, status) in [("scope = 'shared'", 1), ("approve = false", 1), ("approve = 'writes'", 0)] {
        project.write("agentbake.toml", format!("[servers.'notes/db']\n{line}"));
        project.run(&["build", "--out", "new"]).expect(0);
        project.run(&["diff", "old", "new", "--fail-on", "high"]).expect(status);
    }
}

#[test]
fn a_wrong_value_is_refused_with_the_right_ones() {
    let project = with_server(json!([]));
    for (line, advice) in [
        ("scope = 'users'", "did you mean `user`"),
        ("max-connections = 0", "above zero"),
        ("approve = 'write'", "\"writes\""),
    ] {
        project.write("agentbake.toml", format!("[servers.'notes/db']\n{line}"));
        let run = project.run(&["check"]).expect(1);
        assert!((run.stdout + &run.stderr).contains(advice), "{line}");
    }
}

#[test]
fn install_says_that_a_server_is_shared() {
    let project = with_server(json!(["${PLUGIN_DATA}"]));
    project.shell("mv plugins/notes incoming");
    let summary = project.run(&["plugins", "install", "incoming"]).expect(0).stdout;
    assert!(summary.contains("one process serves every user"), "{summary}");
}
