//! Views of an agent for a person: what it has, costs and can reach, and what has changed.

pub mod cost;
pub mod diagram;
pub mod diff;
pub mod report;
mod shown;
