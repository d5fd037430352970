//! Advice beyond the specifications, one file for each lint.
//!
//! The lints of a file run on the bytes that the frontend has just read, and look for a cheap sign
//! before they parse anything. Diagnostics with the same words are merged later, so a message names
//! the skill or plugin and leaves the places to its labels.

mod broken_link;
mod hidden_unicode;
mod ignored_artifact;
mod literal_placeholder;
mod long_skill;
mod misplaced_file;
mod missing_path;
mod missing_requirement;
mod secret_in_file;
mod unpinned_package;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use agentbake_ir::{Connection, Diagnostic, Project, Source, Span};

use crate::config::Config;
use crate::frontend::credentials;
use crate::source::bytes::is_binary;
use crate::source::{Entry, Tree};

pub use hidden_unicode::{in_description as hidden_in_description, runs as hidden_runs};

/// How many places in one file a lint points at. Nobody reads more, and each costs a line count.
const MAX_PLACES: usize = 50;

/// Whose files these are.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub tree: &'a Tree<'a>,
    pub plugin: Option<&'a str>,
    /// Whether the user wrote them: they are the project's own, or a package checked by itself.
    pub is_user: bool,
}

/// A file that will be baked.
struct Text<'a> {
    owner: Owner<'a>,
    path: &'a str,
    /// The folder of the skill that it belongs to.
    skill: Option<&'a str>,
    text: &'a str,
    /// Made only if a lint fires, so that sound files are not kept.
    source: OnceCell<Arc<Source>>,
}

impl Owner<'_> {
    /// Lints a baked file, which lies in the folder `skill` if that is given.
    pub fn text(self, path: &str, skill: Option<&str>, text: &str) -> Vec<Diagnostic> {
        let file = Text { owner: self, path, skill, text, source: OnceCell::new() };
        let mut found = secret_in_file::check(&file);
        if !is_dependency(path) {
            found.extend(hidden_unicode::check(&file));
            if self.is_user {
                found.extend(broken_link::check(&file));
                found.extend(long_skill::check(&file));
                found.extend(misplaced_file::among_skills(&file));
            }
        }
        found
    }

    /// [`Self::text`] for a file of any kind. It has no `bytes` if they were not held.
    pub fn file(self, entry: &Entry, skill: Option<&str>, bytes: Option<&[u8]>) -> Vec<Diagnostic> {
        match bytes.map(as_text) {
            _ if self.plugin.is_some() && !self.is_user && is_dependency(&entry.path) => Vec::new(),
            Some(Some(text)) => self.text(&entry.path, skill, text.trim_start_matches('\u{FEFF}')),
            None if self.is_user => Vec::from_iter(secret_in_file::in_large_file(self, entry)),
            _ => Vec::new(),
        }
    }

    /// Lints a server as it is declared, whether or not it will be wired.
    pub fn server(self, id: &str, connection: &Connection) -> Option<Diagnostic> {
        self.is_user.then(|| unpinned_package::check(id, connection))?
    }

    /// "plugin `acme`", or "this project".
    fn title(self) -> String {
        self.plugin.map_or("this project".to_owned(), |name| format!("plugin `{name}`"))
    }
}

impl Text<'_> {
    fn span(&self, range: Range<usize>) -> Span {
        self.source.get_or_init(|| Source::new(self.owner.tree.shown(self.path), self.text)).span(range)
    }

    fn is_markdown(&self) -> bool {
        [".md", ".mdx"].iter().any(|extension| self.path.ends_with(extension))
    }

    /// `fault` with a label at each of `places`, or `None` if there is none.
    fn report(
        &self,
        places: impl Iterator<Item = (Range<usize>, String)>,
        fault: impl FnOnce() -> Diagnostic,
    ) -> Option<Diagnostic> {
        let mut places = places.take(MAX_PLACES).peekable();
        places.peek()?;
        Some(places.fold(fault(), |fault, (range, note)| fault.label(&self.span(range), note)))
    }
}

fn is_dependency(path: &str) -> bool {
    path.contains("node_modules/")
}

/// `None` for a binary file.
fn as_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let lossy = |_| String::from_utf8_lossy(bytes);
    // The strict check is several times faster on text that passes it.
    (!is_binary(bytes)).then(|| std::str::from_utf8(bytes).map_or_else(lossy, Cow::Borrowed))
}

/// The lints of the plugins and servers that are wired.
pub fn servers(folder: &Path, project: &Project) -> Vec<Diagnostic> {
    let names = project.plugins.iter().map(|plugin| &plugin.name);
    let mut found =
        Vec::from_iter(names.filter_map(|name| credentials::pasted(name.value.as_str(), &name.span)));
    for server in project.servers() {
        found.extend(missing_path::check(folder, server));
        found.extend(literal_placeholder::check(server));
    }
    found
}

/// What lies in the project's folder, among its `names`, and just misses being read.
pub fn layout(folder: &Path, names: &[String], config: &Config) -> Vec<Diagnostic> {
    misplaced_file::in_project(folder, names, config)
}

/// What would go wrong once the artifact in `out` is deployed.
pub fn deployment(folder: &Path, out: &Path, project: &Project) -> Vec<Diagnostic> {
    let mut found = ignored_artifact::check(folder, out, project);
    found.extend(missing_requirement::check(folder, &project.backends));
    found
}
