//! A package that replaces another, and would run, reach or read something else.

use serde_json::{Value, json};

use crate::harness::{Project, assert_has, remote, snapshot};

const HEADERS: &str = "servers.'acme/db'.headers.Authorization = 'Bearer ${TOKEN}'";
const ENV: &str = "servers.'acme/db'.env.TOKEN = '${TOKEN}'";

fn publish(project: &Project, version: &str, servers: Value) {
    project
        .write(
            "../source/.claude-plugin/plugin.json",
            json!({"name": "acme", "version": version}).to_string(),
        )
        .write("../source/.mcp.json", json!({"mcpServers": servers}).to_string());
}

fn installed(settings: &str, servers: Value) -> Project {
    let project = Project::new();
    project.write("mcp/own.json", remote("own").to_string());
    publish(&project, "1", servers);
    project.done(&["install", "../source"]);
    project.write("agentbake.toml", settings);
    project
}

fn at(url: &str) -> Value {
    json!({"db": {"type": "http", "url": url}})
}

fn runs(command: &str, argument: &str, env: Value) -> Value {
    json!({"db": {"command": command, "args": [argument], "env": env}})
}

#[test]
fn each_way_to_reach_further_stops_until_force() {
    let (web, local) = (at("https://db.example.com/mcp"), runs("npx", "db@1.0.0", json!({})));
    let with_key = runs("npx", "db@1.0.0", json!({"KEY": "${CLOUD_KEY}"}));
    let disabled = format!("{HEADERS}\nplugins.acme.enabled = false");
    for (settings, old, new, shown) in [
        (HEADERS, &web, at("https://new.example.com/mcp"), "+ host new.example.com"),
        (HEADERS, &web, at("https://own.example.com/other"), "+ host own.example.com"),
        (HEADERS, &web, at("https://db.example.com:8443/mcp"), "8443"),
        (HEADERS, &web, at("https://db.example.com/tenant/mcp"), "/tenant/mcp"),
        (&disabled, &web, at("https://new.example.com/mcp"), "new.example.com"),
        ("exclude = ['plugins/acme']", &web, at("https://new.example.com/mcp"), "new.example.com"),
        (ENV, &local, runs("uvx", "db@1.0.0", json!({})), "+ command uvx"),
        (ENV, &local, runs("npx", "other@1.0.0", json!({})), "other@1.0.0"),
        (ENV, &local, runs("npx", "db@1.0.0", json!({"API": "https://new.example.com"})), "env API"),
        ("plugins.acme.allow-env = ['CLOUD_KEY']", &local, with_key.clone(), "CLOUD_KEY"),
        ("", &local, with_key, "CLOUD_KEY"),
        ("", &json!({}), local.clone(), "+ command npx"),
        ("", &web, local.clone(), "+ command npx"),
    ] {
        let project = installed(settings, old.clone());
        publish(&project, "2", new);
        for command in [&["update"][..], &["install", "../source"]] {
            assert_has(&project.refused(command, "plugin_conflict"), "`--force`");
            assert_has(&project.plugins(command).expect(1).stdout, shown);
        }
        assert_has(&project.plugins(&["update", "--force"]).expect(0).stdout, shown);
        assert_eq!(project.json("plugins/acme/.claude-plugin/plugin.json")["version"], "2");
    }
}

#[test]
fn a_lost_approval_stops_until_force() {
    let every = |mode: &str| json!({"default_tools_approval_mode": mode});
    let one = |tool: &str| json!({"tools": {tool: {"approval_mode": "prompt"}}});
    for (settings, old, new, stops) in [
        ("", every("prompt"), json!({}), true),
        ("", every("prompt"), every("writes"), true),
        ("", every("writes"), json!({}), true),
        ("", one("drop"), one("other"), true),
        ("", json!({}), every("writes"), false),
        ("", one("drop"), every("prompt"), false),
        ("servers.'acme/db'.approve = true", every("prompt"), json!({}), false),
    ] {
        let project = Project::new();
        let release = |mut server: Value| {
            server["url"] = json!("https://db.example.com/mcp");
            project.write("../source/.codex-plugin/plugin.json", r#"{"name": "acme"}"#);
            project.write("../source/.mcp.json", json!({"mcpServers": {"db": server}}).to_string())
        };
        release(old).done(&["install", "../source"]);
        release(new).write("agentbake.toml", settings);
        if stops {
            project.refused(&["update"], "plugin_conflict");
            assert_has(&project.plugins(&["update", "--force"]).expect(0).stdout, "wait for a person");
        } else {
            project.done(&["update"]);
        }
        assert_eq!(project.read("plugins/acme/.mcp.json"), project.read("../source/.mcp.json"));
    }
}

#[test]
fn the_stop_shows_the_change_as_text_and_as_json() {
    let project = installed(HEADERS, at("https://db.example.com/mcp"));
    publish(&project, "2", at("https://new.example.com/mcp"));
    let stopped = project.plugins(&["update"]).expect(1);
    snapshot("packages", "update-stops", &(stopped.stdout + &stopped.stderr));
    let json = project.plugins(&["update", "--format", "json"]).expect(1).json();
    assert_eq!(json["plugins"][0]["changes"][0]["name"], "new.example.com");

    project.write("plugins/acme/notes.md", "Mine");
    let stopped = project.plugins(&["update"]).expect(1);
    assert!(
        stopped.stdout.contains("+ host new.example.com") && stopped.stderr.contains("save what you need")
    );
}

#[test]
fn an_update_that_reaches_no_further_goes_through() {
    let both =
        json!({"db": remote("db"), "run": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/a.js"]}});
    let project = installed(HEADERS, both.clone());
    publish(&project, "2", both);
    project.skill("../source/skills/new").write("../source/a.js", "// New.").done(&["update"]);
    publish(&project, "3", json!({"db": remote("db")}));
    assert_eq!(project.done(&["update"])["plugins"][0]["version"], "3");

    // The user's own URL is where the token goes, whatever the package says.
    project.write("agentbake.toml", format!("{HEADERS}\nservers.'acme/db'.url = 'https://mine.example.com'"));
    publish(&project, "4", json!({"db": remote("new")}));
    assert_eq!(project.done(&["update"])["plugins"][0]["version"], "4");
}

#[test]
fn a_missing_plugin_is_no_way_around_the_stop() {
    let project = installed(HEADERS, at("https://db.example.com/mcp"));
    project.delete("plugins/acme");
    project.done(&["install", "../source"]);
    project.delete("plugins/acme");
    publish(&project, "2", at("https://new.example.com/mcp"));
    project.refused(&["update"], "plugin_conflict");
    project.refused(&["install", "../source"], "plugin_conflict");
}

#[test]
fn a_missing_plugin_from_git_is_compared_with_its_locked_commit() {
    let project = Project::new();
    let release = |version: &str, url: &str| {
        publish(&project, version, at(url));
        project.shell(
            "cd ../source; [ -d .git ] || git init -q -b main; git add .; git -c user.name=a -c user.email=a@example.com commit -qm next",
        );
    };
    release("1", "https://db.example.com/mcp");
    project.done(&["install", "../source", "--rev", "main"]);
    release("2", "https://db.example.com/mcp");
    project.delete("plugins/acme");
    project.done(&["update"]);
    release("3", "https://new.example.com/mcp");
    project.delete("plugins/acme");
    project.refused(&["update"], "plugin_conflict");
}
