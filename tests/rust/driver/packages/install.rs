//! Installing from a folder, replacing and removing.

use serde_json::json;

use crate::harness::{Project, assert_has, column, manifest, remote, servers, snapshot, tree};

const INSTALL: &[&str] = &["install", "../source"];
const FORCE: &[&str] = &["install", "../source", "--force"];

#[test]
fn it_shows_what_the_package_adds_and_runs_nothing() {
    let project = Project::new();
    let local = json!({"type": "stdio", "command": "./run.sh", "args": ["--port", "1"]});
    project
        .source("1.0.0")
        .write("../source/mcp.json", servers(json!({"db": local, "docs": remote("docs")})));
    project.write("../source/run.sh", "#!/bin/sh\ntouch \"$0.ran\"\n").write("../source/hooks/start.sh", "");
    let installed = project.plugins(INSTALL).expect(0);
    let shown = [installed.stdout, project.read("agentbake.lock"), project.plugins(&["list"]).stdout];
    snapshot("packages", "install", &shown.join("\n"));
    assert!(!tree(&project.outside("")).keys().any(|path| path.ends_with(".ran")));

    let files = project.done(&["files", "acme"]);
    let expected = ["hooks/start.sh", "mcp.json", "plugin.json", "run.sh", "skills/review/SKILL.md"];
    assert_eq!(column(&files["files"], "path"), expected);
    assert_eq!(
        project.build()["plugins"][0]["digest"],
        project.done(&["list"])["plugins"][0]["lock"]["digest"]
    );
}

#[test]
fn modes_and_python_files_are_kept_and_litter_is_not() {
    let project = Project::new();
    project.source("1").write("../source/pkg/__init__.py", "").write("../source/.env", "KEY=1");
    project.shell("cd ../source; echo > run; chmod 755 run; mkdir .git v; touch .git/HEAD v/pyvenv.cfg; ln -s /bin/sh v/python");
    project.done(INSTALL);
    let mut files = tree(&project.root.join("plugins/acme"));
    files.retain(|_, (mode, _)| *mode != 0);
    assert_eq!(
        Vec::from_iter(files.keys()),
        ["pkg/__init__.py", "plugin.json", "run", "skills/review/SKILL.md"]
    );
    assert_eq!((files["run"].0, files["plugin.json"].0), (0o755, 0o644));
}

#[test]
fn the_destination_as_its_own_source_is_untouched() {
    let project = Project::new();
    project.package("acme", json!(null)).write("plugins/acme/.env", "KEY=1");
    project.write("plugins/acme/next/plugin.json", manifest("acme", "2"));
    let before = project.everything();
    project.refused(&["install", "plugins/acme"], "plugin_conflict");
    assert_eq!(project.done(&["install", "plugins/acme", "--force"])["change"], "unchanged");
    assert_has(
        &project.refused(&["install", "plugins/acme/next", "--force"], "plugin_conflict"),
        "delete the source",
    );
    project.refused(&["install", "."], "plugin_invalid");
    assert!(project.everything() == before);
}

#[test]
fn a_project_inside_the_source_is_not_copied_into_itself() {
    let project = Project::new();
    project.skill("skills/mine").write("../plugin.json", manifest("acme", "1")).done(&["install", ".."]);
    assert_eq!(project.plugins(&["files", "acme"]).stdout, "plugin.json\n");
}

#[test]
fn bad_packages_are_refused_by_their_code() {
    for (line, error, cause) in [
        ("ln -s plugin.json link", "plugin_invalid", "`link` is a link"),
        ("mkfifo pipe", "plugin_invalid", "`pipe` is a special file"),
        ("echo { > plugin.json", "plugin_invalid", "plugin.json"),
        ("rm plugin.json", "plugin_invalid", "has no manifest, and no server"),
        ("rm -r plugin.json skills", "plugin_invalid", "holds no manifest"),
        (
            "sed -i s/1.0.0/1.1.0/ plugin.json",
            "unsupported_plugin_schema",
            "schemas/1.0.0/plugin.schema.json",
        ),
        ("truncate -s 4194305 plugin.json", "file_too_large", "4 MiB"),
    ] {
        let project = Project::new();
        project.source("1").shell(&format!("cd ../source; {line}"));
        assert_has(&project.refused(INSTALL, error), cause);
    }
    let project = Project::new();
    assert_has(&project.refused(INSTALL, "internal_error"), "../source");
    for command in ["files", "remove", "enable", "disable", "pack", "export", "update"] {
        project.refused(&[command, "acme"], "plugin_not_found");
    }
}

#[test]
fn a_conflict_installs_nothing_and_its_lines_settle_it_beforehand() {
    let project = Project::new();
    project.source("1").skill("skills/review").refused(INSTALL, "plugin_conflict");
    let lines = "[plugins.acme]\nexclude-skills = [\"review\"]\n";
    let shown = project.plugins(INSTALL).expect(1).stderr;
    lines.lines().for_each(|line| assert_has(&shown, line));
    assert_has(&shown, "plugins/acme/skills/review/SKILL.md");
    assert!(!shown.contains("--fix"), "{shown}");
    project.write("agentbake.toml", lines);
    assert_eq!(project.done(INSTALL)["skills"], json!([]));
    assert_eq!(project.faults(), [""; 0]);
}

#[test]
fn the_locked_digest_does_not_depend_on_the_settings() {
    let digest = |settings: &str| {
        let project = Project::new();
        project.source("1").write("../source/mcp.json", servers(json!({"db": remote("db")})));
        let installed = project.write("agentbake.toml", settings).plugins(INSTALL).expect(0);
        assert!(!installed.stdout.contains("error"), "{installed:?}");
        assert_eq!(project.states(), ["locked"]);
        project.read("agentbake.lock")
    };
    for settings in [
        "exclude = ['plugins/acme/skills/review']",
        "exclude = ['plugins/acme']",
        "include-skills = false",
        "plugins.acme.enabled = false",
        "plugins.acme.exclude-servers = ['db']",
        "servers.'acme/db'.approve = true",
    ] {
        assert_eq!(digest(settings), digest(""), "{settings}");
    }
}

#[test]
fn only_the_faults_that_a_package_brings_are_its_own() {
    let project = Project::new();
    project.source("1").write("../source/mcp.json", servers(json!({"db": remote("db")})));
    project.write("skills/broken/SKILL.md", "").write("agentbake.toml", "servers.'acme/db'.approve = true");
    assert_has(&project.plugins(INSTALL).expect(0).stdout, "The project has 1 error of its own");
    project.write("../source/mcp.json", servers(json!({"renamed": remote("db")})));
    assert_has(&project.refused(FORCE, "plugin_conflict"), "there is no server `acme/db`");
    project.write("agentbake.toml", "= broken").refused(FORCE, "internal_error");
}

#[test]
fn a_namesake_in_another_folder_is_a_conflict() {
    let project = Project::new();
    project.source("2").write("agent-plugins/old/plugin.json", manifest("acme", "1"));
    assert_has(&project.refused(FORCE, "plugin_conflict"), "agent-plugins/old");
    project.done(&["remove", "acme", "--force"]);
    project.done(INSTALL);
}

#[test]
fn force_replaces_the_whole_package_and_keeps_what_is_the_users() {
    let project = Project::new();
    project.source("1").write("../source/old.md", "").done(INSTALL);
    project.write("plugins/acme/server/.env", "KEY=1").write("plugins/acme/.git/HEAD", "mine");
    project
        .write("plugins/acme/__pycache__/a.pyc", "")
        .shell("chmod 600 plugins/acme/server/.env; rm ../source/old.md");
    project.shell("chmod 555 plugins/acme/skills/review").source("2").refused(INSTALL, "plugin_conflict");
    assert_eq!(project.done(FORCE)["change"], "replaced");
    assert_eq!(project.version(), "2");
    assert!(!project.has("plugins/acme/old.md") && !project.has("plugins/acme/__pycache__"));
    assert!(!project.has("plugins/.agentbake-work"));
    assert_eq!(project.everything()["plugins/acme/server/.env"], (0o600, b"KEY=1".to_vec()));
    assert_eq!(project.read("plugins/acme/.git/HEAD"), "mine");
}

#[test]
fn remove_loses_nothing_without_force() {
    for (line, cause) in [
        ("echo more >> plugins/acme/skills/review/SKILL.md", "differs"),
        ("touch plugins/acme/notes.md", "differs"),
        ("ln -s /nowhere plugins/acme/link", "differs"),
        ("touch plugins/acme/.env", "`.env`"),
        ("rm agentbake.lock", "only copy"),
    ] {
        let project = Project::new();
        project.source("1").done(INSTALL);
        assert_has(&project.shell(line).refused(&["remove", "acme"], "plugin_conflict"), cause);
        project.done(&["remove", "acme", "--force"]);
        assert_eq!(Vec::from_iter(project.everything().into_keys()), ["plugins"]);
    }
    let project = Project::new();
    project.source("1").done(INSTALL);
    project.write("plugins/acme/__pycache__/a.pyc", "").done(&["remove", "acme"]);
    project.shell("ln -s ../../source plugins/acme").done(&["remove", "acme"]);
    assert!(project.has("../source/plugin.json") && !project.has("plugins/acme"));
}

#[test]
fn installs_at_once_take_turns() {
    let project = Project::new();
    let start = |name: &str| {
        project.write(&format!("../{name}/plugin.json"), manifest(name, "1"));
        let mut command = project.command(&["plugins", "install", name, "--project", "project"]);
        command.current_dir(project.outside("")).stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    for mut child in ["a", "b", "c", "d"].map(start) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(project.states(), ["locked"; 4]);
    assert_has(&project.read("agentbake.lock"), "path = \"../a\"");
}
