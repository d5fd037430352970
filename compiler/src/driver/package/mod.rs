//! Packages on their way into and out of a project.
//!
//! Every way in lists the package, stages it, and runs the compiler with the staged folder laid
//! over the project. Nothing of a package is ever run, and only a git source starts a process.

pub mod attach;
mod belongings;
mod export;
mod failure;
mod install;
mod installed;
mod listing;
mod lock;
mod origin;
mod pack;
mod portable;
mod reach;
mod review;
mod workspace;

pub use export::export;
pub use failure::{Failure, Kind, Outcome};
pub use install::{Change, Installation};
pub use installed::Installed;
pub use listing::Progress;
pub use origin::Origin;
pub use pack::{Archive, pack};
pub use workspace::{Workspace, recover};

pub use crate::lock::{Source, State};
