//! What counts as a literal credential in a server, and where it must never show.

use serde_json::{Value, json};

use crate::harness::Project;

const VALUE: &str = "Zq8vLm3Tt9xWw2Pp7";

#[track_caller]
fn assert_never_shown(project: &Project) {
    for args in [&["check"][..], &["list"], &["list", "--format", "json"]] {
        let run = project.run(args);
        assert!(!format!("{run:?}").contains(VALUE), "{run:?}");
    }
}

fn with_env(name: &str, value: &str) -> Value {
    json!({"command": "srv", "env": {name: value}})
}

fn with_args(args: &[&str]) -> Value {
    json!({"command": "srv", "args": args})
}

#[test]
fn a_credential_is_found_however_it_is_named_or_surrounded() {
    let names = ["openaiKey", "DB_PASSWORD_PROD", "DB_PW", "API_KEYS", "SECRET_KEY_BASE", "MAX_BOT_TOKEN"];
    let others = [
        with_env("NEO4J_AUTH", &format!("neo4j/{VALUE}")),
        with_env("AWS_SECRET_ACCESS_KEY", &format!("/{VALUE}/abc")),
        with_env("DB_PASSWORD", &format!("${VALUE}")),
        with_env("CONN", &format!("Server=h;Password={VALUE};Database=${{DB}}")),
        with_env("DSN", &format!("root:{VALUE}@tcp(db:3306)/main")),
        with_args(&["-c", &format!("run --token $TOKEN --password {VALUE} --dir ${{DIR}}")]),
        json!({"url": format!("https://example.com/mcp?sig={VALUE}")}),
        json!({"url": format!("https://example.com/mcp?subscriptionKey={VALUE}")}),
        json!({"url": "https://example.com/mcp", "headers": {"X-Upstream": format!("Bearer {VALUE}")}}),
    ];
    for server in names.map(|name| with_env(name, VALUE)).into_iter().chain(others) {
        let project = Project::new();
        project.write("mcp/a.json", server.to_string());
        assert_eq!(project.faults(), ["error embedded-secret"], "{server}");
        assert_never_shown(&project);
    }
}

#[test]
fn paths_modes_and_package_names_are_no_credentials() {
    let servers = [
        with_env("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/account"),
        with_env("SSH_PRIVATE_KEY", r"C:\keys\id"),
        with_env("MCP_AUTH", "api_key"),
        with_env("MAX_TOKEN", "4096"),
        with_env("IDEMPOTENCY_KEY", "order_id"),
        with_env("S3_KEY", "data/orders.csv"),
        with_env("API_KEY", "op://vault/item/field"),
        with_env("DB_SECRET", "arn:aws:secretsmanager:us-east-1:1:secret:db"),
        with_args(&["--auth", "azcli", "--key", "id", "--label", "key=value"]),
        with_args(&["--enable-token", "serve"]),
        with_args(&["@scope/mcp-auth:latest", "mcp-auth==1.2", "ghcr.io/x/mcp-1password:1.2"]),
        with_args(&["-v", "/home/me/.aws/credentials:/root/.aws/credentials:ro"]),
        with_args(&["sh", "-c", "run --token $TOKEN --port 3"]),
        json!({"url": "https://auth:8443/mcp"}),
    ];
    let project = Project::new();
    for (number, server) in servers.iter().enumerate() {
        project.write(&format!("mcp/s{number}.json"), server.to_string());
    }
    assert_eq!(project.diagnostics(), [json!(null); 0]);
}

#[test]
fn a_credential_beside_another_fault_is_masked() {
    let python = format!(
        "def client(): return MCPClient.sse('https://a.example', headers={{'Authorization': 'Bearer ' + '{VALUE}'}}, x=1)"
    );
    for (path, text) in [
        ("mcp/a.toml", format!("url = 'https://{VALUE}@example.com'")),
        ("mcp/a.py", python),
        ("mcp/a.toml", format!("env = {{ TOKEN = \"\"\"{VALUE}\"\"\" }} oops")),
        ("agentbake.toml", format!("[plugins.p]\nallow-env = ['TOKEN={VALUE}']")),
        ("agentbake.toml", format!("[servers.'p/local']\nenv = {{ DB_PASSWORD = '{VALUE}' }}")),
        ("agentbake.toml", format!("[servers.'p/remote']\nurl = 'https://{VALUE}@example.com'")),
    ] {
        let project = Project::new();
        let servers = json!({"local": {"type": "stdio", "command": "srv"}, "remote": {"type": "sse", "url": "https://b.example"}});
        project.package("p", servers).write(path, text).run(&["check"]).expect(1);
        assert_never_shown(&project);
    }
}

#[test]
fn list_masks_what_only_warns_in_a_package() {
    let project = Project::new();
    let server = json!({"type": "stdio", "command": "srv", "args": ["--password", VALUE], "env": {"DB_PASSWORD": VALUE}});
    assert_eq!(project.package("p", json!({"db": server})).faults(), ["warning embedded-secret"; 2]);
    assert_never_shown(&project);
}
