//! `pack` and `export`.

use std::fs;

use serde_json::json;

use crate::harness::{
    Project, Run, assert_has, column, elsewhere, notes, remote, servers, snapshot, token, tree,
};

#[test]
fn a_pack_depends_on_the_files_alone() {
    let pack = |line: &str| {
        let project = Project::new();
        project.source("1").write("../source/mcp.json", servers(json!({"db": remote("db")})));
        project.shell("echo > ../source/run; chmod 755 ../source/run").done(&["install", "../source"]);
        let result = project.shell(line).done(&["pack", "acme"]);
        let (other, _) = elsewhere(&project, &result);
        assert!(tree(&other.root.join("plugins")).contains_key("acme/mcp.json"));
        assert_eq!(other.everything()["plugins/acme/run"].0, 0o755);
        project.shell("python3 -m zipfile -t acme.zip | grep -qv corrupted");
        fs::read(project.root.join("acme.zip")).unwrap()
    };
    let noise =
        "cd plugins/acme; touch -d 2001-01-01 *; chmod 600 plugin.json; echo KEY=1 > .env; mkdir .git empty
        echo \"exclude = ['plugins/acme/run']\" > ../../agentbake.toml";
    assert!(pack("true") == pack(noise));
}

#[test]
fn a_pack_takes_no_credential_and_overwrites_no_other_file() {
    let project = Project::new();
    let server = json!({"type": "stdio", "command": "db", "env": {"DB_PASSWORD": "hunter2x"}});
    project.package("acme", json!({"db": server})).write("notes.md", "mine");
    project.refused(&["pack", "acme"], "plugin_invalid");
    assert!(!format!("{:?}", project.plugins(&["pack", "acme"])).contains("hunter2x"));
    project.package("acme", json!({"db": remote("db")}));
    project.refused(&["pack", "acme", "--out", "notes.md"], "internal_error");
    project.refused(&["pack", "acme", "--out", "plugins/acme/a.zip"], "internal_error");
    project.write("plugins/acme/notes/a.md", token()).refused(&["pack", "acme"], "plugin_invalid");
    project.delete("plugins/acme/notes");
    project.write("plugins/acme/.mcp.json", json!({"s": {"headers": {"X": token()}}}).to_string());
    assert_has(&project.refused(&["pack", "acme"], "plugin_invalid"), "`.mcp.json` holds a credential");
    project.write("plugins/other/.claude-plugin/plugin.json", r#"{"name": "other"}"#);
    assert_has(&project.refused(&["pack", "other"], "plugin_invalid"), "plugins export other");
}

#[test]
fn an_exported_project_keeps_its_skills_and_portable_servers() {
    let project = Project::new();
    project
        .skill("skills/plain")
        .skill("skills/group/nested")
        .write("skills/group/nested/assets/a.png", b"\x89\xff");
    project
        .write("skills/plain/.env", "KEY=hunter2x")
        .write("skills/plain/call.py", format!("KEY = '{}'\n", token()));
    project.write("skills/plain/cache.db", [b"\xff ", token().as_bytes()].concat()).write("server.py", "");
    let declared = json!({"mcpServers": {
        "docs": {"url": "https://docs.example.com/mcp", "headers": {"Authorization": "Bearer ${KEY}", "X-Region": "${REGION:-eu}"}},
        "docs2": {"url": "https://docs.example.com/mcp", "headers": {"Authorization": "Bearer ${OTHER}", "X-Region": "eu"}},
        "fetch": {"command": "uvx", "args": ["fetch==1.0"], "env": {"TOKEN": "${KEY}", "MODE": "fast"}},
        "local": {"command": "python3", "args": ["server.py"]},
        "private": {"url": "${URL}"},
    }});
    project.write("mcp/servers.json", declared.to_string()).package("acme", json!({"db": remote("db")}));
    assert_has(&project.refused(&["export"], "plugin_invalid"), "a credential");
    project.write(
        "agentbake.toml",
        "name = 'My_Agent'\nservers.docs.approve = true\nlints.secret-in-file = 'allow'",
    );
    let mut command = project.command(&["plugins", "export", "--format", "json"]);
    let result = Run::of(command.env("KEY", "hunter2x")).expect(0).json();

    let (other, manifest) = elsewhere(&project, &result);
    assert_eq!(column(&manifest["skills"], "name"), ["nested", "plain"]);
    assert_eq!(other.everything()["baked/bundle/my-agent/skills/nested/assets/a.png"].1, b"\x89\xff");
    snapshot(
        "packages",
        "export",
        &format!("{}\n{}", notes(&result), other.read("plugins/my-agent/mcp.json")),
    );
    for (path, (_, bytes)) in other.everything() {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains("hunter2x") && !text.contains(&token()), "{path}");
    }
}

#[test]
fn an_exported_plugin_of_another_format_meets_the_stricter_rules() {
    let project = Project::new();
    let declared = json!({
        "api": {"type": "http", "url": "https://api.example.com/mcp", "headers": {"Authorization": "Bearer ${KEY}"}},
        "db": {"command": "${CLAUDE_PLUGIN_ROOT}/bin/db", "args": ["${CLAUDE_PLUGIN_DATA}/x"], "env": {"DB_PASSWORD": "hunter2x"}},
    });
    let manifest = json!({"name": "kit", "author": "someone", "license": "MIT", "skills": "./more", "mcpServers": declared});
    project
        .write("plugins/kit/.claude-plugin/plugin.json", manifest.to_string())
        .write("plugins/kit/bin/db", "");
    project
        .write("plugins/kit/more/nameless/SKILL.md", "---\r\ndescription: Has no name.\r\n---\r\nBody\r\n");
    project
        .write("plugins/kit/more/titled/SKILL.md", "---\nname: A Title\ndescription: x\n---\n")
        .skill("plugins/kit/skills/unlisted");
    let long = format!(
        "---\ndescription: >\n  {}\nname: other\ndisable-model-invocation: true\n---\nBody\n",
        "é".repeat(1100)
    );
    project.write("plugins/kit/more/long/SKILL.md", long);

    let result = project.done(&["export", "kit"]);
    let (other, manifest) = elsewhere(&project, &result);
    assert_eq!(column(&manifest["skills"], "name"), ["nameless", "other", "titled"]);
    assert_eq!(manifest["skills"][1]["hidden"], true);
    assert_eq!(
        other.read("plugins/kit/skills/nameless/SKILL.md"),
        "---\r\nname: \"nameless\"\r\ndescription: Has no name.\r\n---\r\nBody\r\n"
    );
    assert_eq!(other.json("plugins/kit/plugin.json")["license"], "MIT");
    let db = json!({"type": "stdio", "command": "./bin/db", "args": ["${PLUGIN_DATA}/x"]});
    assert_eq!(other.json("plugins/kit/mcp.json")["mcpServers"], json!({"api": remote("api"), "db": db}));
    for part in ["`DB_PASSWORD`", "`Authorization`", "cut to 1,024", "skills/unlisted"] {
        assert_has(&notes(&result), part);
    }
}
