//! agentbake as a library: source → syntax → frontend → check → artifact.
//!
//! [`compile`] reads a project and reports every fault. [`build`] also writes its artifact.
//! Neither starts a process nor opens a socket.

mod check;
pub mod config;
pub mod driver;
mod error;
mod findings;
mod frontend;
pub mod limits;
mod lint;
pub mod paths;
pub mod pins;
mod pipeline;
pub mod platform;
pub mod rules;
mod runner;
pub mod source;
pub mod suggest;
pub mod syntax;

use std::path::{Path, PathBuf};

use agentbake_ir::{Backend, Diagnostic, Project, secret};

pub use crate::driver::build::{Built, Mode, build};
use crate::driver::package;
pub use crate::error::{During, Error, Result};
pub use crate::frontend::{Overlay, SOURCE_FOLDERS};
use crate::pipeline::{Purpose, run};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// In place of `backends` in `agentbake.toml`, unless empty.
    pub backends: Vec<Backend>,
    /// In place of `out` in `agentbake.toml`.
    pub out: Option<PathBuf>,
    /// Warnings count as errors.
    pub strict: bool,
    /// A rejected plugin is skipped, and the rest is built.
    pub keep_going: bool,
    /// When a build last found or left the artifact whole. A watcher sets it, and its files that
    /// are older are not read again.
    pub verified: Option<std::time::SystemTime>,
    /// Also judge the files beside the sources that decide what a deployment gets.
    pub deployment: bool,
    /// `tools.lock` is not read.
    pub ignore_pins: bool,
    /// A staged package, read as part of the project.
    pub overlay: Option<Overlay>,
}

#[derive(Default)]
pub struct Compilation {
    /// As much as could be read. It is whole only if [`Self::is_ok`].
    pub project: Project,
    /// Errors first, in a stable order.
    pub diagnostics: Vec<Diagnostic>,
    /// Where the artifact goes.
    pub out: PathBuf,
    /// The folders that were read, with links resolved.
    pub sources: Vec<PathBuf>,
    /// What each plugin, or with `None` the project, declares, whether or not it is wired.
    pub rosters: std::collections::BTreeMap<Option<String>, frontend::Roster>,
}

impl Compilation {
    pub fn is_ok(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Reads and checks the project, plugin or skill in `folder`, and writes nothing.
pub fn compile(folder: &Path, options: &Options) -> Result<Compilation> {
    run(folder, options, Purpose::Check)
}

/// Whether an entry of the project's folder with this name can change what a build does.
pub fn is_input(name: &str) -> bool {
    inputs().any(|input| input.eq_ignore_ascii_case(name))
}

fn inputs() -> impl Iterator<Item = &'static str> {
    SOURCE_FOLDERS.into_iter().chain([config::FILE, pins::FILE, package::LOCK_FILE])
}
