use serde_json::json;

use crate::harness::{Project, column, sample, skill_text, tree};

/// The manifest's entry for an own skill in `folder` with this frontmatter.
fn skill(folder: &str, frontmatter: &str) -> serde_json::Value {
    let project = Project::new();
    project.write(&format!("skills/{folder}/SKILL.md"), format!("---\n{frontmatter}\n---\nBody\n"));
    assert_eq!(project.faults(), [""; 0], "{frontmatter}");
    project.build()["skills"][0].clone()
}

#[test]
fn descriptions_are_read_as_yaml_reads_them() {
    let cjk = "漢".repeat(1024);
    for (written, expected) in [
        (">\n  Two lines\n  folded", "Two lines folded"),
        ("|-\n  Kept\n  apart", "Kept\napart"),
        ("before --- after\nlicense: MIT", "before --- after"),
        ("Plain\n  continued", "Plain continued"),
        ("'It''s: quoted #7'", "It's: quoted #7"),
        ("Fills {item} and ${item}", "Fills {item} and ${item}"),
        ("Text # a comment", "Text"),
        ("2048", "2048"),
        (&cjk, &cjk),
    ] {
        assert_eq!(skill("a", &format!("name: a\ndescription: {written}"))["description"], expected);
    }
}

#[test]
fn unusual_frontmatter_is_ordinary() {
    assert_eq!(skill("2048", "name: 2048\ndescription: A game")["name"], "2048");
    assert_eq!(skill("a", "{name: a, description: Flow style}")["description"], "Flow style");
    assert_eq!(skill("a", "summary: &text Shared\nname: a\ndescription: *text")["description"], "Shared");
    let plain = skill("a", "name: a\ndescription: D\nallowed-tools: Read Grep");
    assert_eq!(
        skill("a", "name: a\ndescription: D\nallowed-tools: [Read, Grep]\nargument-hint: [file]"),
        plain
    );
    assert_eq!(skill("a", "metadata:\n  name: b\n  deep: {description: E}\nname: a\ndescription: D"), plain);
    assert_eq!(skill("a", "name: a\ndescription: D\ndisable-model-invocation: true")["hidden"], true);
}

#[test]
fn an_invalid_skill_fails_in_a_project_and_is_skipped_in_a_package() {
    let long = format!("name: a\ndescription: {}", "漢".repeat(1025));
    for (frontmatter, code, line) in [
        (long.as_str(), "invalid-skill", 3),
        ("name: b\ndescription: D", "invalid-skill", 2),
        ("name: a\ndescription:", "invalid-skill", 3),
        ("name: a\ndescription: [one, two]", "invalid-skill", 3),
        ("name: a\ndescription: D\ndescription: E", "invalid-skill", 3),
        ("name: a\ndescription: Use for: invoices", "invalid-syntax", 3),
    ] {
        for (folder, severity) in [("skills/a", "error"), ("plugins/p/skills/a", "warning")] {
            let project = Project::new();
            project.package("p", json!(null)).skill("plugins/p/skills/sound");
            project.write(&format!("{folder}/SKILL.md"), format!("---\n{frontmatter}\n---\n"));
            assert_eq!(project.faults(), [format!("{severity} {code}")], "{frontmatter}");
            assert_eq!(project.diagnostics()[0]["labels"][0]["line"], line, "{frontmatter}");
            if severity == "warning" {
                let manifest = project.build();
                assert_eq!(column(&manifest["skills"], "name"), ["sound"]);
                assert_eq!(column(&manifest["skipped"], "path"), ["plugins/p/skills/a/SKILL.md"]);
                assert!(!project.has("baked/bundle/p/skills/a"));
                project.run(&["build", "--strict"]).expect(1);
            }
        }
    }
}

#[test]
fn a_bom_and_crlf_change_no_field() {
    let (clean, windows) = (sample(), sample());
    clean.write("skills/long/SKILL.md", "---\nname: long\ndescription: |\n  One\n  two\n---\n");
    windows.copy(&clean.root, "");
    for (path, (_, bytes)) in tree(&clean.root) {
        if [".md", ".json", ".toml"].iter().any(|end| path.ends_with(end)) {
            windows
                .write(&path, format!("\u{FEFF}{}", String::from_utf8(bytes).unwrap().replace('\n', "\r\n")));
        }
    }
    let (clean, windows) = (clean.build(), windows.build());
    for key in ["name", "skills", "servers", "env", "skipped"] {
        assert_eq!(clean[key], windows[key]);
    }
}

#[test]
fn the_search_stops_at_a_skill_and_folders_may_group_them() {
    let project = Project::new();
    project
        .skill("skills/office/memo")
        .skill("skills/office/memo/examples/inner")
        .write("skills/shared/style.md", "Be brief.");
    project.package("p", json!(null)).skill("plugins/p/skills/top").skill("plugins/p/skills/group/nested");
    let manifest = project.build();
    assert_eq!(column(&manifest["skills"], "path"), ["skills/office/memo", "bundle/p/skills/top"]);
    assert_eq!(column(&manifest["skipped"], "path"), ["plugins/p/skills/group/nested/SKILL.md"]);
    assert!(
        project.has("baked/skills/shared/style.md")
            && project.has("baked/skills/office/memo/examples/inner/SKILL.md")
    );
}

#[test]
fn letter_case_is_named() {
    for path in [
        "skills/a/skill.md",
        "skills/a/Skill.md",
        "plugins/p/plugin.JSON",
        "Skills/a/SKILL.md",
        "mcp/db.JSON",
        "Agentbake.toml",
    ] {
        let project = Project::new();
        project.write(path, "");
        assert_eq!(project.faults(), ["error letter-case"], "{path}");
    }
}

#[test]
fn one_skill_or_plugin_is_checked_by_itself() {
    let project = sample();
    for (folder, census) in [
        ("skills/office/memo", "1 skill"),
        ("plugins/acme", "1 plugin, 1 skill and 2 servers"),
        ("plugins/sales", "1 skill and 1 server"),
    ] {
        assert!(project.run(&["check", folder]).expect(0).stderr.contains(census), "{folder}");
    }
    project.write("skills/office/memo/SKILL.md", skill_text("other"));
    assert!(
        project
            .run(&["check", "skills/office/memo"])
            .expect(1)
            .stderr
            .contains("differs from its folder, `memo`")
    );
}

#[test]
fn a_slip_in_the_value_that_hides_a_skill_is_reported() {
    for (value, faults, hidden) in
        [("ture", &["warning ignored-key"][..], false), ("1", &[], true), ("No", &[], false)]
    {
        let project = Project::new();
        let text = format!("---\nname: a\ndescription: A.\ndisable-model-invocation: {value}\n---\n");
        assert_eq!(project.write("skills/a/SKILL.md", text).faults(), faults);
        assert_eq!(project.build()["skills"][0]["hidden"], hidden);
    }
}
