//! ZIP and `--files` sources: each refused kind of member, and each limit at its boundary.

use base64::prelude::*;
use serde_json::{Value, json};

use super::zip::{Member, package, stored, zeros, zip};
use crate::harness::{Project, assert_has, manifest, skill_text, tree};

const MIB: usize = 1 << 20;

#[track_caller]
fn refused(bytes: Vec<u8>, error: &str, cause: &str) {
    let project = Project::new();
    project.write("../p.zip", bytes);
    assert_has(&project.refused(&["install", "../p.zip"], error), cause);
    assert_eq!(tree(&project.outside("")).len(), 2, "something was written beside the project");
}

#[track_caller]
fn installed(bytes: Vec<u8>) -> Project {
    let project = Project::new();
    project.write("../p.zip", bytes).done(&["install", "../p.zip"]);
    project
}

#[test]
fn each_refused_kind_of_member() {
    let file = || stored("a", "text");
    let cases = [
        (vec![Member { mode: 0o120_777, ..file() }], "is a link"),
        (vec![Member { mode: 0o010_644, ..file() }], "is a special file"),
        (vec![Member { mode: 0o020_644, ..file() }], "is a special file"),
        (vec![Member { flags: 1, ..file() }], "is encrypted"),
        (vec![Member { method: 12, ..file() }], "other than deflate"),
        (vec![Member { crc: 1, ..file() }], "damaged"),
        (vec![Member { size: 5, ..file() }], "damaged"),
        (vec![stored("/a", "")], "absolute"),
        (vec![stored("\\a", "")], "absolute"),
        (vec![stored("C:/a", "")], "absolute"),
        (vec![stored("../a", "")], "`..`"),
        (vec![stored("a/../b", "")], "`..`"),
        (vec![stored("a\\..\\..\\b", "")], "`..`"),
        (vec![stored("../a/", "")], "`..`"),
        (vec![stored("a\0b", "")], "control character"),
        (vec![stored(b"caf\xe9", "")], "not UTF-8"),
        (vec![stored(".", "")], "no name"),
        (vec![file(), file()], "twice"),
        (vec![file(), stored("./a", "")], "twice"),
        (vec![file(), stored("a/b", "")], "twice"),
        (vec![file(), stored("A", "")], "letter case"),
        (vec![stored("É/a", ""), stored("é/b", "")], "letter case"),
    ];
    for (members, cause) in cases {
        refused(package("acme", members), "plugin_invalid", cause);
    }
    refused(b"plain text".to_vec(), "plugin_invalid", "not a ZIP");
    refused(zip([]), "plugin_invalid", "holds no manifest");
}

#[test]
fn names_next_to_the_refused_ones_install() {
    let names = ["..a", "a..", "b/..c/d", "ab:c", "e/A", "f/a", "日本語.md"];
    let project = installed(package("acme", names.map(|name| stored(name, name))));
    for name in names {
        assert_eq!(project.read(&format!("plugins/acme/{name}")), name);
    }
}

#[test]
fn a_zip_as_a_desktop_makes_it_gives_the_same_package() {
    let files = [("plugin.json", manifest("acme", "1")), ("skills/a/SKILL.md", skill_text("a"))];
    let digest = |members: Vec<Member>| installed(zip(members)).build()["plugins"][0]["digest"].clone();
    let named =
        |name: fn(&str) -> String| files.iter().map(|(path, text)| stored(name(path), text)).collect();
    let mut finder: Vec<_> = named(|path| format!("acme-main/{path}"));
    let litter =
        ["acme-main/", "__MACOSX/acme-main/._plugin.json", "acme-main/.DS_Store", "acme-main/.GIT/config"];
    finder.extend(
        litter.into_iter().chain(["acme-main/v/pyvenv.cfg", "acme-main/v/x"]).map(|path| stored(path, "")),
    );
    let clean = digest(named(str::to_owned));
    assert_eq!(digest(finder), clean);
    assert_eq!(digest(named(|path| path.replace('/', "\\"))), clean);
    assert_eq!(digest(named(|path| format!("./{path}"))), clean);
}

#[test]
fn paths_at_their_limits() {
    let deep = |levels: usize| vec!["d"; levels].join("/");
    let long = |bytes: usize| format!("{}/{}", vec!["x".repeat(199); 5].join("/"), "y".repeat(bytes - 1000));
    installed(package("acme", [deep(64), "n".repeat(255), long(1024)].map(|path| stored(path, ""))));
    for path in [deep(65), "n".repeat(256), long(1025)] {
        refused(package("acme", [stored(path, "")]), "file_too_large", "over the limit");
    }
}

/// A package at a limit passes it, and is refused only for the bad path that comes last. That
/// spares the test the writing of 100,000 files, and of 2 GiB.
#[test]
fn a_local_package_at_its_limits() {
    let with = |members: Vec<Member>| package("acme", members.into_iter().chain([stored("../last", "")]));
    let files = |count: usize| (1..count).map(|number| stored(format!("f{number}"), "")).collect();
    refused(with(files(100_000)), "plugin_invalid", "`../last`");
    refused(with(files(100_001)), "file_too_large", "100000 files");

    let rest = (2048 * MIB - manifest("acme", "1").len()) as u32;
    refused(with(vec![Member { size: rest, ..stored("big", "") }]), "plugin_invalid", "`../last`");
    refused(with(vec![Member { size: rest + 1, ..stored("big", "") }]), "file_too_large", "2 GiB");

    let project = Project::new();
    project.source("1").shell("truncate -s 2G ../source/big");
    assert_has(&project.refused(&["install", "../source"], "file_too_large"), "2 GiB");
}

#[test]
fn a_member_cannot_expand_past_what_it_declares() {
    let bomb = Member { size: 10, ..zeros("bomb", 8 * MIB) };
    refused(package("acme", [bomb]), "file_too_large", "expands past");
}

fn upload(project: &Project, manifest: String, mut files: Vec<Value>) -> [&'static str; 4] {
    files.push(json!({"path": "plugin.json", "content": manifest}));
    project.write("../files.json", json!({"files": files}).to_string());
    ["install", "--files", "../files.json", "--force"]
}

#[test]
fn files_arrive_with_their_bytes_and_may_start_disabled() {
    let project = Project::new();
    project.write("agentbake.toml", "# mine\n").skill("skills/review");
    let files = json!([
        {"path": "plugin.json", "content": manifest("acme", "1")},
        {"path": "skills/review/SKILL.md", "content": skill_text("review")},
        {"path": "assets/logo.png", "content_b64": "iVBO\nRwD/\n"},
    ]);
    project.write("../off.json", format!("\u{FEFF}{}", json!({"enabled": false, "files": files})));
    project.write("../on.json", json!({"enabled": true, "files": files}).to_string());
    assert_eq!(project.done(&["install", "--files", "../off.json"])["enabled"], false);
    assert_eq!(project.everything()["plugins/acme/assets/logo.png"].1, b"\x89PNG\0\xff");
    assert_eq!(project.read("agentbake.toml"), "# mine\n\n[plugins.acme]\nenabled = false\n");

    project.refused(&["install", "--files", "../on.json", "--force"], "plugin_conflict");
    project.delete("skills");
    project.shell("$AGENTBAKE plugins install --force --files - < ../on.json > /dev/null");
    assert_eq!(project.build()["skills"][0]["plugin"], "acme");
}

#[test]
fn long_files_survive_any_escape_at_any_place() {
    let project = Project::new();
    let (text, escaped) = ("é😀\\\n\"x😀".repeat(60_000), r#"é\ud83d\ude00\\\n\"x😀"#.repeat(60_000));
    let lines: Vec<String> = text.as_bytes().chunks(57).map(|line| BASE64_STANDARD.encode(line)).collect();
    let files =
        vec![json!({"path": "a", "content": "HERE"}), json!({"path": "b", "content_b64": lines.join("\n")})];
    let install = upload(&project, manifest("acme", "1"), files);
    project.write("../files.json", project.read("../files.json").replace("HERE", &escaped)).done(&install);
    assert!(project.read("plugins/acme/a") == text && project.read("plugins/acme/b") == text);
}

#[test]
fn faulty_files_are_refused() {
    let project = Project::new();
    for (file, cause) in [
        (json!({"path": "../a", "content": ""}), "`..`"),
        (json!({"path": "/a", "content": ""}), "absolute"),
        (json!({"path": "plugin.json", "content": ""}), "twice"),
        (json!({"path": "a"}), "either"),
        (json!({"path": "a", "content": 1}), "not text"),
        (json!({"path": "a", "content": "", "content_b64": ""}), "either"),
        (json!({"path": "a", "content_b64": "?"}), "not base64"),
        (json!({"path": "a", "contents": ""}), "unknown field `contents`"),
    ] {
        assert_has(
            &project.refused(&upload(&project, manifest("acme", "1"), vec![file]), "plugin_invalid"),
            cause,
        );
    }
    project.write("../files.json", json!({"files": [{"path": "a", "content": ""}]}).to_string());
    assert_has(
        &project.refused(&["install", "--files", "../files.json"], "plugin_invalid"),
        "no `plugin.json`",
    );
}

#[test]
fn files_at_their_limits() {
    let (project, text) = (Project::new(), manifest("acme", "1"));
    let filled = |bytes: usize| {
        let file = json!({"path": "big", "content_b64": BASE64_STANDARD.encode(vec![0; bytes - text.len()])});
        upload(&project, text.clone(), vec![file])
    };
    assert_has(&project.refused(&filled(16 * MIB + 1), "file_too_large"), "16 MiB");
    assert_has(&project.refused(&filled(19 * MIB), "file_too_large"), "16 MiB");
    project.done(&filled(16 * MIB));

    let padded = |bytes: usize| upload(&project, format!("{text:bytes$}"), Vec::new());
    project.done(&padded(0));
    let room = 24_000 - project.build()["plugins"][0].to_string().len();
    project.done(&padded(room));
    assert_has(&project.refused(&padded(room + 1), "file_too_large"), "24,000 bytes");
}
