//! The commands that show an agent to a reviewer.

mod diff;
mod graph;
