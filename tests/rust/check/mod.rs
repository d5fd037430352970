//! Conflicts and lints.

mod conflicts;
mod lints;
