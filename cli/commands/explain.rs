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
        let names = || Code::ALL.iter().map(|code| code.name());
        let Some(name) = self.code else {
            let width = names().map(str::len).max().unwrap_or_default();
            let mut lines = Vec::from_iter(
                Code::ALL.iter().map(|code| format!("{:width$}  {}\n", code.name(), code.summary())),
            );
            lines.sort();
            render::print(&lines.concat());
            return Ok(Verdict::Fine);
        };
        let code = Code::from_name(&name).ok_or_else(|| {
            let help = suggest::nearest(&name, names())
                .map_or("`agentbake explain` lists them all".to_owned(), |near| {
                    format!("did you mean `{near}`?")
                });
            Error::Usage(format!("there is no code `{name}`; {help}"))
        })?;
        render::print(&Rule::of(code).text());
        Ok(Verdict::Fine)
    }
}
