//! agentbake as a library: source → syntax → frontend → resolve → check → driver.
//!
//! [`compile`] reads a project and reports every fault. [`build`] also writes its artifact.
//! Neither starts a process nor opens a socket.

mod check;
pub mod config;
pub mod driver;
mod error;
mod findings;
mod frontend;
mod layout;
pub mod limits;
mod lint;
mod lock;
pub mod paths;
pub mod pins;
mod pipeline;
pub mod platform;
mod report;
mod resolve;
pub mod rules;
mod runner;
pub mod source;
pub mod suggest;
pub mod syntax;

use std::path::Path;

use agentbake_ir::secret;

pub use crate::driver::build::{Built, Mode, build};
pub use crate::error::{During, Error, Result};
pub use crate::frontend::Overlay;
pub use crate::layout::SOURCE_FOLDERS;
pub use crate::pipeline::{Compilation, Options};
use crate::pipeline::{Purpose, run};

/// Reads and checks the project, plugin or skill in `folder`, and writes nothing.
pub fn compile(folder: &Path, options: &Options) -> Result<Compilation> {
    run(folder, options, Purpose::Check)
}

/// [`compile`], for a project that lies in `fs`.
pub fn compile_in(fs: &dyn source::FileSystem, folder: &Path, options: &Options) -> Result<Compilation> {
    pipeline::run_in(fs, folder, options, Purpose::Check).map(|(compilation, _)| compilation)
}

/// Whether an entry of the project's folder with this name can change what a build does.
pub fn is_input(name: &str) -> bool {
    layout::inputs().any(|input| input.eq_ignore_ascii_case(name))
}
