//! The pages of `compiler/rules/`, and what is made from them. `tests/trials` runs their examples.

use agentbake_compiler::rules::Rule;
use agentbake_ir::Code;

use crate::harness::{Project, assert_generated, repository, snapshot};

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
        Each error and warning has a code. To read about one in a terminal, run `agentbake explain CODE`.\n\n\
        - An *error* fails the build if it is in your own files. In a [package](project.md#terms), it usually\n  \
        skips one skill or server, with a warning.\n\
        - A *lint* is a check whose [level you can set](ci.md#lint-levels).\n\
        - A *reason* is not a problem. It only explains why `agentbake list` shows something as skipped.\n\n| Code | Kind | Meaning |\n|---|---|---|\n"
        .to_owned();
    for code in &codes {
        let kind = [(code.is_lint(), "lint"), (code.is_reason(), "reason")].into_iter().find(|(is, _)| *is);
        let (name, kind) = (code.name(), kind.map_or("error", |(_, kind)| kind));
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
    snapshot("diagnostics", "explain", &project.run(&["explain", "cut-value"]).expect(0).stdout);
    assert_eq!(project.run(&["explain"]).expect(0).stdout.lines().count(), Code::ALL.len());
    assert!(
        project
            .run(&["explain", "duplicate_skills"])
            .expect(2)
            .stderr
            .contains("did you mean `duplicate-skill`?")
    );
}
