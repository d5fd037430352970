//! The commands that write to a project.

mod artifact;
mod faults;
mod fix;
mod init;
mod packages;
mod properties;
