//! The files that a `.gitignore` singles out inside a skill or plugin. They may be private, so they
//! leave the tree before anything reads it, unless `bake-ignored` names them.
//!
//! Only the project's own `.gitignore` files count. What git tracks, and what the user's settings or
//! a folder above ignore, differs from one checkout to the next.

use std::collections::{BTreeMap, HashMap, HashSet};

use agentbake_ir::{Diagnostic, Span};
use rayon::prelude::*;

use super::{agent_plugins, skill, vendor};
use crate::source::gitignore::{IgnoreFile, Run, Verdict};
use crate::source::{Cause, LeftOut, Tree};
use crate::{layout, paths};

/// Moves the ignored files of `tree` to its `left_out`. `outer` are the files in the project's
/// folders above it, nearest first, and `named` the project paths in `bake-ignored`.
pub fn sift(tree: &mut Tree<'_>, outer: &[&IgnoreFile], named: &[&str]) -> Result<(), Diagnostic> {
    let inner = tree.ignore_files()?;
    let inner = inner.iter().map(|file| (file.folder(), file)).collect();
    let rules = Rules { tree, outer, inner };
    if !rules.match_anything() {
        return Ok(());
    }
    let judge = Judge::new(&rules, named);
    let ignored: HashMap<String, Culprit<'_>> = judge.ignored();

    let mut spans: HashMap<*const u8, Span> = HashMap::new();
    let mut left_out = Vec::new();
    for entry in &tree.entries {
        let Some(Culprit { top, verdict }) = ignored.get(&entry.path) else { continue };
        let line = spans.entry(verdict.pattern.as_ptr()).or_insert_with(|| verdict.span()).clone();
        left_out.push(LeftOut { path: entry.path.clone(), cause: Cause::Ignored { top: top.clone(), line } });
    }
    let gone: HashSet<String> = ignored.into_keys().collect();
    tree.left_out.retain(|it| !paths::ancestors(&it.path).any(|above| gone.contains(above)) || it.is_store());
    tree.left_out.extend(left_out);
    tree.entries.retain(|entry| !gone.contains(&entry.path));
    tree.refused.retain(|(path, _)| !gone.contains(path));
    let mut folders = std::mem::take(&mut tree.folders);
    folders.retain(|folder| !gone.contains(folder) || !tree.below(folder).is_empty());
    tree.folders = folders;
    Ok(())
}

struct Rules<'a> {
    tree: &'a Tree<'a>,
    outer: &'a [&'a IgnoreFile],
    /// By their folders in the project.
    inner: HashMap<&'a str, &'a IgnoreFile>,
}

impl<'a> Rules<'a> {
    /// The first line that `counts` among those that match `path` itself, if it ignores.
    fn verdict(&self, path: &str, is_folder: bool, counts: impl Fn(&Run) -> bool) -> Option<Verdict<'a>> {
        self.verdicts(&self.tree.shown(path), is_folder).find(|it| counts(it.run)).filter(|it| it.ignores)
    }

    fn verdicts(&self, shown: &str, is_folder: bool) -> impl Iterator<Item = Verdict<'a>> {
        let above = paths::ancestors(shown).take_while(|_| !self.inner.is_empty());
        let files = above.filter_map(|folder| self.inner.get(folder)).chain(self.outer);
        files.flat_map(move |file| file.verdicts(shown, is_folder))
    }

    fn match_anything(&self) -> bool {
        let matches =
            |path: &str, is_folder| !path.is_empty() && self.verdict(path, is_folder, |_| true).is_some();
        !(self.outer.is_empty() && self.inner.is_empty())
            && (self.tree.folders.par_iter().any(|folder| matches(folder, true))
                || self.tree.entries.par_iter().any(|entry| matches(&entry.path, false))
                || self.tree.refused.iter().any(|(path, _)| matches(path, false)))
    }
}

/// Why a path is ignored.
#[derive(Clone)]
struct Culprit<'a> {
    /// The path to name, which may be a folder above it or the target of a link.
    top: String,
    verdict: Verdict<'a>,
}

struct Judge<'a> {
    rules: &'a Rules<'a>,
    named: HashSet<&'a str>,
    /// The manifests and `SKILL.md` files, and the folders on the way to them. To ignore one of
    /// these is to ignore a whole plugin or skill.
    frame: HashSet<String>,
    /// Each skill's folder, and whether git ignores its `SKILL.md`.
    skills: BTreeMap<String, bool>,
    /// The lines such as `plugins/**` that take a whole plugin or skill with them.
    blankets: HashSet<*const Run>,
    has_manifest: bool,
}

impl<'a> Judge<'a> {
    fn new(rules: &'a Rules<'a>, named: &[&'a str]) -> Self {
        let tree = rules.tree;
        let manifests = vendor::FORMATS
            .iter()
            .flat_map(|(_, folder)| [(*folder).to_owned(), paths::join(folder, agent_plugins::MANIFEST)]);
        let manifests: Vec<String> = manifests
            .chain([agent_plugins::MANIFEST.to_owned()])
            .filter(|path| tree.get(path).is_some() || tree.has_folder(path))
            .collect();
        let mut judge = Self {
            rules,
            named: named.iter().copied().collect(),
            frame: HashSet::new(),
            skills: BTreeMap::new(),
            blankets: HashSet::new(),
            has_manifest: !manifests.is_empty(),
        };
        manifests.iter().for_each(|path| _ = judge.add_to_frame(path));
        for folder in skill::in_usual_places(tree) {
            let is_ignored = judge.add_to_frame(&paths::join(&folder, skill::FILE));
            judge.skills.insert(folder, is_ignored);
        }
        judge
    }

    /// Says whether git ignores `path`.
    fn add_to_frame(&mut self, path: &str) -> bool {
        let (rules, mut is_ignored) = (self.rules, false);
        for step in paths::upward(path) {
            self.frame.insert(step.to_owned());
            if !step.is_empty() {
                let shown = rules.tree.shown(step);
                let is_folder = step != path || rules.tree.has_folder(step);
                for verdict in rules.verdicts(&shown, is_folder).take_while(|it| it.ignores) {
                    is_ignored = true;
                    self.blankets.extend(verdict.run.is_sweep.then_some(std::ptr::from_ref(verdict.run)));
                }
            }
        }
        is_ignored
    }

    /// Every file, folder and refused path that is ignored and not named.
    fn ignored(&self) -> HashMap<String, Culprit<'a>> {
        let tree = self.rules.tree;
        let files = tree.entries.iter().map(|entry| &entry.path).chain(tree.refused.iter().map(|it| &it.0));
        // A folder sorts before what it holds.
        let all =
            || tree.folders.iter().map(|path| (path, true)).chain(files.clone().map(|path| (path, false)));
        let mut ignored: HashMap<String, Culprit<'a>> = HashMap::new();
        for (path, is_folder) in all() {
            let culprit =
                ignored.get(paths::split(path).0).cloned().or_else(|| self.culprit(path, is_folder));
            ignored.extend(culprit.map(|culprit| (path.clone(), culprit)));
        }
        ignored.retain(|path, culprit| !self.is_named(path) && !self.is_compiled(path, culprit));
        // Under another name, a file would be baked after all.
        let through_links: Vec<_> = all()
            .filter(|(path, _)| !tree.links.is_empty() && !self.frame.contains(*path) && !self.is_named(path))
            .filter_map(|(path, _)| Some((path.clone(), ignored.get(&tree.target(path)?)?.clone())))
            .collect();
        ignored.extend(through_links);
        ignored
    }

    fn culprit(&self, path: &str, is_folder: bool) -> Option<Culprit<'a>> {
        let (folder, name) = paths::split(path);
        if self.frame.contains(path)
            || (name.eq_ignore_ascii_case(skill::FILE) && self.skills.contains_key(folder))
        {
            return None;
        }
        // In a skill that git keeps, a line that takes its neighbours whole still singles files out.
        let is_in_kept_skill = || paths::ancestors(path).find_map(|it| self.skills.get(it)) == Some(&false);
        let counts = |run: &Run| !self.blankets.contains(&std::ptr::from_ref(run)) || is_in_kept_skill();
        let verdict = self.rules.verdict(path, is_folder, counts)?;
        // `dist/*` is settled by naming `dist`.
        let top = if verdict.run.is_sweep && !self.frame.contains(folder) { folder } else { path };
        Some(Culprit { top: top.to_owned(), verdict })
    }

    fn is_named(&self, path: &str) -> bool {
        !self.named.is_empty() && paths::is_among(&self.rules.tree.shown(path), &self.named)
    }

    /// A plugin's servers are compiled and their file is never baked, so a project that ignores
    /// its own `.mcp.json`, or `*.json`, does not lose them.
    fn is_compiled(&self, path: &str, culprit: &Culprit<'_>) -> bool {
        let declares = match paths::split(path) {
            ("", name) => layout::SERVER_FILES.contains(&name),
            ("mcp", name) if !self.has_manifest && !name.starts_with(['_', '.']) => {
                layout::SERVER_ENDS.iter().any(|end| name.ends_with(end))
            }
            _ => false,
        };
        declares && !self.rules.inner.contains_key(culprit.verdict.file.folder())
    }
}
