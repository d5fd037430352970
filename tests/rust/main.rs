//! Tests of the built binary, in folders named after the code that they test.

mod check;
mod cli;
mod driver;
mod frontend;
#[path = "../harness/mod.rs"]
mod harness;
mod resolve;
mod review;
mod source;
