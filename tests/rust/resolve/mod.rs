//! Settings and pins, applied to what was read.

mod config;
mod pins;
mod schema;
mod scope;
