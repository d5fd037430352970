use agentbake_compiler::{Options, compile};

use super::{Input, Outcome, census};

/// Report the faults of a project, or of one plugin or skill folder
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let compilation =
            compile(&self.input.folder, &Options { strict: self.strict, ..Options::default() })?;
        Ok(self.input.report(&compilation, &format!("Checked {}", census(&compilation.project))))
    }
}
