//! Masks credentials in every diagnostic, whatever it is about: the line that a syntax error
//! quotes may hold one too.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use agentbake_ir::text::shortened;
use agentbake_ir::{Code, Diagnostic, Project, Source};

use crate::frontend::credentials;
use crate::secret;

const MAX_SENTENCE: usize = 1000;

pub fn diagnostics(diagnostics: &mut [Diagnostic]) {
    let mut sources: HashMap<*const Source, (Arc<Source>, Vec<Range<usize>>)> = HashMap::new();
    for diagnostic in &*diagnostics {
        for label in &diagnostic.labels {
            let source = &label.span.source;
            let (_, known) =
                sources.entry(Arc::as_ptr(source)).or_insert_with(|| (Arc::clone(source), Vec::new()));
            // Such a label is on the credential itself, however the file spells it.
            if diagnostic.code == Code::EmbeddedSecret {
                let (range, text) = (label.span.range(), label.span.text());
                let quoted = usize::from(
                    text.len() > 1 && text.starts_with(['"', '\'']) && text.ends_with(['"', '\'']),
                );
                known.push(range.start + quoted..range.end - quoted);
            }
        }
    }
    let masked = |(source, known): &(Arc<Source>, Vec<_>)| {
        let Source { path, text, .. } = &**source;
        let hidden = secret::ranges(text).chain(secret::logins(text)).chain(known.iter().cloned());
        Source::new(secret::concealed(None, path), secret::mask(text, hidden))
    };
    let masked: HashMap<_, _> = sources.iter().map(|(address, source)| (*address, masked(source))).collect();
    for diagnostic in diagnostics {
        sentence(&mut diagnostic.message);
        diagnostic.help.iter_mut().for_each(text);
        for label in &mut diagnostic.labels {
            sentence(&mut label.message);
            label.span.source = Arc::clone(&masked[&Arc::as_ptr(&label.span.source)]);
        }
    }
}

/// Masks the credentials that a project can still hold: a package's, and those reported as errors.
pub fn project(project: &mut Project) {
    project.plugins.iter_mut().flat_map(|plugin| &mut plugin.description).for_each(text);
    let plugins = project.plugins.iter_mut().map(|plugin| &mut plugin.contents);
    for contents in plugins.chain([&mut project.own]) {
        contents.skills.iter_mut().for_each(|skill| text(&mut skill.description.value));
        contents.servers.iter_mut().for_each(|server| credentials::conceal(&mut server.connection));
    }
}

/// Masked, then cut short, since a name that it quotes can be as long as its file.
fn sentence(sentence: &mut String) {
    text(sentence);
    *sentence = shortened(sentence, MAX_SENTENCE).into_owned();
}

/// Our own sentences hold only names, but a credential can be pasted where a name belongs.
pub fn text(text: &mut String) {
    *text = secret::concealed(None, text);
}
