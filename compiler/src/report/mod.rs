//! Making the findings of a run ready to show.

mod settle;

use std::cmp::Reverse;
use std::collections::HashMap;

use agentbake_ir::secret::Mask;
use agentbake_ir::{Diagnostic, Level, Severity, Skipped};

use crate::config::Config;
use crate::findings::Findings;

impl Findings {
    /// Applies the lint levels, sorts, groups and writes out the settling lines.
    pub fn finish(self, config: &Config, strict: bool) -> (Vec<Diagnostic>, Vec<Skipped>) {
        let Self { mut diagnostics, mut skipped } = self;
        diagnostics.retain(|diagnostic| config.lints.get(&diagnostic.code) != Some(&Level::Allow));
        for diagnostic in &mut diagnostics {
            diagnostic.severity = match (strict, config.lints.get(&diagnostic.code)) {
                (true, _) | (_, Some(Level::Deny)) => Severity::Error,
                (_, Some(_)) => Severity::Warning,
                (_, None) => diagnostic.severity,
            };
        }
        diagnostics.sort_by_cached_key(|diagnostic| {
            let place = diagnostic
                .labels
                .first()
                .map(|label| (label.span.path().to_owned(), label.span.range().start));
            (Reverse(diagnostic.severity), diagnostic.code, place, diagnostic.message.clone())
        });
        let mut diagnostics = group(diagnostics);
        settle::write_help(&mut diagnostics, config);
        // These go into the artifact, and a credential can be pasted where a name belongs.
        skipped.iter_mut().flat_map(|skipped| [&mut skipped.path, &mut skipped.reason]).for_each(Mask::mask);
        skipped.sort();
        skipped.dedup();
        (diagnostics, skipped)
    }
}

/// Makes one diagnostic, with every label, of the lints that say the same.
fn group(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut places = HashMap::new();
    let mut grouped: Vec<Diagnostic> = Vec::new();
    for diagnostic in diagnostics {
        let Diagnostic { code, severity, message, help, .. } = &diagnostic;
        let place = match code.is_lint() {
            true => *places
                .entry((*code, *severity as u8, message.clone(), help.clone()))
                .or_insert(grouped.len()),
            false => grouped.len(),
        };
        match grouped.get_mut(place) {
            Some(first) => {
                first.labels.extend(diagnostic.labels);
                first.settings.extend(diagnostic.settings);
                first.fix.extend(diagnostic.fix);
            }
            None => grouped.push(diagnostic),
        }
    }
    grouped
}
