//! Faults that no single file shows. The checks see only the IR, whatever format it came from.

pub mod conflicts;
mod identity;
pub mod tools;

pub use self::conflicts::{plugin_key, prefix_key};
pub use self::identity::Identity;
