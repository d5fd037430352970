//! What a walk has found. It is plain data, and so is the only part of `source` that a lint sees.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use agentbake_ir::{Code, Diagnostic, File, Span};

use crate::paths;

#[derive(Default)]
pub struct Listing {
    /// The root, as a path in the project.
    pub folder: String,
    /// Sorted by path, as are `folders`.
    pub entries: Vec<Entry>,
    pub folders: Vec<String>,
    /// What the walk would not follow or could not read, by path.
    pub refused: Vec<(String, Diagnostic)>,
    /// Where its files really are, once links are resolved.
    pub homes: Vec<PathBuf>,
    /// What is no part of it by a rule, and is not plainly a cache.
    pub left_out: Vec<LeftOut>,
    /// Its `.gitignore` files.
    pub ignore_paths: Vec<String>,
    /// The path that each link leads to.
    pub links: HashMap<String, String>,
}

pub struct LeftOut {
    pub path: String,
    pub cause: Cause,
}

pub enum Cause {
    /// With the reason to show.
    Litter(&'static str),
    /// It is a credential store, or a link to one.
    Store,
    /// `line` of a `.gitignore` singles out `top`, which is or holds it.
    Ignored { top: String, line: Span },
}

impl LeftOut {
    pub fn is_store(&self) -> bool {
        matches!(self.cause, Cause::Store)
    }

    pub fn is_private(&self) -> bool {
        !matches!(self.cause, Cause::Litter(_))
    }
}

/// A regular file, or a link to one.
pub struct Entry {
    pub path: String,
    pub size: u64,
    pub executable: bool,
    pub(super) file: OnceLock<File>,
}

impl Entry {
    /// `None` until it has been read.
    pub fn file(&self) -> Option<&File> {
        self.file.get()
    }
}

impl Listing {
    /// The path of one of its files as the user knows it.
    pub fn shown(&self, path: &str) -> String {
        paths::join(&self.folder, path)
    }

    /// The name of one of its folders. That of the root is its name on the disk, which `.` does not tell.
    pub fn name_of(&self, folder: &str) -> String {
        let shown = self.shown(folder);
        let name = if shown.is_empty() { self.homes[0].as_path() } else { Path::new(&shown) };
        name.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        let index = self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()?;
        Some(&self.entries[index])
    }

    pub fn has_folder(&self, path: &str) -> bool {
        path.is_empty() || self.folders.binary_search_by(|folder| folder.as_str().cmp(path)).is_ok()
    }

    /// The files at any depth below `folder`.
    pub fn below(&self, folder: &str) -> &[Entry] {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rest = &self.entries[self.entries.partition_point(|entry| entry.path < prefix)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(&prefix))]
    }

    /// Where `path` really is, if a link leads there.
    pub fn target(&self, path: &str) -> Option<String> {
        let (link, target) = paths::upward(path).find_map(|step| self.links.get_key_value(step))?;
        Some(paths::join(target, path[link.len()..].trim_start_matches('/')))
    }

    /// Whether `path` is a file, or a folder with a file in it.
    pub fn holds(&self, path: &str) -> bool {
        self.get(path).is_some() || !self.below(path).is_empty()
    }

    /// Why `path`, or a folder above it, was left out.
    pub fn refusal(&self, path: &str) -> Option<&Diagnostic> {
        self.refused.iter().find(|(refused, _)| paths::is_within(path, refused)).map(|(_, why)| why)
    }

    /// Why there is no file at `path`, if its author meant there to be one.
    pub fn obstacle(&self, path: &str) -> Option<Diagnostic> {
        self.refusal(path).cloned().or_else(|| self.miscased(path))
    }

    /// The fault to report if `path` is absent but is there in another letter case.
    pub fn miscased(&self, path: &str) -> Option<Diagnostic> {
        if self.get(path).is_some() || self.has_folder(path) {
            return None;
        }
        let mut all = self.entries.iter().map(|entry| &entry.path).chain(&self.folders);
        all.find(|other| other.eq_ignore_ascii_case(path)).map(|found| letter_case(&self.shown(found), path))
    }

    /// A fault for each pair of names that macOS and Windows would take for one.
    pub fn case_collisions(&self) -> Vec<Diagnostic> {
        let mut seen = HashMap::with_capacity(self.entries.len() + self.folders.len());
        let all = self.folders.iter().chain(self.entries.iter().map(|entry| &entry.path));
        let collisions = all.filter_map(|path| {
            let (folder, name) = paths::split(path);
            let (first, second) =
                (self.shown(seen.insert((folder, name.to_lowercase()), path)?), self.shown(path));
            let fault = Diagnostic::about(
                Code::UnportablePath,
                &first,
                format_args!("and `{second}` differ only in letter case"),
            );
            Some(
                fault
                    .label(&Span::of_path(second), "")
                    .help("rename one: on macOS and Windows they are the same path"),
            )
        });
        collisions.collect()
    }
}

pub fn letter_case(found: &str, wanted: &str) -> Diagnostic {
    let wanted = paths::split(wanted).1;
    let fault = Diagnostic::about(
        Code::LetterCase,
        found,
        format_args!("has the wrong letter case: it must be `{wanted}`"),
    )
    .help(format!("rename it to `{wanted}`"));
    // A folder is not renamed by `--fix`: it may be a Python package that the agent imports.
    if Path::new(wanted).extension().is_some() { fault.fix(&Span::of_path(found), wanted) } else { fault }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(files: &[&str], folders: &[&str]) -> Listing {
        let entry = |path: &&str| Entry {
            path: (*path).to_owned(),
            size: 0,
            executable: false,
            file: OnceLock::new(),
        };
        let folders = folders.iter().map(|path| (*path).to_owned()).collect();
        Listing { entries: files.iter().map(entry).collect(), folders, ..Listing::default() }
    }

    #[test]
    fn a_folder_holds_nothing_of_a_neighbour_whose_name_starts_alike() {
        let listing =
            listing(&["a-b/x", "a.md", "a/x", "a/y/z", "ab/x"], &["a", "a-b", "a/y", "ab", "empty"]);
        assert_eq!(Vec::from_iter(listing.below("a").iter().map(|entry| &entry.path)), ["a/x", "a/y/z"]);
        assert!(listing.holds("a.md") && listing.holds("a/y") && !listing.holds("empty"));
    }

    #[test]
    fn letter_case_is_a_fault_when_the_right_name_is_absent_or_two_names_collide() {
        let listing = listing(&["Notes.md", "notes.md", "skill.md"], &[]);
        assert_eq!(listing.miscased("SKILL.md").unwrap().fix[0].text, "SKILL.md");
        assert!(listing.miscased("notes.md").is_none());
        assert_eq!(listing.case_collisions().len(), 1);
    }
}
