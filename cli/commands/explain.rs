use agentbake_compiler::rules::Rule;
use agentbake_compiler::{Error, suggest};
use agentbake_ir::Code;

use super::{Outcome, Verdict};
use crate::render;

/// Say what a diagnostic code means and how to put it right
#[derive(clap::Args)]
pub struct Args {
    /// A code such as `duplicate-skill`; without one, every code is listed
    code: Option<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Some(name) = self.code else {
            let rows = Code::ALL.iter().map(|code| [code.name(), code.summary()].map(str::to_owned));
            let mut lines = render::columns(rows, usize::MAX);
            lines.sort();
            render::print(&(lines.join("\n") + "\n"));
            return Ok(Verdict::Fine);
        };
        let code = Code::from_name(&name).ok_or_else(|| {
            let names = Code::ALL.iter().map(|code| code.name());
            let help = suggest::or(&name, names, "`agentbake explain` lists them all");
            Error::Usage(format!("there is no code `{name}`; {help}"))
        })?;
        render::print(&Rule::of(code).text());
        Ok(Verdict::Fine)
    }
}
