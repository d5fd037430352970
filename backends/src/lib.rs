//! What agentbake makes of the IR. Only this crate knows the artifact's format, and it does no I/O.

pub mod artifact;
pub mod frameworks;
pub mod review;

/// The version of agentbake.
pub const GENERATOR: &str = env!("CARGO_PKG_VERSION");
