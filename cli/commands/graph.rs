use std::path::PathBuf;

use agentbake_backends::review::diagram;
use agentbake_compiler::{Options, Result, compile};
use agentbake_ir::Project;
use agentbake_ir::graph::Graph;

use super::{Outcome, Verdict};
use crate::render::{self, Format};

/// Print what the agent has and can reach, as a Mermaid or DOT graph
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// The graph's language
    #[arg(long, value_enum, default_value = "mermaid")]
    format: Language,
    /// Show more than N skills of a plugin, or tools of a server, as one node [default: only where
    /// Mermaid would refuse the whole graph]
    #[arg(long, value_name = "N")]
    fold: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Mermaid,
    Dot,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Some(project) = self.subject.compile()? else { return Ok(Verdict::Faults) };
        let mut graph = Graph::new(&project, self.fold.unwrap_or(usize::MAX));
        if let Language::Dot = self.format {
            render::print(&diagram::dot(&graph));
            return Ok(Verdict::Fine);
        }
        let mut text = diagram::mermaid(&graph);
        if self.fold.is_none() && !diagram::fits_mermaid(&graph, &text) {
            graph = Graph::new(&project, 1);
            text = diagram::mermaid(&graph);
            render::note(
                "Skills and tools are folded, to stay near Mermaid's limits; `--format dot` has them all",
            );
        }
        if !diagram::fits_mermaid(&graph, &text) {
            render::note("To draw a graph this large, Mermaid needs a higher `maxEdges` and `maxTextSize`");
        }
        render::print(&text);
        Ok(Verdict::Fine)
    }
}

/// The arguments of the commands that picture a project.
#[derive(clap::Args)]
pub struct Subject {
    /// The project's folder, or one plugin's
    #[arg(value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// Skip a plugin whose manifest is rejected, and show the rest
    #[arg(long)]
    keep_going: bool,
}

impl Subject {
    /// Prints the errors if there are any: a part of a project would pass for the whole.
    pub fn compile(&self) -> Result<Option<Project>> {
        let compilation =
            compile(&self.folder, &Options { keep_going: self.keep_going, ..Options::default() })?;
        if !compilation.is_ok() {
            Format::Text.print(&self.folder, &compilation.diagnostics, "");
        }
        Ok(compilation.is_ok().then_some(compilation.project))
    }
}
