//! Private files on their way into and out of a project.

use serde_json::json;

use crate::harness::{Project, assert_has, column, manifest, token};

const PRIVATE: &str = "not-for-the-model";

/// A working folder in `../source`: built, signed in, and with a `.gitignore` that says so.
fn project() -> Project {
    let project = Project::new();
    project.source("1").write("../source/.gitignore", "token.json\ndist/\n").write("../source/dist/a.js", "");
    for path in ["token.json", "skills/review/.pgpass", "skills/review/.aws/credentials"] {
        project.write(&format!("../source/{path}"), PRIVATE);
    }
    project
}

fn leaks(project: &Project) -> Vec<String> {
    let files = project.everything().into_iter();
    files.filter(|(_, (_, bytes))| String::from_utf8_lossy(bytes).contains(PRIVATE)).map(|it| it.0).collect()
}

#[test]
fn an_install_copies_no_private_file_and_says_so() {
    for source in ["../source", "../source.zip"] {
        let project = project();
        project.shell("cd ..; python3 -m zipfile -c source.zip source");
        let result = project.done(&["install", source]);
        let codes = ["credential-file", "credential-file", "ignored-file", "ignored-file"];
        assert_eq!(column(&result["diagnostics"], "code"), codes);
        assert_has(&result["diagnostics"].to_string(), r#"bake-ignored = [\"plugins/acme/dist\"]"#);
        assert_eq!(leaks(&project), [""; 0]);
        assert!(!project.has("plugins/acme/dist") && !project.has("plugins/acme/.gitignore"));

        project.write("agentbake.toml", "bake-ignored = ['plugins/acme/dist']");
        project.done(&["install", "--force", source]);
        project.delete("plugins");
        project.done(&["sync"]);
        project.run(&["build", "--strict"]).expect(0);
        assert!(project.has("baked/bundle/acme/dist/a.js"));
        assert_eq!((leaks(&project).len(), project.states()), (0, vec!["locked".to_owned()]));
    }
}

#[test]
fn an_install_lists_what_it_does_not_copy() {
    let files = [".env", "a/.env.d/x", "a/.gitignore", "a/b.md~", "a/prod.env", "tools/pyvenv.cfg"];
    let listed = [".env", "a/.env.d", "a/.gitignore", "a/b.md~", "a/prod.env", "tools"];
    for source in
        [&["../source"][..], &["../source.zip"], &["../source", "--rev", "HEAD"], &["--files", "../a.json"]]
    {
        let project = Project::new();
        let mut upload = vec![json!({"path": "plugin.json", "content": manifest("acme", "1")})];
        for path in files.iter().chain(&[".DS_Store", "a/__pycache__/a.pyc", "tools/.env"]) {
            project.source("1").write(&format!("../source/{path}"), PRIVATE);
            upload.push(json!({"path": path, "content": PRIVATE}));
        }
        project.write("../a.json", json!({"files": upload}).to_string());
        project.shell("cd ..; python3 -m zipfile -c source.zip source; cd source; git init -q; git add -f .");
        project.shell("cd ../source; git -c user.name=a -c user.email=a@b commit -qm a");
        let result = project.done(&[&["install"], source].concat());
        assert_eq!(
            column(&result["skipped"], "path"),
            listed.map(|it| format!("plugins/acme/{it}")),
            "{source:?}"
        );
        assert_eq!(leaks(&project), [""; 0]);
    }
}

#[test]
fn what_the_project_ignores_in_a_source_of_its_own_is_not_copied() {
    let project = Project::new();
    project.source("1").shell("mkdir vendor; mv ../source vendor/acme");
    project.write("vendor/acme/key", PRIVATE).write("vendor/acme/dist/a.js", "");
    project.write(".gitignore", "/vendor/acme/key\n/vendor/*/dist/");
    project.write("agentbake.toml", "bake-ignored = ['plugins/acme/dist']");
    assert_eq!(column(&project.done(&["install", "vendor/acme"])["diagnostics"], "code"), ["ignored-file"]);
    assert_eq!(leaks(&project), ["vendor/acme/key"]);
    assert!(project.has("plugins/acme/dist/a.js"));
}

#[test]
fn a_commit_keeps_what_its_author_published_but_no_store() {
    let project = project();
    project.shell("cd ../source; git init -q; git add .; git add -f dist; git -c user.name=a -c user.email=a@b commit -qm a");
    project.done(&["install", "../source", "--rev", "HEAD"]);
    project.run(&["build", "--strict"]).expect(0);
    assert!(project.has("baked/bundle/acme/dist/a.js"));
    assert_eq!(leaks(&project), [""; 0]);
}

#[test]
fn the_projects_gitignore_and_a_store_of_the_users_leave_a_plugin_locked() {
    let project = Project::new();
    project
        .source("1")
        .write("../source/ca.pem", "")
        .write(".gitignore", "*.pem")
        .done(&["install", "../source"]);
    project.write("plugins/acme/.npmrc", PRIVATE);
    assert_eq!(project.faults(), ["warning credential-file", "warning ignored-file"]);
    assert_eq!(project.write(".gitignore", "").states(), ["locked"]);
    project.source("2").done(&["update"]);
    assert_eq!(leaks(&project), ["plugins/acme/.npmrc"]);
}

#[test]
fn no_private_file_is_packed_or_exported() {
    for args in [&["pack", "acme"][..], &["export", "acme"], &["export"]] {
        let project = project();
        project.shell("mkdir plugins; cp -r ../source plugins/acme").skill("skills/own");
        for path in ["plugins/acme/a.pem", "skills/own/a.pem", "skills/own/.netrc"] {
            project.write(path, PRIVATE);
        }
        project
            .write(".gitignore", "plugins/\n*.pem")
            .write("agentbake.toml", "bake-ignored = ['plugins/acme/dist']");
        let result = project.done(&[args, &["--out", "../out.zip"]].concat());
        assert_has(&result["left_out"].to_string(), "a.pem");
        assert_has(&result["left_out"].to_string(), "credential store");
        let other = Project::new();
        other.shell(&format!("python3 -m zipfile -e {} .", project.outside("out.zip").display()));
        assert_eq!(leaks(&other), [""; 0], "{args:?}");
        assert_eq!(other.has("dist/a.js"), args.len() == 2, "{args:?}");
    }
}

#[test]
fn a_credential_in_a_skipped_skill_is_not_packed() {
    for path in ["SKILL.md", "run.sh"] {
        let project = Project::new();
        project.package("acme", json!(null)).write("plugins/acme/skills/memo/SKILL.md", "No frontmatter.");
        project.write(&format!("plugins/acme/skills/memo/{path}"), token());
        assert_eq!(project.plugins(&["pack", "acme", "--out", "../a.zip"]).status, 1, "{path}");
        assert!(!project.has("../a.zip"));
    }
}

/// Version 0.1.0 wrote this for the source of the test below.
const FIRST_LOCK: &str = r#"format = 1

[plugins.acme]
source = "local"
path = "../source"
version = "1"
digest = "17f0bd93ba37ae421d7519683586342d05aeef1be8d607ab254893735ba10e86"
"#;

#[test]
fn a_lock_that_covers_private_files_stays_valid_and_syncs() {
    let project = project();
    project.write("../source/skills/review/.env-setup.md", "").write("agentbake.lock", FIRST_LOCK);
    project.shell("mkdir plugins; cp -r ../source plugins/acme; cd plugins/acme; rm .gitignore skills/review/.env-setup.md");
    assert_eq!(project.states(), ["locked"]);
    assert_eq!(project.faults(), ["warning credential-file"; 2]);

    project.delete("plugins");
    project.done(&["sync"]);
    project.write("plugins/acme/edit", "").done(&["sync", "--force"]);
    assert_eq!(
        (project.states(), project.read("agentbake.lock")),
        (vec!["locked".to_owned()], FIRST_LOCK.to_owned())
    );
    assert!(!project.faults().contains(&"warning edited-plugin".to_owned()));
    project.build();
    project.shell(&format!("git init -q; git add .; ! git grep -q --cached {PRIVATE}"));
}

#[test]
fn fix_leaves_an_installed_package_alone() {
    let project = Project::new();
    let broken = |name: &str| format!("---\nname: {name}\ndescription: a: b\n---\n");
    project.source("1").write("../source/skills/pdf/SKILL.md", broken("pdf"));
    project.write("../source/skills/tax/skill.md", broken("tax")).done(&["install", "../source"]);
    project.package("mine", json!(null)).write("plugins/mine/skills/memo/SKILL.md", broken("memo"));
    let said = project.run(&["check", "--fix"]).expect(0).stderr;
    assert_eq!((said.matches("installed package").count(), said.matches("Fixed").count()), (2, 1), "{said}");
    assert_eq!(project.states(), ["locked", "unlocked"]);
    assert!(!project.run(&["check"]).stderr.contains("--fix"));

    project.run(&["check", "--fix", "../source"]).expect(0);
    project.done(&["update"]);
    assert_eq!(column(&project.build()["skills"], "name"), ["memo", "pdf", "review", "tax"]);
}
