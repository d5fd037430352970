//! What agentbake says about faults, and what it does about them.

#[path = "../harness/mod.rs"]
mod harness;
mod rules;
