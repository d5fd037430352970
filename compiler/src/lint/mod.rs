//! Advice beyond the specifications, one file for each lint. None reads a file.
//!
//! The lints of a file run on the bytes that have just been read, and look for a cheap sign
//! before they parse anything. Diagnostics with the same words are merged later, so a message names
//! the skill or plugin and leaves the places to its labels.

mod broken_link;
mod hidden_unicode;
pub mod ignored_artifact;
mod literal_placeholder;
mod long_skill;
mod misplaced_file;
mod missing_path;
pub mod missing_requirement;
mod secret_in_file;
mod unpinned_package;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use agentbake_ir::{Connection, Diagnostic, Project, Source, Span};

use crate::layout::is_dependency;
use crate::source::listing::Listing;

pub use hidden_unicode::{in_description as hidden_in_description, runs as hidden_runs};
pub use missing_path::project_paths;
pub use secret_in_file::in_large_file as secret_in_large_file;

/// How many places in one file a lint points at. Nobody reads more, and each costs a line count.
const MAX_PLACES: usize = 50;

/// Whose files these are.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub tree: &'a Listing,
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

    /// Whether a file that is not parsed is worth linting.
    pub fn minds(self, path: &str) -> bool {
        self.plugin.is_none() || self.is_user || !is_dependency(path)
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

/// The lints of the servers that are wired. `present` are those of [`project_paths`] that exist.
pub fn servers(project: &Project, present: &HashSet<String>) -> Vec<Diagnostic> {
    let lints =
        |server| missing_path::check(server, present).into_iter().chain(literal_placeholder::check(server));
    project.servers().flat_map(lints).collect()
}
