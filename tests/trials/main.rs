//! The tests that `#[test]` cannot express: one for each case folder and each rule's page, and those
//! that are skipped on a machine that lacks what they need.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

/// A trial for each function, named by its path. `$run` calls the function, or says why it cannot.
/// A function that is left off the list is dead code, which the compiler reports.
macro_rules! trials {
    ($run:ident: $($module:ident::$test:ident,)+) => {{
        let (_, folder) = module_path!().split_once("::").unwrap();
        vec![$(Trial::ignorable_test(
            format!("{folder}::{}::{}", stringify!($module), stringify!($test)),
            || Ok($run($module::$test)),
        )),+]
    }};
}

mod cases;
mod corpus;
#[path = "../harness/mod.rs"]
mod harness;
mod rules;
mod strace;

/// A trial that fails by panicking, as a `#[test]` does.
fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn main() -> ExitCode {
    // The slowest start first, so that no core waits for them at the end.
    let trials = [strace::trials(), corpus::trials(), cases::trials(), rules::trials()];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
