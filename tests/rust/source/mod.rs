//! Which files are read, and in which encodings.

mod files;
mod private;
mod saved;
