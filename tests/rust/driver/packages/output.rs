//! No command writes over, or deletes, what it did not write.

use serde_json::json;

use crate::harness::{Project, Run, assert_has, tree};

#[test]
fn a_report_replaces_only_a_report() {
    let project = Project::new();
    project.skill("skills/a").write("agent.py", "# Mine").write("__init__.py", "").build();
    project.write("index.html", "<!doctype html>\n<p>agentbake").shell("ln -s agent.py link.html");
    let before = project.everything();
    for out in [
        "agent.py",
        "__init__.py",
        "agentbake.toml",
        "tools.lock",
        "index.html",
        "link.html",
        "absent/../agent.py",
        "skills/a/SKILL.md",
        "baked/manifest.json",
        "baked",
    ] {
        assert_has(&project.run(&["report", "--out", out]).expect(2).stderr, "choose another place");
    }
    assert!(project.everything() == before);

    project.write("empty", "");
    for out in ["site/page.html", "empty"] {
        project.run(&["report", "--out", out]).expect(0);
        project.skill(&format!("skills/after-{}", out.len())).run(&["report", "--out", out]).expect(0);
        assert_has(&project.read(out), &format!("after-{}", out.len()));
    }
    assert_has(&project.run(&["report", "--out", "/dev/stdout"]).expect(0).stdout, "<!doctype html>");
}

#[test]
fn a_zip_replaces_only_a_package_that_was_packed() {
    for command in ["pack", "export"] {
        let project = Project::new();
        project.package("acme", json!(null)).write("notes.zip", "Mine");
        project.shell("cd plugins/acme; python3 -m zipfile -c ../../acme.zip plugin.json");
        project.refused(&[command, "acme"], "internal_error");
        for out in ["notes.zip", "agentbake.toml"] {
            project.refused(&[command, "acme", "--out", out], "internal_error");
        }
        let first = project.done(&[command, "acme", "--out", "dist/a.zip"]);
        let second = project.skill("plugins/acme/skills/new").done(&[command, "acme", "--out", "dist/a.zip"]);
        assert_ne!(first["digest"], second["digest"]);

        project.done(&["install", "dist/a.zip", "--force"]);
        project.skill("plugins/acme/skills/edit");
        assert_has(
            &project.refused(&[command, "acme", "--out", "dist/a.zip"], "internal_error"),
            "installed from",
        );
    }
}

#[test]
fn attach_deletes_nothing_that_was_in_its_folder() {
    let project = Project::new();
    project.skill("skills/a").write("work/project/mine.txt", "Mine").build();
    project.write("../request", "{\"format\": 1, \"count\": 0}\n");
    let request = std::fs::File::open(project.outside("request")).unwrap();
    Run::of(project.command(&["attach", "--baked", "baked", "--work", "work"]).stdin(request)).expect(2);
    assert_eq!(project.read("work/project/mine.txt"), "Mine");
}

/// An installed plugin, with a virtual environment in `tools/` that has one package.
fn with_environment() -> Project {
    let project = Project::new();
    project.source("1").done(&["install", "../source"]);
    project.shell("python3 -m venv --without-pip plugins/acme/tools");
    let record = "kit.py,sha256=0,1\r\nkit-1.dist-info/RECORD,,\r\n../../../bin/kit,,\r\n";
    for (path, text) in [("kit.py", ""), ("kit-1.dist-info/RECORD", record), ("__pycache__/kit.pyc", "")] {
        project.write(&format!("plugins/acme/tools/lib/python3.99/site-packages/{path}"), text);
    }
    project.write("plugins/acme/tools/bin/kit", "").source("2");
    project
}

#[test]
fn a_users_file_in_a_virtual_environment_is_kept() {
    for path in ["mine.py", "bin/mine.sh", "lib/python3.99/site-packages/mine.py", "data/.env"] {
        let project = with_environment();
        project.write(&format!("plugins/acme/tools/{path}"), "Mine");
        let before = tree(&project.root.join("plugins/acme/tools"));
        assert_has(&project.refused(&["remove", "acme"], "plugin_conflict"), "`tools`");
        for command in [&["update"][..], &["install", "../source", "--force"]] {
            project.done(command);
            assert!(tree(&project.root.join("plugins/acme/tools")) == before, "{path}");
            assert_eq!((project.version(), project.states()), ("2".to_owned(), vec!["locked".to_owned()]));
        }
        project.write("../source/tools/theirs.py", "");
        assert_has(&project.refused(&["update", "--force"], "plugin_conflict"), "move it out");
    }
}

#[test]
fn only_what_a_tool_makes_again_goes_with_an_update() {
    let project = with_environment();
    project
        .write("plugins/acme/.env.cache", "KEY=1")
        .write("plugins/acme/notes.md~", "Mine")
        .done(&["update"]);
    assert!(project.has("plugins/acme/.env.cache") && project.has("plugins/acme/notes.md~"));
    assert!(!project.has("plugins/acme/tools"));
}
