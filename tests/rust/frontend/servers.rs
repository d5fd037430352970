use serde_json::{Value, json};

use crate::harness::{Project, Run, column, sample, tree};

fn server(file: &str, text: &str) -> Value {
    let project = Project::new();
    project.write(&format!("mcp/{file}"), text);
    project.build()["servers"][0].clone()
}

fn python(body: &str) -> String {
    format!(
        "import os, sys\nfrom pathlib import Path\nfrom anywhere import MCPClient, require_human_approval\n{body}\n"
    )
}

#[test]
fn json_toml_and_python_give_one_server() {
    let expected = server(
        "db.json",
        r#"{"type": "http", "url": "${URL}/mcp", "headers": {"X-Team": "t-${TEAM:-a}"}, "prefix": "d", "tools": ["q"], "timeout": 9}"#,
    );
    assert_eq!(expected["transport"], "streamable-http");
    assert_eq!(
        expected["connection"],
        json!({"url": [{"env": "URL"}, "/mcp"], "headers": {"X-Team": ["t-", {"env": "TEAM", "default": "a"}]}})
    );
    let toml =
        "url = '${URL}/mcp'\nprefix = 'd'\ntools = ['q']\ntimeout = 9\n[headers]\nX-Team = 't-${TEAM:-a}'\n";
    let pasted = "// From a README\n{\"mcpServers\": {\"db\": {\"url\": \"${URL}/mcp\", \"headers\": {\"X-Team\": \"t-${TEAM:-a}\"}, \"prefix\": \"d\", \"tools\": [\"q\"], \"timeout\": 9,},}}";
    assert_eq!(server("db.toml", toml), expected);
    assert_eq!(server("pasted.json", pasted), expected);
    for body in [
        "def client():\n  return MCPClient.streamable_http(os.environ['URL'] + '/mcp', headers={'X-Team': f\"t-{os.getenv('TEAM', 'a')}\"}, prefix='d', tools=['q'], timeout_seconds=9)",
        "BASE = {'X-Team': 'old'}\nTOOLS: list[str] = ['q']\ndef client() -> MCPClient:\n  'Docs.'\n  team = os.environ.get('TEAM', default='a')\n  options = {'timeout_seconds': 9.0}\n  return MCPClient(transport='streamable_http', url='${URL}/mcp', headers={**BASE, 'X-Team': 't-' + team}, tool_name_prefix='d', tool_filter=[*TOOLS], env=None, **options)\nif __name__ == '__main__':\n  print(client())",
    ] {
        assert_eq!(server("db.py", &python(body)), expected, "{body}");
    }
}

#[test]
fn python_paths_and_the_interpreter_stay_references() {
    let body = "ROOT = Path(__file__).resolve().parents[1]\ndef client():\n  return MCPClient.stdio(sys.executable, str(ROOT / 'servers' / 'db.py'), *['-v'], env={'HERE': str(Path(__file__).parent)}, cwd='data')";
    let root = json!({"ref": "project_root"});
    let expected = json!({"command": [{"ref": "python"}], "args": [[root, "/servers/db.py"], "-v"], "env": {"HERE": [root, "/mcp"]}, "cwd": [root, "/data"]});
    assert_eq!(server("db.py", &python(body))["connection"], expected);
}

#[test]
fn the_approval_decorator_fails_closed() {
    for (decorator, approve, message) in [
        ("@require_human_approval", json!(true), json!(null)),
        ("@require_human_approval(message='Sure?')", json!(true), json!("Sure?")),
        ("@require_human_approval(tools=[])", json!(true), json!(null)),
        ("@require_human_approval(tools=('drop',))", json!(["drop"]), json!(null)),
    ] {
        let server = server(
            "db.py",
            &python(&format!(
                "{decorator}\ndef client():\n  return MCPClient.sse('https://example.com/sse')"
            )),
        );
        assert_eq!((&server["approve"], &server["approval_message"]), (&approve, &message), "{decorator}");
    }
}

#[test]
fn python_that_cannot_be_read_is_an_error_at_the_expression() {
    for (body, culprit) in [
        ("def client():\n  return MCPClient.stdio(open('x').read())", "open('x')"),
        ("def client():\n  return MCPClient.stdio('a' if os.name else 'b')", "'a' if"),
        ("def client():\n  return MCPClient.stdio('a', retries=3)", "retries"),
        ("def client():\n  return MCPClient.stdio('a', env={**os.environ})", "os.environ}"),
        ("def client(name):\n  return MCPClient.stdio('a')", "client(name"),
        ("ARGS = ['a']\nARGS.append('b')\ndef client():\n  return MCPClient.stdio(*ARGS)", "ARGS.append"),
        ("ENV = {}\nENV['A'] = 'b'\ndef client():\n  return MCPClient.stdio('a', env=ENV)", "ENV['A']"),
        (
            "def client():\n  if os.name:\n    return MCPClient.stdio('a')\n  return MCPClient.stdio('b')",
            "if os.name",
        ),
        ("@require_human_approval(tool=['x'])\ndef client():\n  return MCPClient.stdio('a')", "tool="),
        ("from x import cache\n@cache\ndef client():\n  return MCPClient.stdio('a')", "@cache"),
        ("def client():\n  return MCPClient.stdio('a', tools=[os.environ['T']])", "os.environ['T']"),
    ] {
        let (project, text) = (Project::new(), python(body));
        project.write("mcp/db.py", &text);
        let found = project.run(&["check", "--format", "json"]).expect(1).diagnostics();
        let [line, column] =
            ["line", "column"].map(|key| found[0]["labels"][0][key].as_u64().unwrap() as usize - 1);
        assert!(
            found.len() == 1 && text.lines().nth(line).unwrap()[column..].starts_with(culprit),
            "{body}: {found:?}"
        );
    }
}

#[test]
fn own_servers_run_in_the_project_and_none_of_their_files_is_baked() {
    let project = Project::new();
    project
        .write("mcp/db.json", r#"{"command": "./bin/db", "env": {"PORT": 8080, "RAW": "$${HOME}"}}"#)
        .write("bin/db", "");
    project
        .write("mcp/_shared.py", "raise SystemExit")
        .write("mcp/.draft.json", "{")
        .write("mcp/README.md", "Notes");
    project.run(&["build", "--out", "deep/out"]).expect(0);
    let manifest = project.json("deep/out/manifest.json");
    let root = json!({"ref": "project_root"});
    assert_eq!(manifest["project"], "../..");
    assert_eq!(
        manifest["servers"][0]["connection"],
        json!({"command": [root, "/bin/db"], "args": [], "env": {"PORT": "8080", "RAW": "${HOME}"}, "cwd": [root]})
    );
    assert!(!project.has("deep/out/mcp") && !project.has("deep/out/bin"));
}

#[test]
fn variables_are_listed_and_never_read() {
    let project = sample();
    let run = Run::of(
        project.command(&["build"]).env("DOCS_TOKEN", "from-the-host").env("DOCS_URL", "from-the-host"),
    );
    run.expect(0);
    let expected = json!([{"name": "DB_HOST", "required": false}, {"name": "DOCS_TOKEN", "required": false}, {"name": "DOCS_URL", "required": true}]);
    assert_eq!(project.json("baked/manifest.json")["env"], expected);
    let leaks = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains("from-the-host");
    assert!(!tree(&project.root.join("baked")).values().any(|(_, bytes)| leaks(bytes)));
}

#[test]
fn a_literal_credential_fails_the_build_and_is_never_shown() {
    let shaped = format!("ghp_{}", "s3cr3tV".repeat(6));
    for (file, text) in [
        (
            "a.json",
            json!({"url": "https://example.com", "headers": {"Authorization": "Bearer s3cr3tV"}}).to_string(),
        ),
        ("a.json", json!({"url": "https://example.com/mcp?api_key=s3cr3tV&x=1"}).to_string()),
        ("a.json", json!({"url": "https://me:s3cr3tV@example.com/mcp"}).to_string()),
        ("a.json", json!({"command": "db", "env": {"DB_PASSWORD": "s3cr3tV"}}).to_string()),
        ("a.json", json!({"command": "db", "env": {"DSN": "postgres://me:s3cr3tV@db/main"}}).to_string()),
        ("a.json", json!({"command": "db", "env": {"X": "${API_TOKEN:-s3cr3tV}"}}).to_string()),
        ("a.json", json!({"command": "db", "args": ["--api-key", "s3cr3tV"]}).to_string()),
        ("a.json", json!({"command": "db", "args": ["--token=s3cr3tV"]}).to_string()),
        (
            "a.json",
            json!({"command": "db", "args": ["--header", "Authorization: Bearer s3cr3tV"]}).to_string(),
        ),
        ("a.json", json!({"command": "db", "args": [shaped]}).to_string()),
        ("a.json", json!({"command": "db", "args": ["postgres://me:x/s3cr3tV@db/main"]}).to_string()),
        (
            "a.json",
            json!({"url": "https://example.com", "headers": {"Cookie": "sid=s3cr3tV; u=${U}"}}).to_string(),
        ),
        (
            "a.py",
            python(
                "VALUE = 's3cr3tV'\ndef client(): return MCPClient.stdio('db', env={'DB_PASSWORD': VALUE})",
            ),
        ),
        ("../agentbake.toml", "[servers.b]\nenv = { DB_PASSWORD = 's3cr3tV' }".to_owned()),
    ] {
        let project = Project::new();
        project.write("mcp/b.toml", "command = 'other'").write(&format!("mcp/{file}"), &text);
        assert!(project.faults().contains(&"error embedded-secret".to_owned()), "{text}");
        for format in ["text", "json"] {
            let run = project.run(&["build", "--format", format]).expect(1);
            assert!(!(run.stdout + &run.stderr).contains("s3cr3tV"), "{text}");
        }
        assert!(!project.has("baked"));
    }
}

#[test]
fn what_only_looks_like_a_credential_builds() {
    let project = Project::new();
    let env = json!({"MAX_TOKENS": "4096", "TOKEN_FILE": "/secrets/t", "API_KEY": "${API_KEY}", "USE_AUTH": "false", "GOOGLE_APPLICATION_CREDENTIALS": "/keys/sa.json", "DSN": "postgres://me:${PW}@db/main"});
    project.write("mcp/a.json", json!({"command": "db", "env": env, "args": ["--token", "${T}", "--skip-auth", "main", "-e", "API_TOKEN", "sk-learn-pipeline-helper-tools"]}).to_string());
    assert_eq!(project.faults(), [""; 0]);
}

#[test]
fn a_folder_plugin_needs_a_skill_and_a_server_unless_it_is_empty() {
    let project = Project::new();
    project.skill("skills/a").write("plugins/empty/.gitkeep", "").write("plugins/README.md", "Ours");
    assert_eq!(project.build()["plugins"], json!([]));
    project.write("plugins/my_sales/mcp/_server.py", "");
    project.write("plugins/my_sales/mcp/crm.json", r#"{"command": "python", "args": ["mcp/_server.py"]}"#);
    assert_eq!(project.faults(), ["error invalid-folder-plugin"]);
    project.skill("plugins/my_sales/skills/quote");
    let manifest = project.build();
    assert_eq!(column(&manifest["servers"], "id"), ["my_sales/crm"]);
    assert_eq!(manifest["servers"][0]["connection"]["cwd"], json!([{"ref": "plugin_root"}]));
    assert!(
        project.has("baked/bundle/my_sales/mcp/_server.py")
            && !project.has("baked/bundle/my_sales/mcp/crm.json")
    );
    project.write("plugins/my_sales/agent.py", "");
    assert_eq!(project.faults(), ["error invalid-folder-plugin"]);
}

#[test]
fn a_block_pasted_from_another_client_is_told_what_to_change() {
    for (text, help) in [
        (r#"{"github": {"command": "srv"}}"#, "inside `mcpServers`"),
        (r#"{"mcpservers": {"github": {"command": "srv"}}}"#, "did you mean `mcpServers`?"),
        (r#""github": {"command": "srv"}"#, "put `{` and `}` around it"),
        (r#"{"httpUrl": "https://example.com"}"#, "did you mean `url`?"),
        (r#"{"serverUrl": "https://example.com"}"#, "did you mean `url`?"),
        (r#"{"inputs": [], "servers": {"a": {"command": "srv", "args": ["${input:x}"]}}}"#, "`${NAME}`"),
    ] {
        let found = Project::new().write("mcp/a.json", text).diagnostics();
        assert!(found.len() == 1 && found[0]["help"].as_str().unwrap().contains(help), "{found:?}");
    }
}

#[test]
fn a_wrong_type_hides_no_other_fault() {
    let project = Project::new();
    project.write("mcp/a.toml", "type = 'htp'\nurl = 'http://example.com'\naprove = true");
    assert_eq!(project.faults(), ["error invalid-server"; 3]);
}

#[test]
fn a_skill_in_a_folder_plugins_root_does_not_vanish() {
    let project = Project::new();
    let found = project.skill("plugins/pdf").diagnostics();
    assert_eq!(found[0]["help"], "it is a skill: move it to the project's `skills/`");
    project.skill("plugins/pdf/skills/merge").write("plugins/pdf/mcp/a.toml", "command = 'srv'");
    assert_eq!(column(&project.build()["skipped"], "path"), ["plugins/pdf/SKILL.md"]);
}

#[test]
fn a_decorator_sees_the_names_above_it() {
    let body = "T = ['drop']\n@require_human_approval(tools=T)\ndef client():\n  return MCPClient.stdio('db', tools=T)\nT = ['drop', 'read']";
    let server = server("db.py", &python(body));
    assert_eq!((&server["approve"], &server["tools"]), (&json!(["drop"]), &json!(["drop", "read"])));
}

#[test]
fn the_servers_of_a_folder_plugin_do_not_vanish_when_it_gets_a_manifest() {
    let project = Project::new();
    project.package("p", json!(null)).write("plugins/p/mcp/crm.toml", "url = 'https://example.com'");
    project.write("plugins/p/mcp/notes.json", format!(r#"{{"note": "ghp_{}"}}"#, "Zq8Lm3Vt7".repeat(4)));
    assert_eq!(project.faults(), ["warning secret-in-file"]);
    assert_eq!(column(&project.build()["skipped"], "path"), ["plugins/p/mcp/crm.toml"]);
    assert!(!project.has("baked/bundle/p/mcp/crm.toml") && project.has("baked/bundle/p/mcp/notes.json"));
}

#[test]
fn columns_count_characters_far_along_one_line() {
    let project = Project::new();
    let text = format!("\n{{\"command\": \"srv\", \"args\": [\"{}\"], \"oops\": 1}}", "é語a".repeat(500));
    let label = &project.write("mcp/a.json", &text).diagnostics()[0]["labels"][0];
    let column = text[..text.find("\"oops").unwrap()].chars().count();
    assert_eq!((&label["line"], &label["column"]), (&json!(2), &json!(column)));
}
