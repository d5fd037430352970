//! Faults that no single file shows. The checks see only the IR, whatever format it came from.

mod conflicts;
mod copies;
mod identity;
mod names;
mod tools;

use std::path::Path;

pub use self::conflicts::{plugin_key, prefix_key};
pub use self::identity::Identity;
use crate::config::Config;
use crate::findings::Findings;
use crate::frontend::Survey;

pub fn run(folder: &Path, survey: &Survey, config: &Config, findings: &mut Findings) {
    names::check(folder, survey, config, findings);
    findings.diagnostics.extend(conflicts::check(&survey.project));
    findings.diagnostics.extend(tools::check(&survey.project, config.tool_budget));
}
