//! The pages of `compiler/rules/`, and what is made from them. `RULE=<code>` runs one page.

use agentbake_compiler::rules::{Block, Rule};
use agentbake_ir::Code;

use crate::harness::{Project, assert_generated, column, repository};

fn lay_out(project: &Project, blocks: &[Block]) {
    for block in blocks {
        match (&block.path, block.language.as_str()) {
            (Some(path), _) => project.write(path, &block.text),
            (None, "sh") => project
                .shell(&format!("agentbake() {{ \"$AGENTBAKE\" \"$@\" 2>/dev/null; }}\n{}", block.text)),
            (None, "console") => project,
            (None, other) => panic!("a `{other}` block needs a path"),
        };
    }
}

/// The codes that the rule's command reports, or for a reason those under `skipped`.
fn codes(project: &Project, rule: &Rule) -> Vec<String> {
    let command =
        rule.bad.iter().find_map(|block| block.text.strip_prefix("$ agentbake ")).unwrap_or("check");
    let args = Vec::from_iter(command.lines().next().unwrap().split(' ').chain(["--format", "json"]));
    let found = match rule.code.is_reason() {
        true => project.run(&["list", "--format", "json"]).expect(0).json()["skipped"].take(),
        false => project.run(&args).json()["diagnostics"].take(),
    };
    let mut codes = Vec::from_iter(column(&found, "code").into_iter().map(str::to_owned));
    codes.dedup();
    codes
}

#[test]
fn each_bad_example_gets_its_code_alone_and_the_good_one_none() {
    let only = std::env::var("RULE").unwrap_or_default();
    let mut faults = Vec::new();
    for rule in Code::ALL.iter().filter(|code| code.name().starts_with(&only)).map(|code| Rule::of(*code)) {
        let name = rule.code.name();
        if rule.explanation.is_empty() || rule.bad.is_empty() || rule.good.is_empty() {
            faults.push(format!("compiler/rules/{name}.md needs text, `## Bad` and `## Good`"));
            continue;
        }
        let project = Project::new();
        for (title, blocks, wanted) in [("bad", &rule.bad, &[name][..]), ("good", &rule.good, &[])] {
            lay_out(&project, blocks);
            let found = codes(&project, &rule);
            if found != wanted {
                faults.push(format!("the {title} example of `{name}` gets {found:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_page_has_its_code() {
    for page in repository("compiler/rules").read_dir().unwrap() {
        let name = page.unwrap().file_name().into_string().unwrap();
        assert!(name.strip_suffix(".md").and_then(Code::from_name).is_some(), "{name} has no code");
    }
}

#[test]
fn the_reference_is_current() {
    let mut codes = Code::ALL.to_vec();
    codes.sort_by_key(|code| code.name());
    let mut text = "<!-- Generated from compiler/rules/ by the tests, with AGENTBAKE_BLESS=1. -->\n\n# Rules\n\n\
        `agentbake explain CODE` prints any section of this page.\n\n\
        A *fault* fails the build if it is in your own files. In a package it mostly skips one skill or server,\n\
        with a warning. A *lint* has a level that [you can set](ci.md#lint-levels). A *reason* only explains an\n\
        entry that `agentbake list` shows as skipped.\n\n| Code | Kind | Meaning |\n|---|---|---|\n"
        .to_owned();
    for code in &codes {
        let kind = [(code.is_lint(), "lint"), (code.is_reason(), "reason")].into_iter().find(|(is, _)| *is);
        let (name, kind) = (code.name(), kind.map_or("fault", |(_, kind)| kind));
        text += &format!("| [`{name}`](#{name}) | {kind} | {} |\n", code.summary());
    }
    for code in codes {
        text += &format!("\n## {}\n\n{}\n", code.name(), Rule::of(code).markdown());
    }
    assert_generated("docs/rules.md", &text);
}

#[test]
fn explain_prints_a_page_lists_the_codes_and_corrects_a_slip() {
    let project = Project::new();
    crate::harness::snapshot(
        "diagnostics",
        "explain",
        &project.run(&["explain", "cut-value"]).expect(0).stdout,
    );
    assert_eq!(project.run(&["explain"]).expect(0).stdout.lines().count(), Code::ALL.len());
    assert!(
        project
            .run(&["explain", "duplicate_skills"])
            .expect(2)
            .stderr
            .contains("did you mean `duplicate-skill`?")
    );
}
