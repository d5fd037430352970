//! The `plugins` commands, and the binary's side of attaching.

mod archives;
mod attach;
mod git;
mod install;
mod lock;
mod output;
mod private;
mod reach;
mod settings;
mod shipping;
mod upgrade;
mod zip;
