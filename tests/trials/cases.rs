//! Each folder of `tests/cases/` is a project that shows one diagnostic code: `<code>` or
//! `<code>--<variant>`. Its `case.sh`, if any, runs first, and its `case.args` replaces `check`.

use agentbake_ir::Code;
use libtest_mimic::Trial;

use crate::harness::{Project, folders, repository, snapshot};
use crate::trial;

pub fn trials() -> Vec<Trial> {
    let each =
        cases().into_iter().map(|case| trial(format!("cases::{case}"), move || gives_its_report(&case)));
    each.chain([trial("cases::each_code_has_a_case_and_each_snapshot_its_case", none_is_missing)]).collect()
}

fn cases() -> Vec<String> {
    folders(&repository("tests/cases"))
        .iter()
        .map(|case| case.file_name().unwrap().to_str().unwrap().to_owned())
        .collect()
}

fn gives_its_report(case: &str) {
    let project = Project::new();
    project.copy(&repository("tests/cases").join(case), "");
    if project.has("case.sh") {
        project.shell(". ./case.sh");
    }
    let args = if project.has("case.args") { project.read("case.args") } else { "check".to_owned() };
    let run = project.run(&args.split_whitespace().collect::<Vec<_>>());
    let code = case.split("--").next().unwrap();
    assert!(run.stderr.lines().any(|line| line == code), "{case} does not report its code:\n{}", run.stderr);
    snapshot("cases", case, &format!("$ agentbake {}\n{}exit {}", args.trim(), run.stderr, run.status));
}

fn none_is_missing() {
    let cases = cases();
    let codes = Code::ALL.iter().filter(|code| !code.is_reason()).map(|code| code.name());
    assert_eq!(codes.filter(|code| !cases.iter().any(|case| case == code)).collect::<Vec<_>>(), [""; 0]);
    for snapshot in repository("snapshots/cases").read_dir().unwrap() {
        let name = snapshot.unwrap().file_name().into_string().unwrap();
        assert!(cases.iter().any(|case| name.strip_suffix(".snap") == Some(case)), "{name} has no case");
    }
}
