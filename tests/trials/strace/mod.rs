//! Tests that watch the binary's system calls, or make them fail.

mod build;
mod packages;

use std::process::Command;

use libtest_mimic::{Completion, Trial};

pub fn trials() -> Vec<Trial> {
    trials![with_strace:
        build::a_build_starts_no_process_and_opens_no_socket,
        build::an_unreadable_file_is_named,
        build::a_build_killed_at_each_step_of_the_swap_recovers,
        build::a_full_disk_leaves_the_old_artifact_untouched,
        packages::a_first_install,
        packages::a_replacement_that_also_edits_the_settings,
        packages::an_update_where_the_file_system_cannot_exchange,
        packages::a_removal,
    ]
}

fn with_strace(test: fn()) -> Completion {
    // A container may have the program and still forbid tracing.
    if !Command::new("strace").arg("true").output().is_ok_and(|output| output.status.success()) {
        assert!(std::env::var_os("CI").is_none(), "CI must have a working strace");
        return Completion::ignored_with("strace is missing, or may not trace");
    }
    test();
    Completion::Completed
}
