//! What the first release stored opens whole. `tests/python/test_upgrade.py` has the loader's side.

use serde_json::json;

use crate::harness::{Project, assert_same, clean_build, column, repository, tree};

fn released() -> Project {
    let project = Project::new();
    project.copy(&repository("tests/fixtures/0.1.0"), "../stored");
    project.copy(&project.outside("stored/project"), "");
    project.shell("git clone -q --bare ../stored/style.bundle vendor/style.git 2>/dev/null");
    project
}

fn records(project: &Project) -> [String; 3] {
    ["agentbake.toml", "agentbake.lock", "tools.lock"].map(|name| project.read(name))
}

#[test]
fn every_setting_and_pin_holds() {
    let project = released();
    let before = records(&project);
    let manifest = project.build();
    assert_eq!((&manifest["name"], &manifest["tool_budget"]), (&json!("first-release"), &json!(32)));
    assert_eq!(column(&manifest["plugins"], "name"), ["kit", "notes", "style"]);
    assert_eq!(column(&manifest["skills"], "name"), ["jot-down", "memo", "plan", "tone"]);
    assert_eq!(manifest["skills"][1]["scripts"], true);

    project.shell("tar -xzf ../stored/baked.tar.gz -C ..");
    let old = project.json("../baked/manifest.json");
    for (index, server) in old["servers"].as_array().unwrap().iter().enumerate() {
        for (key, value) in server.as_object().unwrap() {
            assert_eq!(&manifest["servers"][index][key], value, "{key}");
        }
    }
    assert_eq!(project.json("baked/tools.json")["servers"], project.json("../baked/tools.json")["servers"]);
    assert_eq!(records(&project), before);
}

#[test]
fn no_locked_plugin_turns_edited_and_sync_restores_each() {
    let project = released();
    let before = records(&project);
    let is_as_locked = || {
        assert_eq!(project.states(), ["locked"; 4]);
        let faults = project.faults();
        assert!(!faults.iter().any(|it| it.starts_with("error") || it.ends_with("-plugin")), "{faults:?}");
    };
    is_as_locked();
    let installed = tree(&project.root.join("plugins"));
    project.shell("cd plugins; rm -r kit notes style").done(&["sync"]);
    is_as_locked();
    let restored = tree(&project.root.join("plugins"));
    for (path, file) in &installed {
        assert!(restored.get(path) == Some(file), "{path}");
    }
    assert_eq!(records(&project), before);
}

#[test]
fn its_artifact_is_compared_and_rebuilt_and_its_zip_packed_again() {
    let project = released();
    project.shell("tar -xzf ../stored/baked.tar.gz; cp -r baked ../old; cp ../stored/packed.zip kit.zip");
    assert_eq!(project.run(&["diff", "../old", "baked"]).expect(0).stdout, "No changes\n");
    project.build();
    project.run(&["build", "--out", "clean"]).expect(0);
    let paths = |folder: &str| Vec::from_iter(tree(&project.root.join(folder)).into_keys());
    assert_eq!(paths("baked"), paths("clean"));
    project.run(&["diff", "../old", "baked"]).expect(0);
    project.done(&["pack", "kit"]);
}

#[test]
fn a_rebuild_leaves_nothing_of_the_old_loader() {
    let project = released();
    project.shell("tar -xzf ../stored/baked.tar.gz");
    let listing = project.json("baked/files.json");
    let modules = column(&listing["files"], "path").into_iter().filter(|path| !path.contains('/'));
    let modules = Vec::from_iter(modules.filter_map(|path| path.strip_suffix(".py")));
    assert!(modules.contains(&"_turn"));
    for module in modules {
        project.write(&format!("baked/__pycache__/{module}.cpython-312.pyc"), "bytecode");
    }
    project.build();
    assert!(!project.has("baked/_turn.py") && !project.has("baked/__pycache__"));
    assert_same(&clean_build(&project), &tree(&project.root.join("baked")));
}
