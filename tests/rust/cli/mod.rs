//! What the commands print, and `build --watch`.

mod output;
mod planted;
mod rules;
mod watch;
