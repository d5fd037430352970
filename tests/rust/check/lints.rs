//! What each lint finds, and what it must pass over.

use serde_json::{Value, json};

use crate::harness::{Project, column, places, repository, skill_text, token, vendor};

fn skill_with(body: &str) -> Project {
    let project = Project::new();
    project.write("skills/pdf/SKILL.md", skill_text("pdf") + body);
    project
}

/// Asserts that each of `bad` gets `code` alone, and each of `good` nothing.
#[track_caller]
fn sort<T: std::fmt::Debug>(code: &str, bad: &[T], good: &[T], make: impl Fn(&T) -> Project) {
    for (inputs, wanted) in [(bad, &[code][..]), (good, &[])] {
        for input in inputs {
            let faults = make(input).faults();
            let codes = Vec::from_iter(faults.iter().map(|fault| fault.split(' ').nth(1).unwrap()));
            assert_eq!(codes, wanted, "{input:?}");
        }
    }
}

fn own_server(server: &Value) -> Project {
    let project = Project::new();
    project.write("mcp/db.json", server.to_string()).write("servers/db.py", "");
    project
}

fn command(line: &str) -> Value {
    let words: Vec<_> = line.split(' ').collect();
    json!({"command": words[0], "args": words[1..]})
}

#[test]
fn broken_links_are_told_from_urls_code_and_blanks() {
    let bad = [
        "[a](gone.md)",
        "![a](img/gone.png)",
        "[a](references/Forms.md#top)",
        "[a](<gone file.md>)",
        "[a][x]\n\n[x]: gone.md",
        "[a](../../agent.py)",
        "[a](gone.md \"Title\")",
    ];
    let good = [
        "[a](references/forms.md#top) [b](./references/) [c](../other/SKILL.md) [d](references/tax%20forms.md)",
        "[a](https://example.com/x.md) [b](mailto:a@example.com) [c](#top) [d](/docs/x.md) <a@example.com>",
        "`[a](gone.md)`\n\n```\n[a](gone.md)\n```",
        "[title](url) [a](references/{name}.md) [b](path/to/file.md) items[0](x)",
    ];
    sort("broken-link", &bad, &good, |body| {
        let project = skill_with(body);
        project
            .skill("skills/other")
            .write("agent.py", "")
            .write("skills/pdf/assets/letter.md", "[a](logo.png)");
        project.write("skills/pdf/references/forms.md", "[a](references/tax%20forms.md) [b](../SKILL.md)");
        project.write("skills/pdf/references/tax forms.md", "");
        project
    });
}

#[test]
fn advice_for_an_author_shows_only_when_the_package_is_checked_by_itself() {
    let project = vendor("claude", json!({"mcpServers": {"db": command("npx -y db-mcp")}}));
    let body = format!("---\ndescription: Closes ticket #7\n---\n[a](gone.md){}", "\nStep.".repeat(500));
    project.write("plugins/acme/skills/pdf/SKILL.md", body);
    assert_eq!(project.faults(), [""; 0]);
    let alone = project.run(&["check", "plugins/acme", "--format", "json"]).expect(0).json();
    assert_eq!(
        column(&alone["diagnostics"], "code"),
        ["cut-value", "broken-link", "long-skill", "unpinned-package"]
    );
}

#[test]
fn repeats_are_grouped_and_keep_every_place() {
    let project = vendor("claude", json!({}));
    for name in ["a", "b", "c"] {
        project.write(&format!("plugins/acme/skills/{name}/SKILL.md"), skill_text(name) + "é \u{202E}x");
    }
    let found = project.diagnostics();
    assert_eq!(found.len(), 1);
    assert_eq!(
        places(&found[0]),
        ["a", "b", "c"].map(|name| format!("plugins/acme/skills/{name}/SKILL.md:7:3"))
    );
}

#[test]
fn hidden_characters_are_told_from_flags_and_punctuation() {
    let wales = "🏴\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}";
    let bad = ["a\u{2066}b", "🏴\u{E0072}\u{E006D}\u{E007F}", &format!("{wales}\u{E0041}")];
    sort("hidden-unicode", &bad, &[wales, "a — b → “c” 👩\u{200D}💻 שלום\u{200F}"], |body| {
        skill_with(body)
    });

    let escaped = Project::new();
    escaped.write("skills/pdf/SKILL.md", "---\nname: pdf\ndescription: \"Fills.\\U000E0041\"\n---\n");
    assert_eq!(escaped.faults(), ["warning hidden-unicode"]);
}

#[test]
fn a_credential_in_an_own_file_stops_the_build_wherever_it_is() {
    let filler = "0123456789\n".repeat(500_000);
    let files = [
        ("skills/pdf/SKILL.md", (skill_text("pdf") + &token()).into_bytes()),
        ("skills/pdf/scripts/up.sh", [b"# caf\xE9\n", token().as_bytes()].concat()),
        ("skills/pdf/node_modules/a/index.js", token().into_bytes()),
        ("skills/notes.txt", token().into_bytes()),
        ("skills/pdf/large.csv", (filler + &token()).into_bytes()),
        ("plugins/forms/mcp/_server.py", token().into_bytes()),
    ];
    for (path, bytes) in files {
        let project = skill_with("");
        project
            .skill("plugins/forms/skills/forms")
            .write("plugins/forms/mcp/forms.json", r#"{"command": "forms"}"#);
        let run = project.write(path, bytes).run(&["build"]).expect(1);
        assert!(run.stderr.contains("secret-in-file") && run.stderr.contains(path), "{}", run.stderr);
        assert!(!run.stderr.contains(&token()) && !project.has("baked"));
    }
}

#[test]
fn real_credentials_are_told_from_samples() {
    let key = |body: &str| format!("-----BEGIN PRIVATE {}-----\n{body}\n", "KEY");
    let login = |rest: &str| format!("postgres://app:{rest}/db");
    let bad = [
        key(&"MIIEvQIBADANBgkq".repeat(4)),
        login("k3Jq9vTz1w@db.corp.net"),
        format!("AKIA{}", "Q3ZP7T2L".repeat(2)),
    ];
    let good = [
        key("..."),
        login("password@localhost"),
        login("${DB_PASSWORD}@db.corp.net"),
        format!("AKIA{}", "IOSFODNN7EXAMPLE"),
        format!("ghp_{}", "x".repeat(36)),
        "API_KEY=\"put it here\" pip install sk-learn-pipeline-helper".to_owned(),
    ];
    sort("secret-in-file", &bad, &good, |body| skill_with(body));
}

#[test]
fn a_credential_in_a_package_warns_and_one_that_is_not_baked_does_not() {
    let project = vendor("claude", json!({"homepage": token()}));
    project.write("plugins/acme/.env", token()).write("mcp/_notes.txt", token());
    let found = project.diagnostics();
    assert_eq!(project.faults(), ["warning secret-in-file"]);
    assert_eq!(places(&found[0]), ["plugins/acme/.claude-plugin/plugin.json:2:16"]);
}

#[test]
fn a_slip_in_the_key_that_hides_a_skill_is_told_from_other_keys() {
    let (bad, good) = (
        ["disable_model_invocation", "disableModelInvocation"],
        ["disable-model-invocation", "user-invocable"],
    );
    sort("ignored-key", &bad, &good, |key| {
        let project = Project::new();
        project.write("skills/pdf/SKILL.md", format!("---\nname: pdf\ndescription: a\n{key}: true\n---\n"));
        project
    });
}

#[test]
fn each_level_applies() {
    let project = skill_with(&format!("[a](gone.md) {}", token()));
    let with = |lints: &str| project.write("agentbake.toml", format!("[lints]\n{lints}")).faults();
    assert_eq!(with(""), ["error secret-in-file", "warning broken-link"]);
    assert_eq!(
        with("broken-link = 'deny'\nsecret-in-file = 'warn'"),
        ["error broken-link", "warning secret-in-file"]
    );
    assert_eq!(with("broken-link = 'allow'\nsecret-in-file = 'allow'"), [""; 0]);
}

#[test]
fn a_missing_path_is_told_from_a_file_that_the_server_creates() {
    let bad = [command("./servers/gone"), command("python db.py"), json!({"command": "db", "cwd": "gone"})];
    let good = [
        command("python servers/db.py ${PLUGIN_ROOT}/out.db"),
        command("python -m db"),
        json!({"command": "python", "args": ["db.py"], "cwd": "servers"}),
    ];
    sort("missing-path", &bad, &good, own_server);

    let bad = [command("node ${CLAUDE_PLUGIN_ROOT}/dist/gone.js"), command("node gone.js")];
    let good = [command(
        "node dist/db.js ${CLAUDE_PLUGIN_ROOT}/dist ${CLAUDE_PLUGIN_DATA}/db ${CLAUDE_PLUGIN_ROOT}",
    )];
    sort("missing-path", &bad, &good, |server| {
        let project = vendor("claude", json!({"mcpServers": {"db": server}}));
        project.write("plugins/acme/dist/db.js", "");
        project
    });
}

#[test]
fn a_floating_version_is_told_from_an_exact_one() {
    let bad = [
        "npx -y @acme/db",
        "npx db@^1.2.3",
        "npx db@1",
        "npx --package=db@latest db@1.2.3",
        "cmd /c npx -y db",
        "uvx --python 3.12 db",
        "bun x db",
        "cmd /c uvx.exe db",
        "uvx --from git+https://example.com/db db",
        "uvx db>=1.2",
        "docker run -i --rm -e A=b acme/db",
        "docker run registry.example.com:5000/db:latest",
    ];
    let good = [
        "npx -y @acme/db@1.2.3-beta.1 other",
        "npx -p db@1.2.3 serve",
        "npx --no-install db",
        "npx ./servers",
        "npx db@${VERSION}",
        "uvx -p 3.12 db==1.2",
        "uvx db@2025.1.4",
        "uvx --from git+https://example.com/db@0a1b2c3 db",
        "docker run -i -v a/b:/c acme/db:1.2",
        "docker run built-here",
    ];
    sort("unpinned-package", &bad, &good, |line| own_server(&command(line)));
}

#[test]
fn a_placeholder_that_nothing_expands_is_told_from_one_that_a_shell_does() {
    let header =
        |value: &str| json!({"url": "https://example.com/a%C3%A9%EF%BF", "headers": {"X-Team": value}});
    let bad = [
        header("Bearer $TEAM"),
        header("%TEAM%"),
        header("{{ TEAM }}"),
        header("<your-team>"),
        command("db $HOME/db"),
    ];
    let good = [header("${TEAM}"), header("$${TEAM}"), header("US$5 <b>"), command("sh -c $HOME/db")];
    sort("literal-placeholder", &bad, &good, own_server);
}

#[test]
fn a_near_miss_is_told_from_a_file_that_is_there_for_something_else() {
    let bad = [
        "mcp.json",
        ".mcp.json",
        "mcp/db.json.txt",
        "skill/tax/SKILL.md",
        "skills/tax.md",
        "skills/tax/SKILL.md.txt",
        "skills/tax/SKILLS.md",
        "skills/tax.zip",
        "plugin/acme/plugin.json",
        "plugins/acme.zip",
        "plugins/plugin.json",
        "agent-bake.toml",
        ".agentbake.yaml",
    ];
    let good = [
        ".mcp.json CLAUDE.md",
        "mcp.json mcp/_notes.txt",
        "skill/levels.py",
        "plugin/hooks.py",
        "skills/README.md",
        "skills/_drafts/tax.md",
        "skills/pdf/references/tax.md",
        "plugins/README.md",
        "agentcore.yaml agents.toml agent.json",
    ];
    sort("misplaced-file", &bad, &good, |paths| {
        let project = skill_with("");
        paths.split(' ').for_each(|path| {
            _ = project.write(path, if path.ends_with(".zip") { "PK".into() } else { skill_text("tax") })
        });
        project
    });

    let project = Project::new();
    project.write("mcp.json", "{}");
    assert_eq!(project.faults(), ["error nothing-to-compile", "warning misplaced-file"]);
    project.skill("skills/pdf").write("agentbake.toml", "exclude = ['mcp.json']");
    assert_eq!(project.faults(), [""; 0]);
}

#[test]
fn requirements_that_cannot_run_the_loader_are_told_from_those_that_can() {
    let (text, toml) = ("requirements.txt", "pyproject.toml");
    let bad = [
        (text, "requests\n"),
        (text, "google-adk\n"),
        (text, "langgraph\n"),
        (text, "google-adk[mcp]\r\nmcp==1.9.0 # old\r\n"),
        (text, "langchain[mcp]>=0.3,<1\n"),
        (text, "google-adk[mcp] (<1) ; python_version > '3'\n"),
        (text, "google-adk[mcp-]\nlangchain_ >=1\n--index-url https://example.com\n"),
        (toml, "[project]\ndependencies = ['google-adk[mcp]~=1.4']"),
    ];
    let good = [
        (text, "Google_ADK[eval, mcp] >= 1.0\nlangchain\n"),
        (text, "google-adk==99.0.1 \\\n  --hash=sha256:00\nmcp==2.*\n"),
        (text, "-r base.txt\n"),
        (text, "google-adk[mcp] @ ${WHEELS}/adk.whl\nmcp>=2,<3 --hash=sha256:00\n"),
        (toml, "[project]\ndependencies = []\noptional-dependencies.agent = ['langchain[mcp]~=1.0']"),
        (toml, "[tool.ruff]\n"),
    ];
    sort("missing-requirement", &bad, &good, |(path, text)| {
        let project = skill_with("");
        project.write(path, text);
        project
    });
}

#[test]
fn an_ignore_file_is_read_as_each_deploy_tool_reads_it() {
    let bad = [
        ("adk", ".gitignore", "baked/"),
        ("adk", ".gitignore", "/skills"),
        ("adk", ".gcloudignore", "*.md\r\n!baked/**/*.md\r\n"),
        ("adk", ".ae_ignore", "*.json"),
        ("langgraph", ".gitignore", "baked/skills/*/"),
    ];
    let good = [
        ("adk", ".gitignore", "# baked\n.env\n__pycache__/\n*.py[cod]\nlib/\n[\n"),
        ("langgraph", ".gitignore", "/skills\n*.md\n!baked/**/*.md"),
        ("langgraph", ".ae_ignore", "*.json"),
    ];
    sort("ignored-artifact", &bad, &good, |(backend, path, text)| {
        let project = skill_with("");
        project.write(path, text).write("agentbake.toml", format!("backends = ['{backend}']"));
        project.run(&["build", "--strict"]).expect(0);
        project
    });
}

#[test]
fn the_example_is_clean() {
    Project::new().run(&["check", "--strict", repository("examples/warehouse").to_str().unwrap()]).expect(0);
}
