//! Telling the user which files stay behind, and how to have those that they need.

use std::collections::{BTreeMap, BTreeSet};

use agentbake_ir::text::listed;
use agentbake_ir::{Code, Diagnostic, Span};
use itertools::Itertools;

use crate::findings::Findings;
use crate::layout;
use crate::source::{Cause, LeftOut, Tree, stores};
use crate::syntax::toml::quoted;

/// How many paths one line of help offers. Past that, the user had better name a folder.
const MAX_PATHS: usize = 20;

/// Lists each of `items` under `skipped`, and warns of those that may be private. `named` is what
/// `bake-ignored` holds now, and `fate` completes "it is not …".
pub fn report<'a>(
    tree: &Tree<'_>,
    items: impl Iterator<Item = &'a LeftOut>,
    named: &[&str],
    fate: &str,
    findings: &mut Findings,
) {
    let mut ignored: BTreeMap<(&str, usize), (&Span, BTreeSet<&str>)> = BTreeMap::new();
    for LeftOut { path, cause } in items {
        let shown = tree.shown(path);
        match cause {
            Cause::Litter(reason) => findings.skip(shown, Code::NotBaked, *reason),
            Cause::Store => {
                if !layout::is_dependency(path) {
                    findings.report(store(&shown, fate));
                }
                findings.skip(shown, Code::NotBaked, stores::REASON);
            }
            Cause::Ignored { top, line } => {
                let place = (line.path(), line.range().start);
                ignored.entry(place).or_insert((line, BTreeSet::new())).1.insert(top);
            }
        }
    }
    for (line, tops) in ignored.into_values() {
        let paths: Vec<String> = tops.into_iter().map(|top| tree.shown(top)).collect();
        for path in &paths {
            let reason =
                format!("`{}` ignores it, and `{}` does not name it", line.path(), layout::BAKE_IGNORED);
            findings.skip(path, Code::NotBaked, reason);
        }
        findings.report(ignored_files(&paths, line, named, fate));
    }
}

fn store(path: &str, fate: &str) -> Diagnostic {
    Diagnostic::about(Code::CredentialFile, path, format_args!("is a credential store, so it is not {fate}"))
        .help("keep it outside the skill or plugin, and give the agent its credential in a variable; if it is a sample, end its name with `.example`")
}

fn ignored_files(paths: &[String], line: &Span, named: &[&str], fate: &str) -> Diagnostic {
    let what = match paths.len() {
        ..=3 => listed(paths, "and"),
        count => format!("`{}` and {} more", paths[0], count - 1),
    };
    let (verb, it) = if paths.len() == 1 { ("is", "it") } else { ("are", "them") };
    let values = named.iter().copied().chain(paths.iter().take(MAX_PATHS).map(String::as_str));
    let place = if named.is_empty() { "above the first table" } else { "in place of the line that is there" };
    Diagnostic::new(Code::IgnoredFile, format!("{what} {verb} ignored by git, and so not {fate}"))
        .label(line, "by this line")
        .help(format!(
            "if nothing private is in {it} and the agent needs {it}, put this in {}:\n  # {place}:\n  {} = [{}]",
            layout::CONFIG,
            layout::BAKE_IGNORED,
            values.map(quoted).join(", ")
        ))
}
