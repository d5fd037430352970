//! Claude Code, Codex and Cursor packages.

use serde_json::{Value, json};

use crate::harness::{Project, column, vendor};

fn remote(name: &str) -> Value {
    json!({"url": format!("https://{name}.example.com/mcp")})
}

fn allow(project: &Project, variables: &[&str]) {
    project.write("agentbake.toml", format!("[plugins.acme]\nallow-env = {variables:?}"));
}

#[test]
fn servers_are_found_wherever_each_format_keeps_them() {
    let (a, b) = (json!({"a": remote("a")}), json!({"b": remote("b")}));
    let cases = [
        ("claude", json!({}), ".mcp.json", a.clone(), &["acme/a"][..]),
        ("claude", json!({"mcpServers": b}), ".mcp.json", json!({"mcpServers": a}), &["acme/a", "acme/b"]),
        (
            "claude",
            json!({"mcpServers": ["${CLAUDE_PLUGIN_ROOT}/c/x.json", b]}),
            "c/x.json",
            a.clone(),
            &["acme/a", "acme/b"],
        ),
        ("codex", json!({"mcpServers": "./x.json"}), "x.json", json!({"mcp_servers": a}), &["acme/a"]),
        ("codex", json!({"mcpServers": b}), ".mcp.json", a.clone(), &["acme/b"]),
        ("cursor", json!({}), "mcp.json", json!({"mcpServers": a}), &["acme/a"]),
    ];
    for (client, manifest, path, servers, wanted) in cases {
        let project = vendor(client, manifest);
        let manifest = project.write(&format!("plugins/acme/{path}"), servers.to_string()).build();
        assert_eq!(column(&manifest["servers"], "id"), wanted, "{client} {path}");
        assert!(!project.has(&format!("baked/bundle/acme/{path}")));
    }
}

#[test]
fn skills_are_found_wherever_the_manifest_says() {
    let cases = [
        (json!({}), &["a", "b"][..]),
        (json!({"skills": "./more/"}), &["c", "d"]),
        (json!({"skills": ["./skills/group/b", "more/c/SKILL.md"]}), &["b", "c"]),
        (json!({"skills": ["./more/*", "skills/*/b/SKILL.md"]}), &["b", "c", "d"]),
    ];
    for (manifest, wanted) in cases {
        let project = vendor("cursor", manifest);
        for folder in ["skills/a", "skills/group/b", "more/c", "more/d"] {
            project.skill(&format!("plugins/acme/{folder}"));
        }
        assert_eq!(column(&project.build()["skills"], "name"), wanted);
        assert_eq!(project.faults(), [""; 0]);
    }
}

#[test]
fn a_skill_loads_as_in_its_own_client() {
    let project = vendor("codex", json!({}));
    project.write(
        "plugins/acme/skills/Tax Forms/SKILL.md",
        format!("---\ndescription: {}\n---\n", "a".repeat(2000)),
    );
    project.write("plugins/acme/skills/pdf/SKILL.md", "---\nname: acme-pdf\ndescription: a\n---\n");
    project
        .write("plugins/acme/skills/pdf/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n");
    let skills = &project.build()["skills"];
    assert_eq!(column(skills, "name"), ["acme-pdf", "tax-forms"]);
    assert_eq!((skills[0]["hidden"] == true, skills[1]["hidden"] == true), (true, false));
}

#[test]
fn a_variable_is_read_only_with_leave_and_takes_its_default_otherwise() {
    let env = json!({"A": "${user_config.api-key}", "B": "${user_config.region}", "C": "${ZONE}", "D": "${env:LEVEL:-info}"});
    let project = vendor(
        "claude",
        json!({
            "userConfig": {"region": {"default": "north"}},
            "variables": {"properties": {"ZONE": {"default": "west"}}},
            "mcpServers": {"db": {"command": "db", "args": ["${CLAUDE_PLUGIN_DATA}/db"], "env": env}},
        }),
    );
    assert_eq!(column(&project.build()["skipped"], "code"), ["env-not-allowed"]);
    assert!(project.diagnostics()[0]["help"].as_str().unwrap().ends_with("allow-env = [\"API_KEY\"]"));

    allow(&project, &["API_KEY"]);
    let manifest = project.build();
    assert_eq!(manifest["env"], json!([{"name": "API_KEY", "required": true}]));
    let wiring = manifest["servers"].to_string();
    assert!(["north", "west", "info", "plugin_data"].iter().all(|text| wiring.contains(text)), "{wiring}");

    allow(&project, &["API_KEY", "LEVEL", "REGION", "ZONE"]);
    assert_eq!(column(&project.build()["env"], "name"), ["API_KEY", "LEVEL", "REGION", "ZONE"]);
}

#[test]
fn a_clients_own_variable_can_be_passed_on() {
    let project = vendor("claude", json!({"mcpServers": {"db": {"command": "db"}}}));
    project.write("agentbake.toml", "[servers.'acme/db']\nenv = { CLAUDE_PLUGIN_ROOT = '${PLUGIN_ROOT}' }");
    assert_eq!(
        project.build()["servers"][0]["connection"]["env"]["CLAUDE_PLUGIN_ROOT"],
        json!([{"ref": "plugin_root"}])
    );
}

#[test]
fn codex_keys_become_headers_filters_and_approvals() {
    let project = vendor(
        "codex",
        json!({"mcpServers": {
            "a": {
                "url": "https://example.com/mcp",
                "bearer_token_env_var": "PAT",
                "env_http_headers": {"X-Team": "TEAM"},
                "enabled_tools": ["read", "write", "drop"],
                "disabled_tools": ["drop"],
                "tools": {"write": {"approval_mode": "prompt"}, "read": {"approval_mode": "approve"}},
            },
            "b": {"command": "b", "env_vars": ["HOST", {"name": "PORT"}], "default_tools_approval_mode": "writes"},
            "c": {"command": "c", "enabled": false},
        }}),
    );
    allow(&project, &["HOST", "PAT", "PORT", "TEAM"]);
    let manifest = project.build();
    let servers = &manifest["servers"];
    assert_eq!(
        (&servers[0]["tools"], &servers[0]["approve"]),
        (&json!(["read", "write"]), &json!(["write"]))
    );
    assert_eq!(column(servers, "approve_marked"), ["destructive", "writes"]);
    assert!(manifest["env"].as_array().unwrap().iter().all(|variable| variable["required"] == true));
    assert_eq!(column(&manifest["skipped"], "code"), ["excluded"]);
}

#[test]
fn what_is_not_wired_is_listed_with_its_reason_and_no_warning() {
    let mut server = remote("a");
    server["oauth"] = json!({"clientId": "1"});
    let project = vendor(
        "claude",
        json!({"hooks": {}, "dependencies": ["b"], "mcpServers": ["./b.mcpb", {"a": server}]}),
    );
    project
        .write("plugins/acme/commands/go.md", "")
        .write("plugins/acme/agents/qa.md", "")
        .write("plugins/acme/b.mcpb", [0xFF]);
    let manifest = project.build();
    let reasons = column(&manifest["skipped"], "reason").join("\n");
    for word in ["`hooks`", "`dependencies`", "bundle", "`oauth`", "slash commands", "sub-agents"] {
        assert!(reasons.contains(word), "{word}: {reasons}");
    }
    assert_eq!((column(&manifest["servers"], "id"), project.faults().len()), (vec!["acme/a"], 0));
}

#[test]
fn a_marketplace_and_a_slip_in_a_key_do_not_pass_in_silence() {
    let project = Project::new();
    project
        .write("plugins/market/.claude-plugin/marketplace.json", "{}")
        .skill("plugins/market/plugins/a/skills/a");
    assert_eq!(project.faults(), ["warning misplaced-file"]);
    let alone = vendor("claude", json!({"mcp_servers": {}})).run(&["check", "plugins/acme"]);
    assert!(alone.stderr.contains("did you mean `mcpServers`?"), "{}", alone.stderr);
}

#[test]
fn a_tool_that_the_package_disables_is_never_exposed_by_default() {
    let project =
        vendor("codex", json!({"mcpServers": {"db": {"command": "db", "disabled_tools": ["drop"]}}}));
    assert_eq!(project.faults(), ["warning invalid-server"]);
    assert_eq!(project.build()["servers"], json!([]));
    project.write("agentbake.toml", "[servers.'acme/db']\ntools = ['query']");
    assert_eq!(project.faults(), [""; 0]);
    assert_eq!(project.build()["servers"][0]["tools"], json!(["query"]));
}

#[test]
fn a_server_that_a_later_one_replaces_is_listed() {
    let project = vendor("claude", json!({"mcpServers": {"db": remote("new")}}));
    let manifest = project.write("plugins/acme/.mcp.json", json!({"db": remote("old")}).to_string()).build();
    assert_eq!(manifest["servers"][0]["connection"]["url"], remote("new")["url"]);
    assert_eq!(column(&manifest["skipped"], "path"), ["plugins/acme/.mcp.json"]);
}

#[test]
fn a_broken_file_of_servers_hides_no_slip_in_an_approval() {
    let project = vendor("claude", json!({"mcpServers": {"orders": remote("a")}}));
    project
        .write("plugins/acme/.mcp.json", "{")
        .write("agentbake.toml", "[servers.'acme/order']\napprove = true");
    assert_eq!(project.faults(), ["error unknown-name", "warning invalid-syntax"]);
    project.write("agentbake.toml", "[servers.'acme/billing']\napprove = true");
    assert_eq!(project.faults(), ["warning invalid-syntax"]);
}
