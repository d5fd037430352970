//! What is baked, what never is, and what the walk refuses.

use serde_json::json;

use crate::harness::{BINARY, Project, Run, column, tree};

fn package() -> Project {
    let project = Project::new();
    project
        .package("p", json!({"s": {"type": "stdio", "command": "./run/srv"}}))
        .skill("plugins/p/skills/a")
        .write("plugins/p/run/srv", "");
    project
}

fn baked(project: &Project) -> Vec<String> {
    tree(&project.root.join("baked/bundle/p"))
        .into_iter()
        .filter(|(_, (mode, _))| *mode != 0)
        .map(|(path, _)| path)
        .collect()
}

#[test]
fn litter_and_declarations_are_never_baked() {
    let project = package();
    let never = [
        ".git/config",
        ".gitignore",
        ".env",
        ".env.local",
        "skills/a/prod.env",
        ".venv/lib/a.py",
        "env2/pyvenv.cfg",
        "env2/lib/a.py",
        "skills/a/__pycache__/a.pyc",
        ".DS_Store",
        "._a",
        ".mcp.json",
        ".cursor/mcp.json",
    ];
    let kept =
        [".env.example", "__init__.py", "env.py", "node_modules/a/index.js", "skills/a/assets/mcp.json"];
    never.iter().chain(&kept).for_each(|path| _ = project.write(&format!("plugins/p/{path}"), "{}"));
    project.write("plugins/p/mcp/other.json", r#"{"mcpServers": {}}"#);
    project.write("plugins/p/.claude-plugin/plugin.json", r#"{"name": "p", "mcpServers": {}}"#).build();
    let mut expected = [&kept[..], &["plugin.json", "run/srv", "skills/a/SKILL.md"]].concat();
    expected.sort();
    assert_eq!(baked(&project), expected);
}

#[test]
fn run_bits_are_kept_or_given() {
    let project = package();
    for path in ["bin/tool", "bin/lib/data", "hooks/start.sh", "hooks/hooks.json", "skills/a/run.sh"] {
        project.write(&format!("plugins/p/{path}"), "");
    }
    project.shell("chmod 700 plugins/p/skills/a/run.sh; chmod 400 plugins/p/hooks/hooks.json").build();
    let files = tree(&project.root.join("baked/bundle/p"));
    let with_mode = |wanted| {
        files
            .iter()
            .filter(|(_, (mode, _))| *mode == wanted)
            .map(|(path, _)| path.as_str())
            .collect::<Vec<_>>()
    };
    assert_eq!(with_mode(0o755), ["bin/tool", "hooks/start.sh", "run/srv", "skills/a/run.sh"]);
    assert_eq!(with_mode(0o644), ["bin/lib/data", "hooks/hooks.json", "plugin.json", "skills/a/SKILL.md"]);
}

#[test]
fn links_inside_a_package_become_plain_files() {
    let project = package();
    project
        .write("plugins/p/docs/guide.md", "Guide")
        .shell("cd plugins/p/skills/a; ln -s ../../docs/guide.md; ln -s ../../docs");
    project.build();
    for path in ["guide.md", "docs/guide.md"].map(|path| format!("baked/bundle/p/skills/a/{path}")) {
        assert!(
            project.root.join(&path).canonicalize().unwrap().ends_with(&path)
                && project.read(&path) == "Guide"
        );
    }
}

#[test]
fn no_link_smuggles_a_file_in() {
    for target in [
        "../../../../private.txt",
        "../../../..",
        "../../.env",
        "../../mcp.json",
        "../../.git",
        "nowhere",
        "link",
    ] {
        let project = package();
        project.write("private.txt", "x").write("plugins/p/.env", "x").write("plugins/p/.git/config", "x");
        project.shell(&format!("ln -s {target} plugins/p/skills/a/link"));
        assert_eq!(project.faults(), ["warning unsafe-link"], "{target}");
        project.build();
        assert_eq!(baked(&project), ["plugin.json", "run/srv", "skills/a/SKILL.md"], "{target}");
    }
}

#[test]
fn an_entry_of_plugins_or_skills_may_be_a_link_to_elsewhere() {
    let project = package();
    project.skill("../shared/memo").shell("mv plugins/p ../shared/p; ln -s ../../shared/p plugins/p; mkdir skills; ln -s ../../shared/memo skills/memo");
    assert_eq!(column(&project.build()["skills"], "name"), ["a", "memo"]);
    assert!(!project.root.join("baked/skills/memo").is_symlink());
    assert_eq!(
        project.run(&["build", "--out", "../shared/p/out", "--format", "json"]).expect(1).diagnostics()[0]["code"],
        "invalid-out"
    );
    project.write("notes.txt", "x").shell("ln -s ../notes.txt skills/notes.txt");
    assert_eq!(project.faults(), ["error unsafe-link"]);
}

/// The codes that `check` reports within 512 MB of memory and 20 seconds of processor time.
fn capped_faults(project: &Project) -> Vec<String> {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", "ulimit -d 524288; ulimit -t 20; exec \"$0\" check --format json", BINARY]);
    let run = Run::of(command.current_dir(&project.root));
    assert!([0, 1].contains(&run.status), "{run:?}");
    let mut codes: Vec<_> =
        run.diagnostics().iter().map(|found| found["code"].as_str().unwrap().to_owned()).collect();
    codes.dedup();
    codes
}

#[test]
fn odd_files_get_a_diagnostic() {
    for (line, code) in [
        ("mkfifo agentbake.toml", "unreadable"),
        ("mkdir mcp; mkfifo mcp/db.json", "unreadable"),
        ("rm plugins/p/plugin.json; mkfifo plugins/p/plugin.json", "unreadable"),
        ("rm plugins/p/skills/a/SKILL.md; mkfifo plugins/p/skills/a/SKILL.md", "unreadable"),
        ("ln -s loop plugins/loop", "unsafe-link"),
        ("mkdir skills; ln -s . skills/again", "unsafe-link"),
        ("mkdir \"plugins/$(printf '\\377')\"", "unportable-path"),
        ("mkdir plugins/p/Run; touch plugins/p/Run/other", "unportable-path"),
        ("truncate -s 2049M plugins/p/model", "over-limit"),
    ] {
        assert_eq!(capped_faults(package().shell(line)), [code], "{line}");
    }
}

#[test]
fn parsed_files_have_limits() {
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let front = |extra: &str| format!("---\nname: b\ndescription: D\n{extra}\n---\n");
    let padded = |text: &str, size: usize| format!("{text}{}", "\n".repeat(size - text.len()));
    let python = "def client(): return MCPClient.stdio('a')\n";
    let bomb: String =
        (1..60).map(|n| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9))).collect();
    for (path, text, is_over) in [
        ("skills/b/SKILL.md", front(&format!("x: {}", nested(63))), false),
        ("skills/b/SKILL.md", front(&format!("x: {}", nested(64))), true),
        ("skills/b/SKILL.md", front(&format!("x: {}", nested(1_000_000))), true),
        ("skills/b/SKILL.md", front(&format!("x:\n{}y", "- ".repeat(1_000_000))), true),
        ("skills/b/SKILL.md", front(&format!("l0: &l0 x\n{bomb}")), false),
        ("skills/b/SKILL.md", padded(&front(""), 4 << 20), false),
        ("skills/b/SKILL.md", padded(&front(""), (4 << 20) + 1), true),
        ("mcp/a.json", format!("{{\"command\": \"a\", \"note\": {}}}", nested(63)), false),
        ("mcp/a.json", format!("{{\"command\": \"a\", \"note\": {}}}", nested(64)), true),
        ("mcp/a.json", nested(1_000_000), true),
        ("mcp/a.toml", format!("x = {}", nested(1_000_000)), true),
        ("mcp/a.toml", format!("{}x = 1", "a.".repeat(1_000_000)), true),
        ("mcp/a.py", padded(python, 128 << 10), false),
        ("mcp/a.py", padded(python, (128 << 10) + 1), true),
        ("mcp/a.py", format!("x = {}\n{python}", nested(60_000)), true),
        ("mcp/a.py", format!("x = {}'a'\n{python}", "'a'+".repeat(30_000)), true),
        ("mcp/a.py", format!("x = 'ab'\n{}{python}", "x = x + x\n".repeat(99)), true),
        ("mcp/a.py", format!("x = 'ab'\n{}{python}", "x = [x]\n".repeat(9999)), true),
    ] {
        let faults = capped_faults(package().write(path, &text));
        assert_eq!(faults.contains(&"over-limit".to_owned()), is_over, "{}: {faults:?}", &text[..40]);
    }
}

#[test]
fn a_package_may_hold_100_000_files_and_no_more() {
    let project = Project::new();
    // Links to one folder make this many files cheaply.
    project.package("p", json!(null)).shell("cd plugins/p; mkdir d; (cd d; seq 999 | xargs touch); for n in $(seq 99); do ln -s d l$n; done; seq 99 | xargs touch");
    assert_eq!(capped_faults(&project), [""; 0]);
    assert_eq!(capped_faults(project.write("plugins/p/one-more", "")), ["over-limit"]);
}

#[test]
fn a_resource_is_baked_or_listed() {
    let project = package();
    let kept = [".env-setup.md", "assets/mcp.json", "node.env/guide.md", "using.env.md"];
    let listed = [".cache/a", ".env", ".gitignore", "mcp.json", "notes~", "prod.env"];
    for path in kept.iter().chain(&listed).chain(&[".DS_Store", "__pycache__/a.pyc"]) {
        project.write(&format!("plugins/p/skills/a/{path}"), "{}");
    }
    assert_eq!(project.build()["skipped"], json!([]));
    assert!(kept.iter().all(|path| project.has(&format!("baked/bundle/p/skills/a/{path}"))));
    project.run(&["build", "--check", "--strict"]).expect(0);
    let skipped = project.run(&["list", "--format", "json"]).json()["skipped"].take();
    let expected = listed.map(|path| format!("plugins/p/skills/a/{}", path.trim_end_matches("/a")));
    assert_eq!(column(&skipped, "path"), expected);

    let other = Project::new();
    other.run(&["plugins", "install", project.root.join("plugins/p").to_str().unwrap()]).expect(0);
    assert!(kept.iter().all(|path| other.has(&format!("plugins/p/skills/a/{path}"))));
    other.run(&["plugins", "remove", "p"]).expect(0);
}

#[test]
fn links_that_fan_out_are_refused() {
    for (levels, width) in [(30, 2), (6, 10), (3, 20)] {
        let line = format!(
            "cd plugins/p; mkdir d{levels}; for n in $(seq 0 {}); do mkdir d$n; for l in $(seq {width}); do ln -s ../d$((n + 1)) d$n/l$l; done; done",
            levels - 1
        );
        let found = package().shell(&line).diagnostics();
        assert_eq!(found.len(), 1);
        assert!(found[0]["message"].as_str().unwrap().contains("links to folders"), "{found:?}");
    }
}
