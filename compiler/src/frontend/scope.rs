//! One plugin, or the project's own files, while it is read.

use std::collections::BTreeSet;

use agentbake_ir::Diagnostic;
use rayon::prelude::*;

use super::skill::{self, Rules};
use super::{DeclaredServer, Package};
use crate::findings::Findings;
use crate::lint::{self, Owner};
use crate::source::{Entry, Tree, bytes};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub tree: &'a Tree<'a>,
    pub plugin: Option<&'a str>,
    /// Someone else's files: a fault skips its skill or server, and does not fail the build.
    pub is_package: bool,
}

/// Where a format found its skills and servers.
#[derive(Default)]
pub struct Layout {
    /// The folders that hold a `SKILL.md`.
    pub skills: Vec<String>,
    pub rules: Rules,
    pub servers: Vec<DeclaredServer>,
    pub declarations: BTreeSet<String>,
    /// A file of servers could not be read, so their names are unknown.
    pub partial: bool,
}

impl Scope<'_> {
    pub fn owner(&self) -> Owner<'_> {
        let is_user = !self.is_package || self.tree.folder.is_empty();
        Owner { tree: self.tree, plugin: self.plugin, is_user }
    }

    /// Lints a file of any kind that has just been read. It has no `held` bytes if it is large.
    pub fn lint(&self, entry: &Entry, skill: Option<&str>, held: Option<&[u8]>) -> Vec<Diagnostic> {
        let (owner, path) = (self.owner(), &entry.path);
        match held.filter(|_| owner.minds(path)).map(bytes::as_text) {
            Some(Some(text)) => owner.text(path, skill, text.trim_start_matches('\u{FEFF}')),
            None if owner.is_user => {
                let pieces = self.tree.pieces(entry).map_while(|it| Some(bytes::as_text(&it)?.into_owned()));
                Vec::from_iter(lint::secret_in_large_file(owner, path, pieces))
            }
            _ => Vec::new(),
        }
    }

    /// Reports the faults that keep `what` ("skill `pdf`") at `path` out of the artifact.
    pub fn reject(&self, findings: &mut Findings, path: &str, what: &str, faults: Vec<Diagnostic>) {
        if self.is_package {
            findings.skip_for(path, what, faults);
        } else {
            findings.diagnostics.extend(faults);
        }
    }

    /// Reads the skills of `layout`.
    pub(super) fn declare(&self, layout: Layout) -> Package {
        let Layout { skills, rules, servers, declarations, partial } = layout;
        let skills = Some(skills.into_par_iter().map(|folder| skill::read(self, folder, rules)).collect());
        let name = self.plugin.map(str::to_owned);
        Package { name, skills, servers, has_all_servers: !partial, declarations }
    }
}
