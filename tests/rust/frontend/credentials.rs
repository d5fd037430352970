//! What counts as a literal credential in a server, and where it must never show.

use agentbake_compiler::driver::artifact;
use agentbake_compiler::{Options, compile};
use agentbake_ir::Template;
use serde_json::{Value, json};

use crate::harness::{Project, Run, tree};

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
        json!({"command": "mysql", "args": ["-uroot", format!("-p{VALUE}")]}),
        with_args(&["-c", &format!("mariadb -uroot -p{VALUE} main")]),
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
        with_args(&["-p8080", "-port", "8080", "--type", "mysql", "-profile"]),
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

const HEX: &str = "9f3c1e7ab2d84c6f90e5a1b7c3d2e8f4";
const COMMIT: &str = "6a2ed9d41f0b7c508e36a34a6298d2cb28633924";

/// Servers with `HEX` where no name says what it is, or `Pwd` does.
fn unnamed() -> Vec<Value> {
    let local = |args: &[&str]| json!({"type": "stdio", "command": "uvx", "args": args});
    let remote = |url: String| json!({"type": "streamable-http", "url": url});
    vec![
        local(&["--from", &format!("git+https://{HEX}@host/x"), "y"]),
        local(&["--from", &format!("git+https://{HEX}:x-oauth-basic@host/x@{COMMIT}"), "y"]),
        local(&["proxy==1", &format!("--upstream=https://host/v3/{HEX}")]),
        remote(format!("https://host/fc-{HEX}/mcp")),
        remote(format!("https://host/mcp?k={HEX}")),
        local(&["db==1", &format!("Server=db;Uid=me;Pwd={HEX};")]),
        local(&["db==1", &format!("DRIVER={{ODBC}};PWD={{a;{HEX}}}")]),
    ]
}

#[test]
fn a_key_in_a_url_or_a_connection_string_is_refused_with_the_variable_to_write() {
    for server in unnamed() {
        let project = Project::new();
        let run = project.write("mcp/a.json", server.to_string()).run(&["build"]).expect(1);
        assert!(run.stderr.contains("embedded-secret") && run.stderr.contains("write `${NAME}`"), "{run:?}");
        assert!(!run.stderr.contains(HEX) && !project.has("baked"), "{run:?}");
        project
            .write("mcp/a.json", server.to_string().replace(HEX, "${KEY}").replace(":x-oauth-basic", ""))
            .build();
    }
}

#[test]
fn a_package_loses_the_server_with_a_key_in_a_url_or_a_connection_string() {
    let others = [
        format!("jdbc:oracle:thin:scott/{HEX}@db"),
        format!("X-Upstream: Basic {HEX}"),
        format!("Server=db;Pwd='{HEX}'"),
        format!("Server=db;Password={{a;{HEX}}}"),
        format!("https://host/{HEX}/mcp?token=abc"),
    ];
    let others = others.map(|value| json!({"type": "stdio", "command": "db", "env": {"DB": value}}));
    for server in unnamed().iter().chain(&others) {
        let project = Project::new();
        assert_eq!(project.package("p", json!({"a": server})).build()["servers"], json!([]));
        let baked = tree(&project.root.join("baked"));
        assert!(!baked.values().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(HEX)));
    }
}

#[test]
fn a_package_keeps_the_server_whose_credential_has_a_name() {
    for (name, value) in [
        ("AUTHORIZATION", format!("Basic {HEX}")),
        ("HEADER", format!("Authorization: Basic {HEX}")),
        ("URL", format!("https://host/mcp?api_key={HEX}")),
        ("DB", format!("Server=db;Password={HEX}")),
    ] {
        let project = Project::new();
        project.package("p", json!({"a": {"type": "stdio", "command": "db", "env": {name: value}}}));
        assert_eq!(project.faults(), ["warning embedded-secret"]);
        assert_eq!(project.build()["servers"][0]["id"], "p/a", "{value}");
    }
}

#[test]
fn diff_masks_a_key_that_an_earlier_release_baked() {
    for server in unnamed() {
        let project = Project::new();
        project.skill("skills/a").run(&["build", "--out", "empty"]).expect(0);
        // No build takes it today, so the values are put back once it is compiled.
        let (hidden, shown) = ([HEX, "Pwd", "PWD", ":x-oauth-basic"], ["HIDDEN", "Pxd", "PXD", "-login"]);
        let swap = |text: &str, from: [&str; 4], to: [&str; 4]| {
            from.iter().zip(to).fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
        };
        project.write("mcp/a.json", swap(&server.to_string(), hidden, shown));
        let mut compiled = compile(&project.root, &Options::default()).unwrap().project;
        for value in compiled.own.servers[0].connection.values_mut() {
            value.value = Template::literal(swap(value.value.as_literal().unwrap(), shown, hidden));
        }
        artifact::write_new(
            &project.root.join("baked"),
            &agentbake_backends::artifact::plan(&compiled, ".."),
        )
        .unwrap();
        assert!(project.read("baked/manifest.json").contains(HEX));
        for format in ["text", "markdown", "json"] {
            let run = project.run(&["diff", "empty", "baked", "--format", format]);
            assert!(run.stdout.contains("********") && !run.stdout.contains(HEX), "{run:?}");
        }
    }
}

#[test]
fn every_view_masks_a_value_alike() {
    let (project, shown) =
        (Project::new(), "srv --token ******** Server=db;Password=********;Uid=me --port 3");
    let args = ["--token", "abc", "Server=db;Password=open-sesame;Uid=me", "--port", "3"];
    project.skill("skills/a").run(&["build", "--out", "../empty"]).expect(0);
    project.package("p", json!({"db": {"type": "stdio", "command": "srv", "args": args}})).build();
    for args in [
        &["list"][..],
        &["report", "--out", "-"],
        &["diff", "../empty", "baked"],
        &["plugins", "install", "plugins/p", "--project", "../other"],
    ] {
        let run = project.write("../other/agentbake.toml", "").run(args).expect(0);
        assert!(run.stdout.contains(shown), "{args:?}: {}", run.stdout);
    }
}

#[test]
fn commits_digests_and_ids_are_built_and_shown() {
    let words = [
        format!("git+https://host/x@{COMMIT}"),
        format!("https://host/x/archive/{COMMIT}.tar.gz"),
        format!("mcp/db@sha256:{HEX}{HEX}"),
        format!("https://host/accounts/{HEX}/mcp"),
        "https://host/servers/123e4567-e89b-42d3-a456-426614174000/mcp".to_owned(),
    ];
    let project = Project::new();
    project.write("mcp/a.json", json!({"command": "srv", "args": words, "env": {"PWD": "/app"}}).to_string());
    assert_eq!(project.diagnostics(), [json!(null); 0]);
    assert_eq!(
        project.run(&["list", "--format", "json"]).json()["servers"][0]["connection"]["args"],
        json!(words)
    );
}

#[test]
fn a_git_url_with_a_key_in_its_path_is_not_locked() {
    let project = Project::new();
    let mut install = project.command(&["plugins", "install", &format!("https://git.invalid/{HEX}/a.git")]);
    let run = Run::of(install.env("GIT_ALLOW_PROTOCOL", "file")).expect(1);
    assert!(
        run.stderr.contains("would be written into agentbake.lock") && !run.stderr.contains(HEX),
        "{run:?}"
    );
}

#[test]
fn a_default_that_only_its_variable_marks_is_never_left_bare() {
    let project = Project::new();
    let servers = json!({
        "bare": {"command": "a", "args": ["${API_TOKEN:-opensesame}"]},
        "named": {"command": "b", "env": {"TOKEN": "${OTHER_TOKEN:-opensesame}"}},
    });
    project.write(
        "plugins/p/.claude-plugin/plugin.json",
        json!({"name": "p", "mcpServers": servers}).to_string(),
    );
    for (settings, wired) in [("", 1), ("plugins.p.allow-env = ['API_TOKEN']", 2)] {
        let run = project.write("agentbake.toml", settings).run(&["list", "--format", "json"]).expect(0);
        assert_eq!(run.json()["servers"].as_array().unwrap().len(), wired);
        assert!(
            !run.stdout.contains("opensesame") && run.stdout.contains("allow-env") == (wired == 1),
            "{run:?}"
        );
    }
}

#[test]
fn a_mysql_password_is_hidden_in_a_broken_file_and_in_a_package() {
    let project = Project::new();
    project.write("mcp/a.toml", "command = 'mysql'\nargs = ['-uroot', '-psesame'] oops");
    project.package("acme", json!({"db": {"type": "stdio", "command": "mysql", "args": ["-psesame"]}}));
    for args in [&["check"][..], &["list"], &["list", "--format", "json"]] {
        let shown = format!("{:?}", project.run(args));
        assert!(shown.contains("-p**") && !shown.contains("sesame"), "{shown}");
    }
}
