//! A `SKILL.md` so long that loading it crowds out the task.

use agentbake_ir::{Code, Diagnostic};

use super::Text;
use crate::paths;

/// What the Agent Skills specification recommends.
const MAX_LINES: usize = 500;
/// For long lines: about twice the 5,000 tokens that it recommends.
const MAX_BYTES: usize = 40_000;

pub fn check(file: &Text<'_>) -> Option<Diagnostic> {
    if paths::split(file.path) != (file.skill?, "SKILL.md") {
        return None;
    }
    let text = file.text.trim_end();
    let breaks = || memchr::memchr_iter(b'\n', text.as_bytes());
    let lines = breaks().count() + 1;
    // Windows line ends must not make a file longer.
    let bytes = || text.len() - memchr::memchr_iter(b'\r', text.as_bytes()).count();
    let (start, note) = if lines > MAX_LINES {
        (breaks().nth(MAX_LINES - 1)? + 1, format!("it has {lines} lines, and passes {MAX_LINES} here"))
    } else if text.len() > MAX_BYTES && bytes() > MAX_BYTES {
        let start = breaks().take_while(|at| *at < MAX_BYTES).last().map_or(0, |at| at + 1);
        (start, format!("it has {} KB, and passes {} here", bytes() / 1000, MAX_BYTES / 1000))
    } else {
        return None;
    };
    let length = text[start..].lines().next().unwrap_or_default().len();
    file.report(std::iter::once((start..start + length, note)), || {
        Diagnostic::new(
            Code::LongSkill,
            format!("{} has a skill that is too long to load whole", file.owner.title()),
        )
        .help("move the detail into files under `references/`, which the model loads when it needs them")
    })
}
