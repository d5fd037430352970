//! Pinned tools: what each server offered when `agentbake pin` last asked it.

pub(crate) mod fingerprint;
pub(crate) mod lock;
pub(crate) mod scrub;

pub use crate::layout::PINS as FILE;
