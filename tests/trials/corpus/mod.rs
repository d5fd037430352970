//! Tests on the public plugins in `AGENTBAKE_CORPUS`. No server of theirs is ever started.

mod agent_plugins;
mod formats;
mod shipping;

use std::path::Path;

use libtest_mimic::{Completion, Trial};

pub fn trials() -> Vec<Trial> {
    trials![with_corpus:
        agent_plugins::each_package_builds_to_its_expected_skills_and_servers,
        agent_plugins::together_they_report_the_known_conflicts_and_build_once_the_lines_are_pasted,
        agent_plugins::the_conformance_cases_load_what_they_expect,
        agent_plugins::our_schemas_agree_with_the_official_ones,
        formats::each_package_of_another_format_builds_and_loses_nothing_in_silence,
        formats::fix_settles_every_duplicate_skill,
        shipping::each_public_package_packs_to_its_own_digest,
        shipping::each_public_plugin_of_another_format_exports,
    ]
}

fn with_corpus(test: fn(&Path)) -> Completion {
    let Some(corpus) = std::env::var_os("AGENTBAKE_CORPUS").filter(|path| !path.is_empty()) else {
        return Completion::ignored_with("AGENTBAKE_CORPUS is not set");
    };
    test(&std::fs::canonicalize(corpus).expect("AGENTBAKE_CORPUS names a folder"));
    Completion::Completed
}
