//! `check --fix`.

use serde_json::json;

use crate::harness::{Project, SCHEMAS, column, skill_text, token, tree, vendor};

const SKILL: &str = "skills/pdf/SKILL.md";

/// Fixes, then fixes again, which must change nothing.
#[track_caller]
fn fix(project: &Project, status: i32) -> String {
    let first = project.run(&["check", "--fix"]).expect(status);
    let after = tree(&project.root);
    assert!(!project.run(&["check", "--fix"]).expect(status).stderr.contains("Fixed"));
    assert_eq!(tree(&project.root), after);
    first.stderr
}

#[test]
fn frontmatter_is_repaired_and_all_else_keeps_its_bytes() {
    let cases = [
        (
            "name: pdf\ndescription: Use for: \"é\\\" # why\n",
            "name: pdf\ndescription: \"Use for: \\\"é\\\\\\\"\" # why\n",
        ),
        ("name: pdf\ndescription: Ticket #7 # why\n", "name: pdf\ndescription: \"Ticket #7\" # why\n"),
        (
            "# top\nDescription: a: b\nhint: [a] [b]\nname: PDF\n",
            "# top\ndescription: \"a: b\"\nhint: \"[a] [b]\"\nname: pdf\n",
        ),
        ("# top\ndescription: `a` b\n", "# top\nname: pdf\ndescription: \"`a` b\"\n"),
        (
            "name: pdf\ndescription: a\nmeta:\n  a: b: c\n  d: e\n",
            "name: pdf\ndescription: a\nmeta:\n  a: \"b: c\"\n  d: e\n",
        ),
    ];
    for (before, after) in cases {
        for (mark, line_end) in [("", "\n"), ("\u{FEFF}", "\r\n")] {
            let file = |lead: &str, yaml: &str| {
                format!("{mark}{lead}---\n{yaml}---\nUse for: this #1\n").replace('\n', line_end)
            };
            let project = Project::new();
            project.write(SKILL, file("\n", before)).shell("chmod 750 skills/pdf/SKILL.md");
            fix(&project, 0);
            assert_eq!(project.read(SKILL), file("", after));
            assert_eq!(tree(&project.root)[SKILL].0, 0o750);
            assert_eq!(project.faults(), [""; 0]);
        }
    }
}

#[test]
fn what_takes_a_decision_is_left_alone() {
    let cases = [
        "name: forms\ndescription: a\n",
        "name: pdf\ndescription: a: b\n\n  and more\n",
        "name: pdf\ndescription: \"C:\\docs\"\n",
        "name: pdf\ndescription: \"open\n",
        "nmae: pdf\ndescription: a\n",
    ];
    for yaml in cases {
        let (project, text) = (Project::new(), format!("---\n{yaml}---\n"));
        fix(project.write(SKILL, &text), 1);
        assert_eq!(project.read(SKILL), text);
    }
}

#[test]
fn a_package_gets_its_commas_types_and_letter_case_repaired() {
    let file = |comma: &str, a: &str, b: &str| {
        format!(
            "{{\n\t\"$schema\": \"{SCHEMAS}/mcp.schema.json\",\n\t\"mcpServers\": {{\n\t\t\"a\": {{\"type\": \"{a}\", \
             \"url\": \"https://example.com/,}}\"{comma}}},\n\t\t\"b\": {{\n{b}\t\t\t\"command\": \"b\"{comma}\n\t\t}}{comma}\n\t}}\n}}"
        )
    };
    let project = Project::new();
    project.package("acme", json!(null)).write("plugins/acme/MCP.json", file(",", "http", ""));
    project.write("plugins/acme/skills/pdf/skill.md", skill_text("pdf"));
    assert!(
        fix(&project, 0)
            .contains("Fixed `letter-case`, `invalid-syntax` and `invalid-server` in plugins/acme/mcp.json")
    );
    assert_eq!(
        project.read("plugins/acme/mcp.json"),
        file("", "streamable-http", "\t\t\t\"type\": \"stdio\",\n")
    );
    let manifest = project.build();
    assert_eq!(column(&manifest["servers"], "id"), ["acme/a", "acme/b"]);
    assert_eq!(column(&manifest["skills"], "name"), ["pdf"]);
}

#[test]
fn a_masked_value_is_written_back_whole_and_never_shown() {
    let project = Project::new();
    project.write(SKILL, format!("---\nname: pdf\ndescription: token: {}\n---\n", token()));
    assert!(!fix(&project, 1).contains(&token()));
    assert!(project.read(SKILL).contains(&format!("\"token: {}\"", token())));
}

#[test]
fn nothing_is_written_through_a_link_out_of_the_project() {
    let project = vendor("claude", json!({}));
    project.write("../shared/pdf/SKILL.md", "---\nname: pdf\ndescription: a: b\n---\n");
    project.write("../shared/tax/skill.md", skill_text("tax")).write("../shared/agentbake.toml", "");
    project.skill("skills/review").skill("plugins/acme/skills/review");
    project.shell("ln -s ../../shared/pdf ../../shared/tax skills/; ln -s ../shared/agentbake.toml .");
    let before = tree(&project.outside("shared"));
    assert_eq!(fix(&project, 1).matches("behind a link").count(), 3);
    assert_eq!(tree(&project.outside("shared")), before);
}

#[test]
fn only_exact_copies_are_settled() {
    let project = vendor("claude", json!({"mcpServers": {"b": {"command": "db"}}}));
    project
        .write("agentbake.toml", "# Ours\r\nname = 'analyst' # keep\r\n")
        .write("mcp/a.json", r#"{"command": "db"}"#);
    for name in ["same", "other"] {
        project.skill(&format!("skills/{name}")).skill(&format!("plugins/acme/skills/{name}"));
    }
    project.write("skills/other/notes.md", "Ours.").write("plugins/acme/skills/other/notes.md", "Theirs.");
    project.shell("cp -r plugins/acme plugins/acme-copy");
    fix(&project, 1);
    assert_eq!(
        project.read("agentbake.toml"),
        "# Ours\r\nname = 'analyst' # keep\r\nexclude = [\"plugins/acme-copy\"]\r\n\r\n[plugins.acme]\r\nexclude-skills = [\"same\"]\r\n"
    );
    assert_eq!(project.faults(), ["error duplicate-skill", "error identical-connection"]);
}

#[test]
fn a_plugin_that_differs_is_not_dropped_for_the_sake_of_its_skills() {
    let project = vendor("claude", json!({}));
    project
        .skill("plugins/acme/skills/pdf")
        .shell("cp -r plugins/acme plugins/newer")
        .skill("plugins/newer/skills/tax");
    fix(&project, 1);
    assert!(!project.has("agentbake.toml"));
}

#[test]
fn skills_of_one_text_are_copies_only_if_what_they_refer_to_is() {
    for (reference, differing, is_copy) in [
        ("[rules](../../shared/rules.md)", "shared/rules.md", false),
        ("Read ../../shared/rules.md.", "shared/more.md", false),
        ("[rules](../../shared/my%20rules.md)", "shared/my rules.md", false),
        ("Look in `../../shared/`", "shared/new.md", false),
        ("Run ${CLAUDE_PLUGIN_ROOT}/tools/run.sh", "tools/run.sh", false),
        ("[rules](../../shared/rules.md)", "shared/new.md", true),
        ("Nothing else.", "shared/rules.md", true),
    ] {
        let project = Project::new();
        for plugin in ["a", "b"] {
            let at = |path: &str| format!("plugins/{plugin}/{path}");
            project
                .package(plugin, json!(null))
                .write(&at("skills/pdf/SKILL.md"), skill_text("pdf") + reference);
            project.write(&at("shared/rules.md"), "See [more](more.md).").write(&at(differing), plugin);
        }
        fix(&project, if is_copy { 0 } else { 1 });
        assert_eq!(project.has("agentbake.toml"), is_copy, "{reference}: {differing}");
    }
}
