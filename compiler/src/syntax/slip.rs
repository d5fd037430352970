//! The marks that typing, pasting and merging leave in a file, which a parser reports only as an
//! unexpected token.

use agentbake_ir::Diagnostic;

/// `fault`, with the help for such a mark if one is where the parser stopped.
pub fn explain(fault: Diagnostic) -> Diagnostic {
    let Some(span) = fault.labels.first().map(|label| &label.span) else { return fault };
    let (text, at) = (&span.source.text, span.range().start);
    let (_, bounds) = span.source.line(at);
    let line = &text[bounds.clone()];
    // A YAML parser stops on the line after a key that it did not take for one.
    let previous = &text[span.source.line(bounds.start.saturating_sub(1)).1];
    let is_odd_space = |c: char| matches!(c, '\u{A0}' | '\u{200B}' | '\u{202F}' | '\u{3000}' | '\u{FEFF}');
    let is_in_key = |line: &str| {
        line.split(['"', '\'', '#', ' '])
            .find(|word| !word.is_empty())
            .is_some_and(|word| word.contains(is_odd_space))
    };

    let help = if line.trim_start().starts_with("```") {
        "remove the lines of backticks, which came along from a Markdown page"
    } else if ["<<<<<<< ", "=======", ">>>>>>> "]
        .iter()
        .any(|mark| line.starts_with(mark) || previous.starts_with(mark))
    {
        "finish the merge: the file still has conflict markers"
    } else if line.contains('\r') {
        "save it with LF or CRLF line ends: its lines end in a bare carriage return"
    } else if line.contains(|c: char| c.is_ascii_control() && c != '\t') {
        "remove the control characters from this line; colour codes come along from a terminal"
    } else if fault.fix.is_empty()
        && (text[at..].starts_with(is_odd_space) || is_in_key(line) || is_in_key(previous))
    {
        "retype the spaces here: one is a no-break or invisible space, as web pages have"
    } else if fault.fix.is_empty() && text[at..].starts_with(['“', '”', '‘', '’']) {
        "replace the curly quotes with straight ones"
    } else if line.starts_with("[servers.") && line.contains('/') && !line.contains(['"', '\'']) {
        "put the server's id in quotes: `[servers.\"PLUGIN/NAME\"]`"
    } else if span.path().ends_with(".json") && text.trim_start().starts_with('"') {
        "this is a piece of a larger file: put `{` and `}` around it"
    } else {
        return fault;
    };
    Diagnostic { fix: Vec::new(), ..fault.help(help) }
}
