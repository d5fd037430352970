use serde_json::{Value, json};

use crate::harness::{Project, column, declare, destructive, pin, tool};

const NONE: [&str; 0] = [];

#[test]
fn a_lock_of_format_1_holds_in_every_release() {
    let project = Project::new();
    project
        .package("acme", json!({"fs": {"type": "stdio", "command": "node", "args": ["${PLUGIN_ROOT}/fs.js"], "env": {"B": "2", "A": "1"}, "cwd": "${PLUGIN_DATA}"}}))
        .write("agentbake.toml", "[plugins.acme]\nallow-env = [\"PROFILE\"]\n")
        .write("mcp/web.json", r#"{"url": "https://${HOST:-a.example}/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}}"#)
        .write("tools.lock", include_str!("format-1.lock"));
    project.build();
    assert_eq!(
        project.json("baked/tools.json")["servers"],
        json!({"acme/fs": [], "web": [tool("fetch", "Gets a page.\n\nFollows links.")]})
    );
}

#[test]
fn only_the_connection_makes_a_pin_stale() {
    let project = Project::new();
    pin(&project, json!({"db": [tool("a", "")]}));
    let lock = project.read("tools.lock");
    project.write("tools.lock", format!("\u{FEFF}{}", lock.replace('\n', "\r\n")));
    project
        .shell("rm mcp/db.json")
        .write("mcp/db.toml", "command = 'db-server'\nprefix = 'x'\ntimeout = 5\napprove = true\n");
    assert_eq!(project.faults(), NONE);
    assert_eq!(project.build()["servers"][0]["pinned"], true);

    for line in ["args = ['']", "env = { A = '${A}' }", "cwd = 'mcp'"] {
        project.write("mcp/db.toml", format!("command = 'db-server'\n{line}\n"));
        assert_eq!(project.faults(), ["error stale-pin"], "{line}");
    }
    project.run(&["pin", "--remove", "db"]).expect(0);
    assert_eq!(project.build()["servers"][0]["pinned"], false);
}

#[test]
fn an_excluded_server_keeps_its_pin_and_a_deleted_one_loses_it() {
    let project = Project::new();
    let lock = json!({"format": 1, "servers": {"acme/db": {"connection": "0", "tools": []}}});
    project.skill("skills/a").package("acme", json!({"db": {"type": "stdio", "command": "db"}}));
    project.write("tools.lock", lock.to_string());
    for setting in ["enabled = false", "exclude-servers = ['db']"] {
        project.write("agentbake.toml", format!("[plugins.acme]\n{setting}\n"));
        assert_eq!(project.faults(), NONE);
        project.run(&["pin"]).expect(0);
        assert_eq!(project.json("tools.lock"), lock);
    }

    project.shell("rm -r plugins agentbake.toml");
    assert_eq!(project.faults(), ["warning unused-pin"]);
    project.run(&["pin", "--check"]).expect(1);
    project.run(&["pin"]).expect(0);
    assert_eq!(project.json("tools.lock")["servers"], json!({}));
}

#[test]
fn a_lock_that_cannot_be_read_fails_the_build_and_is_never_replaced() {
    let entry = |tools: Value| {
        json!({"format": 1, "servers": {"db": {"connection": "0", "tools": tools}}}).to_string()
    };
    let locks = [
        (String::new(), "not valid JSON"),
        ("{\n<<<<<<< HEAD\n".to_owned(), "restore it"),
        ("[]".to_owned(), "lacks `format`"),
        (r#"{"format": 2, "pins": 0}"#.to_owned(), "upgrade agentbake"),
        (entry(json!(3)), "a list of tools"),
        (entry(json!(["a"])), "lacks `name`"),
        (entry(json!([{"name": "a"}])), "lacks `inputSchema`"),
        (entry(json!([tool("a", ""), tool("a", "")])), "given twice"),
    ];
    for (lock, said) in locks {
        let project = Project::new();
        declare(&project, "db");
        project.write("tools.lock", &lock);
        for command in ["build", "pin"] {
            let run = project.run(&[command]).expect(1);
            assert!(run.stderr.contains(said), "{lock}: {}", run.stderr);
        }
        assert_eq!(project.read("tools.lock"), lock);
    }
}

#[test]
fn pin_refuses_a_name_that_means_no_server_or_two() {
    let project = Project::new();
    project.package("a", json!({"db": {"type": "stdio", "command": "a"}}));
    project.package("b", json!({"db": {"type": "stdio", "command": "b"}}));
    project.write("agentbake.toml", "[servers.'a/db']\nprefix = 'a'\n");
    assert!(project.run(&["pin", "db"]).expect(2).stderr.contains("`a/db` or `b/db`"));
    assert!(project.run(&["pin", ".", "a/bd"]).expect(2).stderr.contains("did you mean `a/db`?"));
    assert!(project.run(&["pin", "--python", "false"]).expect(1).stderr.contains("no readable answer"));
    assert!(!project.has("tools.lock"));
}

#[test]
fn a_prefixed_name_in_a_list_is_explained() {
    let project = Project::new();
    pin(&project, json!({"db": [tool("drop", "")]}));
    project.write("agentbake.toml", "[servers.db]\ntools = ['db_drop']\n");
    assert!(project.diagnostics()[0]["help"].as_str().unwrap().starts_with("write `drop`"));
}

#[test]
fn a_flag_in_a_description_is_no_hidden_text() {
    let project = Project::new();
    let scotland = "\u{1F3F4}\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}";
    pin(&project, json!({"db": [tool("weather", &format!("In {scotland}"))]}));
    assert_eq!(project.faults(), NONE);
}

#[test]
fn only_exposed_tools_are_judged() {
    let project = Project::new();
    let mut hidden = tool("hidden", "");
    hidden["inputSchema"]["properties"] = json!({"a": {"enum": ["x\u{2066}"]}});
    pin(
        &project,
        json!({"load": [tool("skill", ""), destructive("drop"), hidden, tool("a.b", ""), tool("a_b", "")]}),
    );
    project.write("agentbake.toml", "[servers.load]\napprove = false");
    assert_eq!(
        project.faults(),
        ["error duplicate-tool", "warning hidden-unicode", "warning unapproved-tool", "warning renamed-tool"]
    );
    assert_eq!(
        column(&project.diagnostics()[1]["labels"], "message"),
        ["its `inputSchema.properties.a.enum` has U+2066"]
    );

    project.write("agentbake.toml", "[servers.load]\ntools = ['drop', 'a.b']\napprove = true\n");
    assert_eq!(project.faults(), NONE);
}

#[test]
fn names_collide_across_different_prefixes() {
    let project = Project::new();
    pin(&project, json!({"git": [tool("hub_search", "")], "git_hub": [tool("search", "")]}));
    assert_eq!(project.faults(), ["error duplicate-tool"]);
}

#[test]
fn too_many_tools_counts_the_skill_tools_and_minds_the_budget() {
    let project = Project::new();
    pin(&project, json!({"db": Vec::from_iter((0..126).map(|n| tool(&format!("t{n}"), "")))}));
    project.write("agentbake.toml", "tool-budget = 126\n");
    assert_eq!(project.faults(), NONE);
    project.skill("skills/a");
    assert_eq!(project.faults(), ["warning too-many-tools"]);
    project.write("agentbake.toml", "tool-budget = 125\n");
    assert_eq!(project.faults(), NONE);
}
