use agentbake_compiler::driver::fix::{Fixed, fix};
use agentbake_compiler::{Compilation, Options, Result, compile};
use agentbake_ir::text::{listed, printable};

use super::{Input, Outcome, census};
use crate::render;

/// Report the faults of a project, or of one plugin or skill folder
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Repair mechanical faults in place, and report what is left
    #[arg(long)]
    fix: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let options = Options { strict: self.strict, deployment: true, ..Options::default() };
        let compilation =
            if self.fix { self.repair(&options)? } else { compile(&self.input.folder, &options)? };
        Ok(self.input.report(&compilation, &format!("Checked {}", census(&compilation.project))))
    }

    fn repair(&self, options: &Options) -> Result<Compilation> {
        let Fixed { compilation, repaired, left } = fix(&self.input.folder, options)?;
        for (path, codes) in repaired {
            let codes = listed(codes.iter().map(|code| code.name()), "and");
            render::note(&format!("Fixed {codes} in {}", printable(&path)));
        }
        for (path, why) in left {
            render::note(&format!("Left {} as it is: {why}", printable(&path)));
        }
        Ok(compilation)
    }
}
