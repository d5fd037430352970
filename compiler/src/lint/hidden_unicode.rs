//! Characters that a model reads and a reviewer does not see.

use std::ops::Range;

use agentbake_ir::text::{counted, is_hidden};
use agentbake_ir::{Code, Diagnostic, Spanned};

use super::{Owner, Text};

pub fn check(file: &Text<'_>) -> Option<Diagnostic> {
    // A server's code, with its tables of such characters, is not put before the model.
    if file.skill.is_none() && !file.is_markdown() {
        return None;
    }
    let places = runs(file.text).map(|run| (run.clone(), note(&file.text[run])));
    file.report(places, || fault(file.owner))
}

/// YAML's escapes can spell them in plain ASCII.
pub fn in_description(owner: Owner<'_>, description: &Spanned<String>) -> Option<Diagnostic> {
    let run = runs(&description.value).next().filter(|_| runs(description.span.text()).next().is_none())?;
    Some(fault(owner).label(&description.span, note(&description.value[run])))
}

fn fault(owner: Owner<'_>) -> Diagnostic {
    Diagnostic::new(
        Code::HiddenUnicode,
        format!("{} has text that a model reads and a person cannot see", owner.title()),
    )
    .help("such characters can smuggle in instructions: remove them, or exclude the skill")
}

fn note(run: &str) -> String {
    let is_tag = run.starts_with(|c| c >= '\u{E0000}');
    counted(run.chars().count(), if is_tag { "tag character" } else { "bidirectional control" })
}

/// Each stretch of hidden characters.
pub fn runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    // In UTF-8 every hidden character starts with one of these two bytes.
    memchr::memchr2_iter(0xE2, 0xF3, text.as_bytes()).filter_map(move |start| {
        if start < end {
            return None;
        }
        end = text[start..].find(|c| !is_hidden(c)).map_or(text.len(), |length| start + length);
        (end > start && !is_flag(&text[..start], &text[start..end])).then_some(start..end)
    })
}

/// The flags of England, Scotland and Wales are a black flag followed by tag characters.
fn is_flag(before: &str, run: &str) -> bool {
    let spelled = || run.chars().map(|c| (u32::from(c).wrapping_sub(0xE0000)).try_into().unwrap_or(0_u8));
    before.ends_with('🏴')
        && ["gbeng\x7f", "gbsct\x7f", "gbwls\x7f"].iter().any(|flag| flag.bytes().eq(spelled()))
}
