//! The YAML at the top of a `SKILL.md`.
//!
//! Only top-level values are kept and no alias is ever expanded, so an alias bomb costs nothing.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use agentbake_ir::{Code, Diagnostic, Source, Span, Spanned};
use granit_parser::{Event, Parser, ScalarStyle, ScanError};

use super::{check_depth, invalid, slip, too_deep};

pub struct Frontmatter {
    /// The opening `---`. Its source stops where the body starts.
    pub opening: Span,
    pub entries: Vec<(Spanned<Rc<str>>, Spanned<Item>)>,
}

#[derive(Clone)]
pub enum Item {
    /// YAML's numbers and booleans stay as they were written: `name: 2048` is "2048".
    Scalar {
        text: Rc<str>,
        plain: bool,
    },
    Collection,
}

/// The range of the YAML in `text`, and where the body starts.
pub fn split(text: &str) -> Result<(Range<usize>, usize), &'static str> {
    let mut lines = text.split_inclusive('\n');
    let is_fence = |line: &str| line.trim_end() == "---";
    let start = match lines.next() {
        Some(line) if is_fence(line) => line.len(),
        Some(line) if line.starts_with("---\r") => return Err("its lines end in a bare carriage return"),
        _ if text.trim_start().starts_with("---") => {
            return Err("`---` must stand alone on the very first line");
        }
        _ => return Err("it does not start with `---`"),
    };
    let mut end = start;
    for line in lines {
        if is_fence(line) {
            return Ok((start..end, end + line.len()));
        }
        end += line.len();
    }
    Err("no second `---` closes it")
}

pub fn parse(path: &str, text: &str) -> Result<Frontmatter, Diagnostic> {
    let (yaml, body) = split(text).map_err(|reason| {
        let first_line = text.lines().next().unwrap_or_default();
        let fault = Diagnostic::new(Code::InvalidSkill, format!("`{path}` has no frontmatter: {reason}"))
            .label(&Source::new(path, first_line).span(0..first_line.len()), "")
            .help(
                "start the file with `---`, `name: …`, `description: …` and `---`, each on a line of its own",
            );
        let blank = text.len() - text.trim_start().len();
        match split(&text[blank..]) {
            Ok(_) => fault.fix(&Source::new(path, &text[..blank + 3]).span(0..blank), ""),
            Err(_) => fault,
        }
    })?;
    let source = Source::new(path, &text[..body]);
    let opening = source.span(0..3);

    let mut entries = Vec::new();
    let mut anchors: HashMap<usize, Item> = HashMap::new();
    let mut key: Option<Spanned<Rc<str>>> = None;
    let mut depth = 0;
    for event in Parser::new_from_str(&text[yaml.clone()]) {
        let (event, place) = event.map_err(|error| slip::explain(syntax_fault(&source, &yaml, &error)))?;
        let range = place.byte_range().unwrap_or_default();
        let span = source.span(yaml.start + range.start..yaml.start + range.end);
        let item = match &event {
            Event::Scalar { value, style, .. } => Item::Scalar {
                text: value.as_ref().into(),
                plain: matches!(style, ScalarStyle::Plain { .. }),
            },
            Event::Alias { anchor_id, .. } => anchors.get(anchor_id).cloned().unwrap_or(Item::Collection),
            Event::MappingStart { .. } | Event::SequenceStart { .. } => Item::Collection,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                depth -= 1;
                continue;
            }
            _ => continue,
        };
        anchors.extend(event.anchor_id().map(|id| (id, item.clone())));
        if depth == 0 && !matches!(event, Event::MappingStart { .. }) && !range.is_empty() {
            let fault = invalid("YAML frontmatter", &span, "this is not `key: value`");
            return Err(slip::explain(
                fault.help("write one `key: value` on each line, with a space after the colon"),
            ));
        }
        if depth == 1 {
            match (key.take(), item) {
                (Some(key), item) => entries.push((key, span.with(item))),
                (None, Item::Scalar { text, .. }) => key = Some(span.with(text)),
                (None, Item::Collection) => key = Some(span.with("".into())),
            }
        }
        if matches!(event, Event::MappingStart { .. } | Event::SequenceStart { .. }) {
            check_depth(depth, &span)?;
            depth += 1;
        }
    }
    Ok(Frontmatter { opening, entries })
}

fn syntax_fault(source: &Arc<Source>, yaml: &Range<usize>, error: &ScanError) -> Diagnostic {
    let at = yaml.start + error.marker().byte_offset().unwrap_or_default();
    let (_, line) = source.line(at.min(yaml.end.saturating_sub(1)));
    let here = source.span(at.min(line.end)..(at + 1).min(line.end));
    if error.info().contains("recursion") || error.info().contains("nesting") {
        return too_deep(&here);
    }
    let text = &source.text[line.clone()];
    match text
        .split_once(": ")
        .filter(|(key, _)| key.trim_start().chars().all(|c| c.is_alphanumeric() || "-_".contains(c)))
    {
        Some((key, value)) if !key.contains('\t') && at > line.start + key.len() => {
            let start = line.end - value.trim_start().len();
            let value = source.span(start..start + before_comment(value.trim()).len());
            let fault = invalid("YAML", &value, format!("YAML does not read this as text: {}", error.info()));
            quote(fault.help(format!("put the value of `{}` in double quotes", key.trim())), &value)
        }
        _ if text.starts_with('\t') => {
            invalid("YAML", &here, error.info()).help("indent with spaces: YAML forbids tabs here")
        }
        _ => invalid("YAML", &here, error.info())
            .help("write `key: value`, and put in double quotes any value that holds `: ` or ` #`"),
    }
}

/// `text # note`, with a space after the sign, is how a comment is written on purpose.
pub fn before_comment(text: &str) -> &str {
    text.split_once(" # ").map_or(text, |(value, _)| value).trim_end()
}

/// Adds the fix that puts `value` in quotes, unless the value goes on past its line or was
/// meant to be in quotes already.
pub fn quote(fault: Diagnostic, value: &Span) -> Diagnostic {
    let mut later = value.source.text[value.range().end..].lines().skip(1).map(str::trim_end);
    let next_line =
        later.find(|line| !line.is_empty() && !line.trim_start().starts_with('#')).unwrap_or_default();
    let (_, line) = value.source.line(value.range().start);
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_quoted = ['"', '\''].into_iter().any(|mark| {
        value.text().strip_prefix(mark).is_some_and(|rest| rest.ends_with(mark) || !rest.contains(mark))
    });
    if indent(next_line) > indent(&value.source.text[line]) || is_quoted || value.text().contains('\n') {
        return fault;
    }
    fault.fix(value, serde_json::Value::from(value.text()).to_string())
}
