use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::harness::{
    Project, Run, assert_generated, assert_same, clean_build, column, sample, snapshot, tree,
};

#[test]
fn each_backend_has_its_snapshot() {
    let project = sample();
    let digest = project.build()["digest"].as_str().unwrap().to_owned();
    for name in ["manifest", "adk", "langgraph", "tools"] {
        // These two follow the loader's code and the release.
        let text = project.read(&format!("baked/{name}.json")).replace(&digest, "[digest]");
        snapshot(
            "backends",
            name,
            &text.replace(
                &format!("\"generator\": \"{}\"", agentbake_backends::GENERATOR),
                "\"generator\": \"[version]\"",
            ),
        );
    }
    assert!(project.read("baked/_digest.py").contains(&digest));
}

#[test]
fn files_json_describes_every_other_file() {
    let project = sample();
    project.build();
    let files = tree(&project.root.join("baked"))
        .into_iter()
        .filter(|(path, (mode, _))| *mode != 0 && path != "files.json");
    let entry = |(path, (mode, bytes)): (String, (u32, Vec<u8>))| json!({"path": path, "size": bytes.len(), "mode": format!("{mode:o}"), "blake3": blake3::hash(&bytes).to_string()});
    assert_eq!(
        project.json("baked/files.json"),
        json!({"format": 1, "files": files.map(entry).collect::<Vec<_>>()})
    );
}

#[test]
fn each_json_file_follows_its_published_schema() {
    let project = sample();
    project.build();
    for (name, schema) in agentbake_backends::artifact::schemas() {
        assert_generated(
            &format!("schemas/{}", name.replace(".json", ".schema.json")),
            &format!("{:#}\n", schema.as_value()),
        );
        let validator = jsonschema::validator_for(schema.as_value()).unwrap();
        validator.validate(&project.json(&format!("baked/{name}"))).unwrap();
        assert!(!validator.is_valid(&json!({"format": 1})));
    }
}

#[test]
fn the_same_input_gives_the_same_bytes_anywhere() {
    let (first, second) = (sample(), Project::new());
    first.build();
    // The copy is written in the opposite order, with other times, under another name.
    for (path, (_, bytes)) in tree(&first.root)
        .into_iter()
        .rev()
        .filter(|(path, (mode, _))| *mode != 0 && !path.starts_with("baked"))
    {
        second.write(&format!("étage/ailleurs/{path}"), bytes);
    }
    second.shell("find . -exec touch -d 2001-01-01 {} +; umask 077; RAYON_NUM_THREADS=1 LC_ALL=tr_TR.UTF-8 TZ=Asia/Tokyo \"$AGENTBAKE\" build étage/ailleurs 2>/dev/null");
    assert_same(&tree(&first.root.join("baked")), &tree(&second.root.join("étage/ailleurs/baked")));
}

#[test]
fn a_rebuild_writes_only_what_changed() {
    let project = sample();
    project.build();
    let stamps = || {
        let stamp = |path: String| {
            project
                .root
                .join("baked")
                .join(&path)
                .metadata()
                .map(|found| (path, (found.ino(), found.ctime(), found.ctime_nsec())))
                .unwrap()
        };
        tree(&project.root.join("baked"))
            .into_iter()
            .filter(|(_, (mode, _))| *mode != 0)
            .map(|(path, _)| stamp(path))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let before = stamps();
    assert!(project.run(&["build"]).expect(0).stderr.contains("up to date"));
    assert_same(&before, &stamps());

    project.write("skills/office/memo/assets/logo.png", b"\x89PNG\r\n\x1a\n\0\xfe").build();
    let changed: Vec<_> =
        stamps().into_iter().filter(|(path, stamp)| before[path] != *stamp).map(|(path, _)| path).collect();
    assert_eq!(changed, ["_digest.py", "files.json", "manifest.json", "skills/office/memo/assets/logo.png"]);
}

#[test]
fn a_rebuild_repairs_an_edited_artifact_and_check_reports_it() {
    for damage in [
        "sed -i s/Does/Dies/ skills/office/memo/SKILL.md",
        "rm adk.py",
        "chmod -x bundle/acme/run/server",
        "rm -r bundle",
        "rm adk.json; ln -s ../agentbake.toml adk.json",
        "echo [] > .building",
    ] {
        let project = sample();
        project.build();
        project.write("baked/__pycache__/adk.pyc", "").run(&["build", "--check"]).expect(0);
        project.shell(&format!("cd baked; rm -r __pycache__; {damage}"));
        let damaged = tree(&project.root);
        assert_eq!(
            project.run(&["build", "--check", "--format", "json"]).expect(1).diagnostics()[0]["code"],
            "stale-artifact",
            "{damage}"
        );
        assert_same(&damaged, &tree(&project.root));
        project.build();
        assert_same(&clean_build(&project), &tree(&project.root.join("baked")));
    }
}

#[test]
fn check_names_a_version_mismatch_and_a_missing_artifact() {
    let project = sample();
    assert!(project.run(&["build", "--check"]).expect(1).stderr.contains("has not been built"));
    project.build();
    project.shell("sed -i 's/\"generator\": \".*\"/\"generator\": \"0.0.9\"/' baked/manifest.json");
    assert!(project.run(&["build", "--check"]).expect(1).stderr.contains("built by agentbake 0.0.9"));
}

#[test]
fn a_failed_build_leaves_the_old_artifact_untouched() {
    let project = sample();
    project.build();
    let old = tree(&project.root.join("baked"));
    project.skill("skills/new").skill("skills/review").run(&["build"]).expect(1);
    assert_same(&old, &tree(&project.root.join("baked")));
}

#[test]
fn a_build_removes_only_what_it_wrote() {
    let project = sample();
    project.build();
    project
        .write("baked/bundle/sales/mine.txt", "Mine")
        .write("baked/skills/office/memo/__pycache__/a.pyc", "")
        .write("precious.txt", "Mine");
    project.shell("sed -i 's|\"ruff.toml\"|\"../precious.txt\"|' baked/files.json; rm -r plugins/sales skills agentbake.toml").build();
    assert!(project.has("baked/bundle/sales/mine.txt") && project.has("precious.txt"));
    assert!(!project.has("baked/bundle/sales/skills") && !project.has("baked/skills"));
    assert!(
        project
            .run(&["build", "--check"])
            .expect(1)
            .stderr
            .contains("bundle/sales/mine.txt was not written by a build")
    );

    project.write("baked/bundle/acme/notes.md", "Mine").write("plugins/acme/notes.md", "Theirs");
    assert!(project.run(&["build"]).expect(1).stderr.contains("which no build wrote"));
    assert_eq!(project.read("baked/bundle/acme/notes.md"), "Mine");
}

#[test]
fn an_out_that_is_not_ours_is_refused() {
    let project = sample();
    project
        .write("src/app.py", "")
        .write("site/manifest.json", "{}")
        .write("site/files.json", "[]")
        .shell("ln -s skills alias");
    let before = tree(&project.root);
    for out in [
        ".",
        "..",
        "skills",
        "skills/out",
        "plugins/acme",
        "agent-plugins/new",
        "alias/out",
        "absent/../mcp",
        "src",
        "src/app.py",
        "site",
    ] {
        let found =
            Run::of(&mut project.command(&["build", "--out", out, "--format", "json"])).expect(1).json();
        assert_eq!(column(&found["diagnostics"], "code"), ["invalid-out"], "{out}");
    }
    assert_same(&before, &tree(&project.root));
    project.shell("mkdir empty").run(&["build", "--out", "empty"]).expect(0);
    assert_same(&clean_build(&project), &tree(&project.root.join("empty")));
}

#[test]
fn an_out_that_another_project_or_program_owns_is_refused() {
    let project = Project::new();
    project.skill("a/skills/one").skill("b/skills/two").run(&["build", "a", "--out", "shared"]).expect(0);
    project.run(&["build", "a"]).expect(0);
    project.write("site/files.json", r#"{"files": []}"#).write("lot/.building", "Mine");
    let before = tree(&project.root);
    for out in ["shared", "a/baked", "site", "lot", "b/agentbake.toml", "b/agentbake.lock"] {
        for check in [&[][..], &["--check"]] {
            let run = project.run(&[&["build", "b", "--out", out, "--format", "json"], check].concat());
            assert_eq!(column(&run.expect(1).json()["diagnostics"], "code"), ["invalid-out"], "{out}");
        }
    }
    assert_same(&before, &tree(&project.root));

    // A project that moved still owns its artifact. Once it is gone, only its name tells.
    project.shell("mv a moved").write("moved/agentbake.toml", "name = 'first'");
    project.run(&["build", "moved", "--out", "shared"]).expect(0);
    let said = project.shell("mv moved a").run(&["build", "b", "--out", "shared"]).expect(1).stderr;
    assert!(said.contains("named `first`"), "{said}");
    project.run(&["build", "a", "--out", "shared"]).expect(0);
}

#[test]
fn a_folder_of_private_files_is_not_cleared_for_a_baked_file() {
    let project = sample();
    project.build();
    project.write("baked/bundle/acme/notes/.env", "KEY=1").write("plugins/acme/notes", "Theirs");
    assert!(project.run(&["build"]).expect(1).stderr.contains("notes/.env"));
    assert_eq!(project.read("baked/bundle/acme/notes/.env"), "KEY=1");
}

#[test]
fn build_and_check_say_the_same_of_a_stray_file() {
    let project = sample();
    project.build();
    project.write("baked/notes.md", "Mine").write("baked/skills/.DS_Store", "");
    let said = |args: &[&str], status| {
        let found =
            project.run(&[&["build", "--format", "json"], args].concat()).expect(status).diagnostics();
        Vec::from_iter(found.iter().map(|it| [it["code"].clone(), it["message"].clone(), it["help"].clone()]))
    };
    let story = said(&[], 0);
    assert_eq!((story.len(), &story[0][0]), (1, &json!("stray-file")));
    assert_eq!((said(&["--check"], 1), said(&["--strict"], 1)), (story.clone(), story));
    assert!(!project.run(&["build"]).stderr.contains("up to date"));
    assert_eq!(project.read("baked/notes.md"), "Mine");
    project.shell("mv baked/notes.md .").run(&["build", "--check", "--strict"]).expect(0);
}

#[test]
fn diff_shows_or_refuses_each_edit_of_an_artifact() {
    let project = sample();
    project.build();
    let diff = |edit: &str| {
        project.shell(&format!("rm -rf new; cp -r baked new; cd new; {edit}"));
        project.run(&["diff", "baked", "new"])
    };
    for name in ["adk.json", "langgraph.json", "manifest.json"] {
        let said = diff(&format!("sed -i 's/\"drop\"$/\"other\"/' {name}")).expect(2).stderr;
        assert!(said.contains("disagree"), "{said}");
    }
    for edit in ["rm adk.json", "echo >> adk.py", "echo >> _digest.py", "echo x >> requirements-adk.txt"] {
        assert!(diff(edit).expect(2).stderr.contains("not as the build wrote it"), "{edit}");
    }
    for (edit, shown) in [
        ("echo >> bundle/acme/run/server", "file run/server changed"),
        ("rm skills/office/memo/assets/logo.png", "file assets/logo.png removed"),
        ("touch skills/office/memo/run.sh", "file run.sh added"),
        ("touch extra.py", "the loader differs"),
        ("mkdir __pycache__; touch __pycache__/a.pyc .DS_Store", "No changes"),
    ] {
        assert!(diff(edit).expect(0).stdout.contains(shown), "{edit}");
    }

    // A hash in `files.json` that follows the edit hides nothing.
    let mut wiring = project.json("baked/adk.json");
    wiring["toolsets"][0].as_object_mut().unwrap().remove("require_confirmation").unwrap();
    let [old, new] =
        [project.read("baked/adk.json"), wiring.to_string()].map(|it| blake3::hash(it.as_bytes()));
    project.write("edited.json", wiring.to_string());
    diff(&format!("cp ../edited.json adk.json; sed -i s/{old}/{new}/ files.json")).expect(2);
}

#[test]
fn the_top_of_a_one_server_artifact_is_short() {
    let project = Project::new();
    project.write("mcp/db.json", json!({"url": "https://db.example.com/mcp"}).to_string());
    assert_eq!(project.build()["backends"], json!(["adk", "langgraph"]));
    let top =
        Vec::from_iter(project.root.join("baked").read_dir().unwrap().map(|it| it.unwrap().file_name()));
    assert!(top.len() <= 20, "{top:?}");
}

#[test]
fn git_keeps_the_loader_whatever_folders_the_repository_ignores() {
    let project = Project::new();
    project.skill("skills/pdf").build();
    project.write("baked/_runtime/__pycache__/loop.pyc", "");
    project.shell("cd .. && git init -q && printf 'model/\\ncommands/\\n__pycache__/\\n' > .gitignore");
    project.shell("git ls-files --others --ignored --exclude-standard baked > ignored");
    assert_eq!(project.read("ignored"), "baked/_runtime/__pycache__/loop.pyc\n");
}
