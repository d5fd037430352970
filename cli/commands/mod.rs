//! One module for each command, with its arguments.

pub mod build;
pub mod check;
pub mod completions;
pub mod diff;
pub mod doctor;
pub mod explain;
pub mod graph;
pub mod init;
pub mod list;
pub mod login;
pub mod pin;
pub mod plugins;
pub mod report;
mod watch;

use std::path::PathBuf;

use agentbake_compiler::Compilation;
use agentbake_ir::Project;
use agentbake_ir::text::counted;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::render::Format;

/// Exit status 0 or 1. Status 2 is an `Err`.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Fine,
    Faults,
}

impl Verdict {
    pub fn of(compilation: &Compilation) -> Self {
        if compilation.is_ok() { Self::Fine } else { Self::Faults }
    }
}

pub type Outcome = agentbake_compiler::Result<Verdict>;

/// The arguments of every command that compiles a folder.
#[derive(clap::Args)]
pub struct Input {
    /// The project's folder
    #[arg(value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// How to print diagnostics: text goes to stderr, the others to stdout
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Input {
    /// Prints the diagnostics, and `summary` after them if there is no error.
    pub fn report(&self, compilation: &Compilation, summary: &str) -> Verdict {
        self.format.print(&self.folder, &compilation.diagnostics, summary);
        Verdict::of(compilation)
    }
}

/// Parses the name of a value whose type belongs to a library crate, and so knows nothing of clap.
fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    values: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(|(name, _)| name))
        .map(move |given| values.iter().find(|(name, _)| *name == given).expect("it is among them").1)
}

/// "2 plugins, 3 skills and 1 server; 1 skipped".
pub fn census(project: &Project) -> String {
    let (plugins, skills) =
        (counted(project.plugins.len(), "plugin"), counted(project.skills().count(), "skill"));
    let skipped = match project.skipped.len() {
        0 => String::new(),
        count => format!(" ({count} skipped, see `agentbake list`)"),
    };
    format!("{plugins}, {skills} and {}{skipped}", counted(project.servers().count(), "server"))
}
