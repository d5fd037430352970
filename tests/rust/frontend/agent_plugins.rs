//! The Agent Plugins specification's rules, and its failure boundaries.

use serde_json::{Value, json};

use crate::harness::{Project, SCHEMAS, column, tree};

fn sound() -> Value {
    json!({"type": "sse", "url": "http://[::1]:8000/sse"})
}

#[test]
fn an_invalid_server_is_skipped_and_its_siblings_load() {
    let local = |key: &str, value: Value| json!({"type": "stdio", "command": "srv", key: value});
    let remote = |key: &str, value: Value| json!({"type": "streamable-http", "url": "https://example.com/mcp", key: value});
    for entry in [
        json!("text"),
        json!({"url": "https://example.com"}),
        remote("type", json!("http")),
        remote("command", json!("srv")),
        remote("url", json!("http://example.com")),
        remote("url", json!("http://localhost.example.com")),
        remote("url", json!("https://me@example.com")),
        remote("url", json!("https://example.com/#top")),
        remote("url", json!("/mcp")),
        remote("url", json!("ws://localhost")),
        remote("headers", json!({"X-A": "1", "x-a": "2"})),
        remote("headers", json!({"X A": "1"})),
        remote("headers", json!({"X-A": "1\r\nX-B: 2"})),
        local("timeout", json!(5)),
        local("command", json!("")),
        local("command", json!("srv --flag")),
        local("command", json!("/usr/bin/srv")),
        local("command", json!("bin/srv")),
        local("command", json!("./../srv")),
        local("command", json!("./outside/srv")),
        local("command", json!("${PLUGIN_ROOT}/srv")),
        local("args", json!([1])),
        local("env", json!({"PLUGIN_DATA": "x"})),
        local("cwd", json!("data")),
        local("cwd", json!("./outside")),
        local("cwd", json!("${PLUGIN_ROOT}/..")),
        local("cwd", json!("${PLUGIN_DATA}/a/../..")),
    ] {
        let project = Project::new();
        project
            .package("p", json!({"bad": entry, "good": sound()}))
            .skill("plugins/p/skills/a")
            .shell("ln -s ../../.. plugins/p/outside");
        let manifest = project.build();
        assert_eq!(
            (column(&manifest["servers"], "id"), column(&manifest["skills"], "name")),
            (vec!["p/good"], vec!["a"]),
            "{entry}"
        );
        assert!(column(&manifest["skipped"], "code").contains(&"invalid-server"), "{entry}");
    }
}

#[test]
fn a_missing_or_http_type_names_the_right_one() {
    let project = Project::new();
    project.package(
        "p",
        json!({"a": {"type": "http", "url": "https://a.example"}, "b": {"url": "https://b.example"}}),
    );
    let helps: Vec<_> = project
        .diagnostics()
        .iter()
        .map(|found| found["help"].as_str().unwrap().contains("streamable-http"))
        .collect();
    assert_eq!(helps, [true, true]);
}

#[test]
fn only_two_placeholders_are_expanded_and_only_in_three_fields() {
    let project = Project::new();
    let local = json!({"type": "stdio", "command": "srv", "args": ["${PLUGIN_ROOT}/../a:${PLUGIN_DATA}", "${${PLUGIN_ROOT}}", "$PLUGIN_ROOT"], "env": {"A": "${HOME}"}, "cwd": "${PLUGIN_DATA}/w"});
    project.package("p", json!({"a": local, "b": {"type": "sse", "url": "https://example.com/${PLUGIN_ROOT}", "headers": {"X": "${PLUGIN_DATA}"}}}));
    let (manifest, root, data) =
        (project.build(), json!({"ref": "plugin_root"}), json!({"ref": "plugin_data"}));
    let args = json!([[root, "/../a:", data], ["${", root, "}"], "$PLUGIN_ROOT"]);
    assert_eq!(
        manifest["servers"][0]["connection"],
        json!({"command": "srv", "args": args, "env": {"A": "${HOME}"}, "cwd": [data, "/w"]})
    );
    assert_eq!(
        manifest["servers"][1]["connection"],
        json!({"url": "https://example.com/${PLUGIN_ROOT}", "headers": {"X": "${PLUGIN_DATA}"}})
    );
    assert_eq!(manifest["env"], json!([]));
}

#[test]
fn an_invalid_component_costs_only_its_kind() {
    let mcp =
        |rest: &str| format!("printf '%s' '{{\"$schema\": \"{SCHEMAS}/mcp.schema.json\"{rest}}}' > mcp.json");
    let servers_lost = [
        mcp(""),
        mcp(", \"mcpServers\": {},"),
        mcp(", \"mcpServers\": []"),
        mcp(", \"mcpServers\": {}, \"more\": 1"),
        "sed -i s/1.0.0/1.1.0/ mcp.json".to_owned(),
        "rm mcp.json; mkdir mcp.json".to_owned(),
        "mv mcp.json ../..; ln -s ../../mcp.json".to_owned(),
    ];
    let skills_lost = [
        "rm -r skills; touch skills",
        "mv skills ../../kept; ln -s ../../kept skills",
        "mv skills/a/SKILL.md ../../kept; ln -s ../../../../kept skills/a/SKILL.md",
    ];
    for (damage, counts) in
        servers_lost.iter().map(|line| (line.as_str(), (1, 0))).chain(skills_lost.map(|line| (line, (0, 1))))
    {
        let project = Project::new();
        project
            .package("p", json!({"good": sound()}))
            .skill("plugins/p/skills/a")
            .shell(&format!("cd plugins/p; {damage}"));
        let manifest = project.build();
        assert_eq!(
            (column(&manifest["skills"], "name").len(), column(&manifest["servers"], "id").len()),
            counts,
            "{damage}"
        );
        assert_eq!(column(&manifest["skipped"], "path").len(), 1, "{damage}");
    }
}

#[test]
fn a_rejected_manifest_fails_the_build_unless_it_keeps_going() {
    for damage in [
        "sed -i s/1.0.0/1.1.0/ plugin.json",
        "echo [] > plugin.json",
        "echo '// c' >> plugin.json",
        "mv plugin.json ../../m; ln -s ../../m plugin.json",
    ] {
        let project = Project::new();
        project
            .skill("skills/own")
            .package("p", json!({"good": sound()}))
            .write("plugins/p/skills/a/SKILL.md", "never judged");
        project.shell(&format!("cd plugins/p; {damage}"));
        assert_eq!(project.run(&["build", "--format", "json"]).expect(1).diagnostics().len(), 1, "{damage}");
        project.run(&["build", "--keep-going"]).expect(0);
        let manifest = project.json("baked/manifest.json");
        assert_eq!(
            (&manifest["plugins"], &manifest["servers"], column(&manifest["skipped"], "path")),
            (&json!([]), &json!([]), vec!["plugins/p"])
        );
    }
}

#[test]
fn a_package_is_named_by_its_manifest_and_may_be_only_that() {
    let project = Project::new();
    let manifest = json!({"$schema": format!("{SCHEMAS}/plugin.schema.json"), "name": "acme.tools", "version": "not semver", "extensions": {"com.example": {"x": [1]}}});
    project
        .write("agent-plugins/download-1/plugin.json", manifest.to_string())
        .write("agent-plugins/download-1/com.example/a", "");
    assert_eq!(project.faults(), [""; 0]);
    assert_eq!(column(&project.build()["plugins"], "path"), ["bundle/acme.tools"]);
}

#[test]
fn what_is_not_wired_is_listed() {
    let project = Project::new();
    project.package("p", json!(null));
    for path in [".mcp.json", "agents/a.md", "commands/c.md", "hooks/hooks.json"] {
        project.write(&format!("plugins/p/{path}"), "{}");
    }
    assert_eq!(
        column(&project.build()["skipped"], "path"),
        ["plugins/p/.mcp.json", "plugins/p/agents", "plugins/p/commands", "plugins/p/hooks"]
    );
}

#[test]
fn a_credential_of_known_shape_skips_its_server_and_a_name_alone_warns() {
    let project = Project::new();
    let shaped = format!("ghp_{}", "a1B2c3".repeat(6));
    let with = |command: &str, value: &str| json!({"type": "stdio", "command": command, "env": {"API_TOKEN": value}});
    project.package("p", json!({"named": with("a", "demo-value"), "shaped": with("b", &shaped)}));
    assert_eq!(project.faults(), ["warning embedded-secret"; 2]);
    assert_eq!(column(&project.build()["servers"], "id"), ["p/named"]);
    assert!(
        !tree(&project.root.join("baked"))
            .values()
            .any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(&shaped))
    );

    project.write("agentbake.toml", "[servers.'p/shaped'.env]\nAPI_TOKEN = '${MINE}'\n");
    assert_eq!(project.build()["servers"][1]["connection"]["env"], json!({"API_TOKEN": [{"env": "MINE"}]}));
}
