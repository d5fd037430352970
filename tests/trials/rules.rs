//! The examples on each page of `compiler/rules/`: the bad one gets its code alone, and the good one none.

use agentbake_compiler::rules::{Block, Rule};
use agentbake_ir::Code;
use libtest_mimic::Trial;

use crate::harness::{Project, column};
use crate::trial;

pub fn trials() -> Vec<Trial> {
    let page = |&code: &Code| trial(format!("rules::{}", code.name()), move || run_examples(&Rule::of(code)));
    Code::ALL.iter().map(page).collect()
}

fn run_examples(rule: &Rule) {
    let name = rule.code.name();
    assert!(
        !(rule.explanation.is_empty() || rule.bad.is_empty() || rule.good.is_empty()),
        "compiler/rules/{name}.md needs text, `## Bad` and `## Good`"
    );
    let project = Project::new();
    for (title, blocks, wanted) in [("bad", &rule.bad, &[name][..]), ("good", &rule.good, &[])] {
        lay_out(&project, blocks);
        assert_eq!(codes(&project, rule), wanted, "the {title} example");
    }
}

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
