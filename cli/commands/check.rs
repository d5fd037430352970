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
        let Fixed { compilation, repaired, elsewhere, installed } = fix(&self.input.folder, options)?;
        for (path, codes) in repaired {
            render::note(&format!(
                "Fixed {} in {}",
                listed(codes.iter().map(|code| code.name()), "and"),
                printable(&path)
            ));
        }
        for path in elsewhere {
            render::note(&format!(
                "Left {} as it is: it lies behind a link, so run `check --fix` where it really is",
                printable(&path)
            ));
        }
        for path in installed {
            render::note(&format!(
                "Left {} as it is: it belongs to an installed package, so run `check --fix` on the package's source, and update it",
                printable(&path)
            ));
        }
        Ok(compilation)
    }
}
