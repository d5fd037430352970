use clap::CommandFactory;

use super::{Outcome, Verdict};
use crate::{Cli, render};

/// Print the script that completes agentbake's commands in a shell
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Outcome {
        // clap_complete panics if its writer fails, as a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "agentbake", &mut script);
        render::print(&String::from_utf8_lossy(&script));
        Ok(Verdict::Fine)
    }
}
