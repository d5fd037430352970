use std::path::{Path, PathBuf};

use agentbake_backends::review::report;
use agentbake_compiler::driver::output;
use agentbake_ir::text::printable;

use super::graph::Subject;
use super::{Outcome, Verdict, census};
use crate::render;

/// Write one searchable HTML page of what the agent has and can reach
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Where to write the page; `-` for stdout
    #[arg(long, short, value_name = "FILE", default_value = "agentbake-report.html")]
    out: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Some(project) = self.subject.compile()? else { return Ok(Verdict::Faults) };
        let page = report::html(&project);
        if self.out == Path::new("-") {
            render::print(&page);
            return Ok(Verdict::Fine);
        }
        output::write_report(&self.out, &page)?;
        render::note(&printable(&format!("Wrote {}: {}", self.out.display(), census(&project))));
        Ok(Verdict::Fine)
    }
}
