//! `agentbake.lock`, `sync` and `update`.

use crate::harness::{Project, assert_has, manifest};

fn installed() -> Project {
    let project = Project::new();
    project.source("1").done(&["install", "../source"]);
    project
}

#[test]
fn sync_restores_what_is_locked_and_nothing_else() {
    let project = installed();
    let before = project.everything();
    project.delete("plugins");
    assert_eq!(project.states(), ["missing"]);
    project.source("2");
    assert_has(&project.refused(&["sync"], "plugin_invalid"), "no longer holds the package that is locked");
    project.source("1").done(&["sync"]);
    assert!(project.everything() == before);

    project.delete("../source");
    project.write("plugins/mine/plugin.json", manifest("mine", "1")).done(&["sync", "--force"]);
    assert_eq!(project.states(), ["locked", "unlocked"]);
}

#[test]
fn local_edits_go_only_with_force() {
    for command in ["sync", "update"] {
        let project = installed();
        project.write("plugins/acme/notes.md", "mine").write("plugins/acme/.env", "KEY=1");
        assert_eq!(project.states(), ["edited"]);
        project.refused(&[command], "plugin_conflict");
        project.done(&[command, "--force"]);
        assert!(!project.has("plugins/acme/notes.md") && project.has("plugins/acme/.env"));
    }
}

#[test]
fn sync_follows_a_lock_that_was_updated_elsewhere() {
    let project = installed();
    project.shell("cp -r plugins ../before").source("2").done(&["update"]);
    assert_eq!(project.done(&["update", "acme"])["plugins"][0]["change"], "unchanged");
    let lock = project.read("agentbake.lock");
    project.shell("rm -r plugins; mv ../before plugins");
    assert_eq!(project.states(), ["outdated"]);
    project.done(&["sync"]);
    assert_eq!((project.version(), project.read("agentbake.lock")), ("2".to_owned(), lock));
}

#[test]
fn one_failure_does_not_stop_the_others() {
    let project = installed();
    project.write("../zeta/plugin.json", manifest("zeta", "1")).done(&["install", "../zeta"]);
    project
        .write("../zeta/plugin.json", manifest("zeta", "2"))
        .write("../source/plugin.json", manifest("other", "2"));
    let result = project.plugins(&["update", "--format", "json"]).expect(1).json();
    assert_has(result["plugins"][0]["message"].as_str().unwrap(), "now holds a plugin named `other`");
    assert_eq!((&result["error"], &result["plugins"][1]["version"]), (&"plugin_invalid".into(), &"2".into()));
}

#[test]
fn the_first_format_is_read_as_an_editor_may_save_it() {
    let project = Project::new();
    let lock = "\u{FEFF}format = 1\n[plugins.a]\nsource = 'files'\ndigest = '0'\n[plugins.b]\nsource = 'local'\n\
        path = '../b'\ndigest = '0'\nreplaced = ['1']\n[plugins.c]\nsource = 'git'\nurl = '../c'\nrev = 'v1'\n\
        path = 'd'\ncommit = '0'\nversion = '1'\ndigest = '0'\n";
    assert_eq!(project.write("agentbake.lock", lock.replace('\n', "\r\n")).states(), ["missing"; 3]);
}

#[test]
fn a_lock_that_cannot_be_read_is_never_overwritten() {
    for (lock, cause) in [
        ("format = 2\nplugins = 3\n", "has format 2, and this agentbake reads 1"),
        ("format = 1\n<<<<<<< HEAD\n", "line 2"),
        ("format = 1\n[plugins.'../skills']\nsource = 'files'\ndigest = '0'\n", "no plugin's name"),
    ] {
        let project = Project::new();
        project.source("1").write("agentbake.lock", lock);
        assert_has(&project.refused(&["install", "../source"], "internal_error"), cause);
    }
}

#[test]
fn a_build_fails_on_a_missing_plugin_with_one_error_and_two_ways_out() {
    for (loss, way_out) in [
        ("rm -r plugins", &["sync"][..]),
        ("rm -r plugins/acme/*; touch plugins/acme/.env", &["sync"]),
        ("rm -r plugins/acme", &["remove", "acme"]),
    ] {
        let project = installed();
        project.skill("skills/mine").write("agentbake.toml", "skills.review.scripts = true").shell(loss);
        assert_eq!(project.faults(), ["error missing-plugin"], "{loss}");
        for command in [&["build"][..], &["build", "--keep-going"], &["build", "--check"], &["pin"]] {
            let said = project.run(command).expect(1).stderr;
            assert!(said.contains("plugins sync") && said.contains("remove acme"), "{said}");
        }
        assert!(!project.has("baked"));
        project.write("agentbake.toml", "").done(way_out);
        project.run(&["build", "--strict"]).expect(0);
    }
}

#[test]
fn a_build_warns_of_a_plugin_that_is_not_as_locked() {
    for (edit, settings, faults) in [
        ("echo More >> skills/review/SKILL.md", "", &["warning edited-plugin"][..]),
        ("rm -r skills", "", &["warning edited-plugin"]),
        ("touch new.md", "exclude = ['plugins/acme/skills']", &["warning edited-plugin"]),
        ("touch new.md", "exclude = ['plugins/acme/new.md']", &[]),
        ("touch new.md", "lints.edited-plugin = 'allow'", &[]),
        ("touch new.md", "plugins.acme.enabled = false", &[]),
        ("rm -r ../acme", "plugins.acme.enabled = false", &[]),
        ("touch .env", "exclude = ['plugins/acme/skills']", &[]),
        (":", "plugins.acme.exclude-skills = ['review']", &[]),
        (":", "include-skills = false", &[]),
    ] {
        let project = installed();
        project
            .skill("skills/mine")
            .write("agentbake.toml", settings)
            .shell(&format!("cd plugins/acme; {edit}"));
        assert_eq!(project.faults(), faults, "{edit}; {settings}");
        project.build();
        project.run(&["build", "--strict"]).expect(i32::from(!faults.is_empty()));
    }
}

#[test]
fn the_advice_for_an_edited_plugin_discards_no_other_ones_edits() {
    let project = installed();
    project.write("../zeta/plugin.json", manifest("zeta", "1")).done(&["install", "../zeta"]);
    project.write("plugins/acme/notes.md", "Mine").write("plugins/zeta/notes.md", "Mine");
    assert_has(project.diagnostics()[0]["help"].as_str().unwrap(), "`agentbake plugins sync --force acme`");
    project.done(&["sync", "--force", "acme"]);
    assert_eq!(project.states(), ["locked", "edited"]);
}
