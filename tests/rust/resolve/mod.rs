//! Settings and pins, applied to what was read.

mod config;
mod pins;
mod schema;
mod schema_source;
mod scope;
