//! Projects and values that many tests start from.

use serde_json::{Value, json};

use super::Project;

/// A project with one of everything.
pub fn sample() -> Project {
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

/// A project with one package, `acme`, in the format of `client`.
pub fn vendor(client: &str, mut manifest: Value) -> Project {
    manifest["name"] = "acme".into();
    let project = Project::new();
    project.write(&format!("plugins/acme/.{client}-plugin/plugin.json"), format!("{manifest:#}\n"));
    project
}

/// Of a real shape, and assembled here so that no scanner finds it in the repository.
pub fn token() -> String {
    format!("ghp_{}", "Zq8Lm3Vt7".repeat(4))
}

/// A package whose servers hold literal credentials that only their names give away.
pub fn leaky(project: &Project, secret: &str) {
    project.package(
        "leaky",
        json!({
            "local": {"type": "stdio", "command": "srv", "args": ["--password", secret], "env": {"DB_PASSWORD": secret}},
            "remote": {"type": "streamable-http", "url": format!("https://a.example/mcp?api_key={secret}"), "headers": {"X-Api-Key": secret}},
        }),
    );
}
