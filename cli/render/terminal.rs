//! Diagnostics as miette reports.
//!
//! miette passes escape bytes through, counts columns in bytes and panics on very long lines, so
//! it never sees a source: each label gets a short, printable excerpt of its own line.

use agentbake_ir::secret::Masked;
use agentbake_ir::text::{printable, shortened};
use agentbake_ir::{Diagnostic, Label, Position, Severity};
use anstream::{AutoStream, ColorChoice};
use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};

/// What a person will read of a long run. `--format json` always has everything.
const MAX_LABELS: usize = 6;
const MAX_HELP_LINES: usize = 40;
const MAX_PER_CODE: usize = 50;
/// In characters: around a label, under it, and in a message.
const CONTEXT: usize = 40;
const MAX_MARKED: usize = 80;
const MAX_MESSAGE: usize = 400;

/// Warnings come first, so that errors are still on the screen at the end.
pub fn reports(diagnostics: &[Masked<Diagnostic>]) -> String {
    #[expect(clippy::disallowed_methods, reason = "it only asks whether that is a terminal")]
    let colour = AutoStream::choice(&std::io::stderr()) != ColorChoice::Never;
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    // Wrapping would break the lines that the help gives to paste.
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_context_lines(0);
    let (errors, warnings): (Vec<_>, Vec<_>) =
        diagnostics.iter().partition(|diagnostic| diagnostic.is_error());
    let mut text = String::new();
    for run in [warnings, errors].iter().flat_map(|group| group.chunk_by(|a, b| a.code == b.code)) {
        for diagnostic in run.iter().take(MAX_PER_CODE) {
            handler
                .render_report(&mut text, &Report::new(diagnostic))
                .expect("every excerpt holds its label");
            text.push('\n');
        }
        if run.len() > MAX_PER_CODE {
            text +=
                &format!("{}\n\n", more(run.len() - MAX_PER_CODE, &format!("of `{}`", run[0].code.name())));
        }
    }
    text
}

fn more(count: usize, what: &str) -> String {
    format!("… and {count} more {what}; `--format json` lists them all")
}

fn line(text: &str, limit: usize) -> String {
    printable(&shortened(text, limit)).into_owned()
}

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[error("{words}")]
#[diagnostic(forward(words))]
struct Report {
    words: MietteDiagnostic,
    #[source_code]
    excerpts: Excerpts,
}

/// Laid end to end, as miette wants one source for all labels.
#[derive(Debug)]
struct Excerpts(Vec<Excerpt>);

#[derive(Debug)]
struct Excerpt {
    offset: usize,
    path: String,
    position: Position,
    text: String,
    label: LabeledSpan,
}

impl Excerpt {
    fn new(label: &Label, offset: usize) -> Self {
        let (source, range) = (&label.span.source, label.span.range());
        let (_, bounds) = source.line(range.start);
        let (start, end) = (range.start.min(bounds.end), range.end.min(bounds.end));
        let before = &source.text[bounds.start..start];
        let before = match before.char_indices().nth_back(CONTEXT * 2) {
            Some((cut, _)) => format!("…{}", printable(&before[cut..])),
            None => printable(before).into_owned(),
        };
        let (marked, after) =
            (line(&source.text[start..end], MAX_MARKED), line(&source.text[end..bounds.end], CONTEXT));
        let message = (!label.message.is_empty()).then(|| line(&label.message, MAX_MESSAGE));
        Self {
            offset,
            path: line(label.span.path(), MAX_MESSAGE),
            position: label.span.start(),
            label: LabeledSpan::new(message, offset + before.len(), marked.len()),
            text: format!("{before}{marked}{after}\n"),
        }
    }
}

impl Report {
    fn new(diagnostic: &Masked<Diagnostic>) -> Self {
        let Diagnostic { code, severity, message, help, labels, .. } = &**diagnostic;
        let (mut heading, mut excerpts) = (vec![line(message, MAX_MESSAGE)], Vec::<Excerpt>::new());
        for label @ Label { span, message: note } in labels.iter().take(MAX_LABELS) {
            if !span.source.text.is_empty() {
                let offset = excerpts.last().map_or(0, |last| last.offset + last.text.len() + 1);
                excerpts.push(Excerpt::new(label, offset));
            } else if !message.contains(span.path()) {
                // A whole file or folder has no line to show, so it is named.
                heading.push(line(format!("{}  {note}", span.path()).trim_end(), MAX_MESSAGE));
            }
        }
        let hidden = labels.len().saturating_sub(MAX_LABELS);
        heading.extend((hidden > 0).then(|| more(hidden, "places than are shown")));
        let words = MietteDiagnostic::new(heading.join("\n"))
            .with_code(code.name())
            .with_labels(excerpts.iter().map(|excerpt| excerpt.label.clone()))
            .with_severity(match severity {
                Severity::Error => miette::Severity::Error,
                Severity::Warning => miette::Severity::Warning,
            });
        let words = MietteDiagnostic { help: help.as_deref().map(short_help), ..words };
        Self { words, excerpts: Excerpts(excerpts) }
    }
}

fn short_help(help: &str) -> String {
    let mut lines = Vec::from_iter(help.lines().take(MAX_HELP_LINES).map(|it| line(it, MAX_MESSAGE * 10)));
    let hidden = help.lines().count() - lines.len();
    lines.extend((hidden > 0).then(|| more(hidden, "lines")));
    lines.join("\n")
}

impl SourceCode for Excerpts {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        // Refusing a span across two excerpts keeps miette from merging them.
        let holds = |excerpt: &&Excerpt| {
            excerpt.offset <= span.offset()
                && span.offset() + span.len() <= excerpt.offset + excerpt.text.len()
        };
        let Excerpt { offset, path, position, text, .. } =
            self.0.iter().find(holds).ok_or(MietteError::OutOfBounds)?;
        let (whole, line, column) = ((*offset, text.len()).into(), position.line - 1, position.column - 1);
        Ok(Box::new(MietteSpanContents::new_named(path.clone(), text.as_bytes(), whole, line, column, 1)))
    }
}
