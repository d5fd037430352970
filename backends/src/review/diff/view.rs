//! Changes for a terminal, and for a pull request.

use agentbake_ir::text::{counted, printable, shortened};

use super::facts::EVERY_TOOL;
use super::{Action, Change, Detail, Kind, Risk};

/// JSON has every detail, and every value whole.
const MAX_DETAILS: usize = 20;
const MAX_VALUE: usize = 2000;
/// The characters that are kept on each side of what changed in a value.
const CONTEXT: usize = 60;

/// How one view sets off what other people wrote.
type Quote = fn(&str) -> String;

pub fn text(changes: &[Change]) -> String {
    let quote: Quote = |text| printable(text).into_owned();
    let entry = |change: &Change| {
        let sign = match change.action {
            Action::Added => '+',
            Action::Removed => '-',
            Action::Changed => '~',
        };
        format!("  {sign} {}", entry(change, quote, "      "))
    };
    sections(changes, |heading| format!("{heading}\n"), entry)
}

pub fn markdown(changes: &[Change]) -> String {
    let entry = |change: &Change| format!("- **{:?}** {}", change.action, entry(change, code, "  - "));
    sections(changes, |heading| format!("### {heading}\n\n"), entry)
}

/// A code span, in which Markdown reads no markup, link or mention.
fn code(text: &str) -> String {
    let text = if text.is_empty() { " ".into() } else { printable(text) };
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn sections(changes: &[Change], title: fn(String) -> String, entry: impl Fn(&Change) -> String) -> String {
    let section = |run: &[Change]| title(heading(run)) + &String::from_iter(run.iter().map(&entry));
    let sections = Vec::from_iter(changes.chunk_by(|a, b| a.risk == b.risk).map(section));
    if sections.is_empty() { "No changes\n".to_owned() } else { sections.join("\n") }
}

fn heading(run: &[Change]) -> String {
    let title = match run[0].risk {
        Risk::High => "High risk: what the agent can run, reach or do unasked",
        Risk::Medium => "Medium risk: what the model is given",
        Risk::Low => "Low risk",
    };
    format!("{title} ({})", counted(run.len(), "change"))
}

fn subject(change: &Change, quote: Quote) -> String {
    let (kind, name) =
        (format!("{:?}", change.kind).to_lowercase(), quote(&shortened(&change.name, MAX_VALUE)));
    match (change.kind, change.server.as_deref().map(quote)) {
        (Kind::Project, _) => kind,
        (Kind::Approval, Some(server)) if change.name == EVERY_TOOL => {
            format!("approval for every tool of {server}")
        }
        (Kind::Approval, Some(server)) => format!("approval for {name} of {server}"),
        (_, Some(server)) => format!("{kind} {name} of {server}"),
        (_, None) => format!("{kind} {name}"),
    }
}

fn entry(change: &Change, quote: Quote, indent: &str) -> String {
    let reason = change.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    let details = details(change, quote).into_iter().map(|line| format!("{indent}{line}\n"));
    format!("{}{reason}\n{}", subject(change, quote), String::from_iter(details))
}

fn details(change: &Change, quote: Quote) -> Vec<String> {
    let value = |text: &str| quote(&shortened(text, MAX_VALUE));
    let line = |Detail { field, action, old, new }: &Detail| {
        let (field, action) = (value(field), format!("{action:?}").to_lowercase());
        match (old, new) {
            (Some(old), Some(new)) if old != new => {
                let [old, new] = around_change(old, new);
                format!("{field}: {} → {}", value(&old), value(&new))
            }
            (None, Some(new)) if change.action == Action::Added => format!("{field}: {}", value(new)),
            (None, Some(only)) | (Some(only), None) => format!("{field} {action}: {}", value(only)),
            _ => format!("{field} {action}"),
        }
    };
    let mut lines = Vec::from_iter(change.details.iter().take(MAX_DETAILS).map(line));
    let more = change.details.len() - lines.len();
    lines.extend((more > 0).then(|| format!("and {more} more, which `--format json` lists")));
    lines
}

/// Both texts without the far ends that they share, so that a change deep in a long one is seen.
fn around_change(old: &str, new: &str) -> [String; 2] {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.chars()));
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [head, tail] = [head, tail].map(|shared| shared.saturating_sub(CONTEXT));
    let gap = |cut: usize| if cut > 0 { "…" } else { "" };
    [old, new].map(|text| {
        format!("{}{}{}", gap(head), String::from_iter(&text[head..text.len() - tail]), gap(tail))
    })
}
