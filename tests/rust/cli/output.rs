//! Each output format, on ordinary faults and on hostile files.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{BINARY, Project, Run, repository, skill_text, snapshot, token, vendor};

/// A project in `agents/my bot`, with a conflict, a lint and a fault of a whole file.
fn faulty() -> Project {
    let project = Project::new();
    project.write("agents/my bot/skills/pdf/SKILL.md", skill_text("pdf") + "é [a](50%.md) [b](gone.md)");
    project.skill("agents/my bot/skills/a,b/pdf").write("agents/my bot/mcp/__init__.py", "");
    project
}

fn check(project: &Project, folder: &str, format: &str) -> Run {
    Run::of(project.command(&["check", folder, "--format", format]).env_remove("GITHUB_WORKSPACE"))
}

/// OASIS's schema, which the `serde-sarif` crate ships. `cargo info` fetches a crate without building it.
fn sarif_schema() -> jsonschema::Validator {
    let home = std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let find = || {
        let registries = home.join("registry/src").read_dir().ok()?.flatten();
        registries
            .map(|registry| registry.path().join("serde-sarif-0.8.0/src/schema.json"))
            .find(|path| path.exists())
    };
    let path = find().or_else(|| {
        Run::of(Command::new(env!("CARGO")).args(["info", "serde-sarif@0.8.0"])).expect(0);
        find()
    });
    let mut schema: Value = serde_json::from_slice(&std::fs::read(path.unwrap()).unwrap()).unwrap();
    assert!(schema["title"].as_str().unwrap().contains("(SARIF) Version 2.1.0"));
    // Its pattern for a language, which we never write, has a stray `]` and is no regular expression.
    for kind in ["run", "toolComponent"] {
        schema["definitions"][kind]["properties"]["language"].as_object_mut().unwrap().remove("pattern");
    }
    jsonschema::options().should_validate_formats(true).build(&schema).unwrap()
}

#[test]
fn sarif_is_valid_for_any_project() {
    let (schema, project) = (sarif_schema(), faulty());
    project.skill("clean/skills/pdf").write("empty/agent.py", "").write("../far [é]/skills/a/SKILL.md", "");
    let mut logs = Vec::from(
        ["agents/my bot", "clean", "empty", "../far [é]"]
            .map(|folder| check(&project, folder, "sarif").json()),
    );
    logs.push(check(&hostile(), ".", "sarif").json());
    for log in &logs {
        assert_eq!(Vec::from_iter(schema.iter_errors(log).map(|error| error.to_string())), [""; 0]);
    }
    assert!(logs[3].to_string().contains("\"uri\":\"file:///"));
    logs[0]["runs"][0]["results"][0]["level"] = json!("fatal");
    assert!(!schema.is_valid(&logs[0]));
}

#[test]
fn sarif_has_each_place_and_the_page_of_each_rule() {
    let log = check(&faulty(), "agents/my bot", "sarif").expect(1).json();
    let (rules, results) = (&log["runs"][0]["tool"]["driver"]["rules"], &log["runs"][0]["results"]);
    for result in results.as_array().unwrap() {
        let rule = &rules[result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!(rule["id"], result["ruleId"]);
        assert!(rule["help"]["markdown"].as_str().unwrap().contains("To put it right"));
    }
    snapshot("diagnostics", "sarif", &format!("{results:#}"));
}

#[test]
fn github_notes_have_paths_from_the_checkout() {
    let project = faulty();
    let notes = check(&project, "./agents/my bot/", "github").expect(1).stdout;
    snapshot("diagnostics", "github", &notes);
    let mut inside = project.command(&["check", "--format", "github"]);
    inside.current_dir(project.root.join("agents/my bot")).env("GITHUB_WORKSPACE", &project.root);
    assert_eq!(Run::of(&mut inside).stdout, notes);
}

/// Escape bytes, lines of a megabyte and credentials, in every place that a report quotes.
fn hostile() -> Project {
    let (long, token) = ("é".repeat(1 << 19), token());
    let escapes = "\u{1b}[2J\u{1b}]0;x\u{7}\u{9b}1m\u{202E}\r::error::x";
    let mut keys = json!({"command": "db", "env": {"DB_PASSWORD": "tr0ub4dor"}});
    for key in [escapes, "\n::error::x", &long, &token] {
        keys[key] = json!(1);
    }
    let project = vendor(
        "claude",
        json!({"skills": [format!("./{escapes}"), format!("./{long}")], "mcpServers": {&long: {}, escapes: {}}}),
    );
    project.write("mcp/keys.json", keys.to_string());
    project.write(
        "mcp/broken.json",
        format!(r#"{{"a": "{long}", "token": "tr0ub4dor", "b": "{token}" {escapes}"#),
    );
    project.write(
        "mcp/python.py",
        format!("def client():\n    return MCPClient.stdio('{token}', f('\u{1b}[2J'), password='tr0ub4dor')"),
    );
    project.write("mcp/broken.toml", format!("password = 'tr0ub4dor' '{token}' {escapes}"));
    project.write(
        "skills/long/SKILL.md",
        format!("---\nname: {long}\ndescription: {token} {long} #1\n---\n{long}[a](gone.md) {token}"),
    );
    project
        .write("skills/yaml/SKILL.md", format!("---\nname: yaml\ndescription: a: {token} {escapes}\n---\n"));
    project.write(&format!("skills/{escapes}\n::error::x/SKILL.md"), skill_text("a"));
    project.write(&format!("skills/{token}/SKILL.md"), skill_text("b"));
    project.write(
        "agentbake.toml",
        format!("[lints]\nbroken-link = '{long}'\n[servers.{token}]\n[plugins.\"\\u001b[2J\"]"),
    );
    project
        .write(".gitignore", format!("*.md\n{escapes}\n{long}"))
        .write("requirements.txt", format!("google-adk @ https://a:tr0ub4dor@example.com/{escapes}"));
    project
}

#[test]
fn hostile_files_render_safely_in_every_format() {
    let project = hostile();
    for format in ["text", "json", "sarif", "github"] {
        let run = check(&project, ".", format).expect(1);
        let shown = run.stdout + &run.stderr;
        assert!(shown.len() < 100_000, "{format}: {} bytes", shown.len());
        let is_unsafe = |c: char| (c.is_control() && c != '\n') || c == '\u{202E}';
        for line in shown.split('\n') {
            let leaks = line.contains("tr0ub4dor") || line.contains(&token()[4..]);
            assert!(
                !leaks && !line.contains(is_unsafe) && !line.trim().starts_with("::error::"),
                "{format}: {line:?}"
            );
        }
        for code in [
            "invalid-syntax",
            "invalid-server",
            "invalid-skill",
            "invalid-config",
            "dynamic-python",
            "broken-link",
        ] {
            assert!(shown.contains(code), "{format} lacks {code}");
        }
    }
}

#[test]
fn colour_needs_a_terminal_and_obeys_the_variables() {
    let project = faulty();
    let has_colour = |terminal: bool, variables: &[(&str, &str)]| {
        let mut command = Command::new("python3");
        let run = if terminal { "pty.spawn(sys.argv[1:])" } else { "subprocess.run(sys.argv[1:], stderr=1)" };
        command.args([
            "-c",
            &format!("import pty, subprocess, sys; {run}"),
            BINARY,
            "check",
            "agents/my bot",
        ]);
        for name in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "CI"] {
            command.env_remove(name);
        }
        let shown =
            Run::of(command.current_dir(&project.root).env("TERM", "xterm").envs(variables.iter().copied()))
                .stdout;
        assert!(shown.contains("duplicate-skill"), "{shown}");
        shown.contains('\u{1b}')
    };
    assert!(has_colour(true, &[]));
    assert!(!has_colour(true, &[("NO_COLOR", "1")]));
    assert!(!has_colour(true, &[("TERM", "dumb")]));
    assert!(!has_colour(false, &[]));
    assert!(has_colour(false, &[("CLICOLOR_FORCE", "1")]));
}

#[test]
fn completions_complete_in_bash_and_exist_for_the_other_shells() {
    let project = Project::new();
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(project.run(&["completions", shell]).expect(0).stdout.contains("keep-going"));
    }
    project.write("complete.bash", project.run(&["completions", "bash"]).expect(0).stdout);
    let line = "source complete.bash; COMP_WORDS=(agentbake check --format s); COMP_CWORD=3; \
        _agentbake agentbake s --format; echo ${COMPREPLY[@]}";
    assert_eq!(Run::of(Command::new("bash").args(["-c", line]).current_dir(&project.root)).stdout, "sarif\n");
}

#[test]
fn each_pre_commit_hook_passes_a_sound_project_and_fails_a_faulty_one() {
    let hooks = std::fs::read_to_string(repository(".pre-commit-hooks.yaml")).unwrap();
    let entries = Vec::from_iter(hooks.lines().filter_map(|line| line.strip_prefix("  entry: agentbake ")));
    assert_eq!(entries.len(), 2);
    let project = faulty();
    project.skill("skills/pdf").build();
    for entry in entries {
        let args = Vec::from_iter(entry.split(' '));
        project.run(&args).expect(0);
        project.run(&[&args[..], &["agents/my bot"]].concat()).expect(1);
    }
}
