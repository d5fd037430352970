//! A bar for a package that takes a while to copy. It shows only on a terminal.

use agentbake_compiler::driver::package::Progress;
use agentbake_ir::text::printable;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::render;

/// Less than this is copied before a bar could be read.
const LONG_BYTES: u64 = 8 << 20;

pub struct Bar {
    bar: ProgressBar,
    shown: bool,
}

impl Bar {
    pub fn new(shown: bool) -> Self {
        let style =
            ProgressStyle::with_template("Copying {wide_bar} {bytes}/{total_bytes}").expect("it is valid");
        Self { bar: ProgressBar::hidden().with_style(style).with_finish(ProgressFinish::AndClear), shown }
    }
}

impl Progress for Bar {
    fn fetching(&self, url: &str) {
        if self.shown {
            render::note(&format!("Fetching {}", printable(url)));
        }
    }

    fn copying(&self, total_bytes: u64) {
        self.bar.set_length(total_bytes);
        if self.shown && total_bytes >= LONG_BYTES {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    fn copied(&self, bytes: u64) {
        self.bar.inc(bytes);
    }
}
