//! When one skill is an exact copy of another, so that nothing is lost with it.

use std::collections::HashSet;

use agentbake_ir::{File, Project, Skill, WithPlugin};
use itertools::Itertools;

use crate::paths;
use crate::source::{self, FileSystem};

/// What follows this, in any client's spelling of it, starts at the plugin's root.
const ROOT: &str = "PLUGIN_ROOT";

/// One skill, among the files of its plugin or project.
struct Side<'a> {
    files: &'a [File],
    folder: &'a str,
}

/// The names that are shared by skills which differ.
pub fn differing<'a>(fs: &dyn FileSystem, project: &'a Project) -> HashSet<&'a str> {
    let mut named = project.skills().into_group_map_by(|skill| skill.item.name.value.as_str());
    named.retain(|_, skills| skills[1..].iter().any(|skill| !are_copies(fs, project, *skill, skills[0])));
    named.into_keys().collect()
}

/// Whether two skills have the same files, and so has whatever those refer to outside the skill.
fn are_copies<'a>(
    fs: &dyn FileSystem,
    project: &'a Project,
    a: WithPlugin<'a, Skill>,
    b: WithPlugin<'a, Skill>,
) -> bool {
    let [a, b] = [a, b].map(|skill| Side {
        files: &skill.plugin.map_or(&project.own, |plugin| &plugin.contents).files,
        folder: &skill.item.folder,
    });
    let mut due = vec![(resolve(a.folder, "./"), resolve(b.folder, "./"))];
    let (mut compared, mut read) = (HashSet::new(), HashSet::new());
    while let Some(starts) = due.pop() {
        if !compared.insert(starts.clone()) {
            continue;
        }
        let (left, right) = (a.starting_with(starts.0.as_deref()), b.starting_with(starts.1.as_deref()));
        let key = |(rest, file): &(&'a str, &'a File)| (*rest, file.hash);
        if !left.iter().map(key).eq(right.iter().map(key)) {
            return false;
        }
        for ((_, one), (_, other)) in left.into_iter().zip(right) {
            if !read.insert((&one.path, &other.path)) {
                continue;
            }
            let Ok(text) = source::text_of(fs, one) else { return false };
            let folders = [(paths::split(&one.path).0, paths::split(&other.path).0), (a.folder, b.folder)];
            for path in upward(&text) {
                due.extend(folders.map(|(one, other)| (resolve(one, path), resolve(other, path))));
            }
            due.extend(rooted(&text).map(|path| (resolve("", path), resolve("", path))));
            // A document outside the skill reaches its neighbours without `..`.
            if !paths::is_within(&one.path, a.folder) {
                let (one, other) = folders[0];
                let words = text.split(|c| !is_path(c)).filter(|word| word.trim_matches('.').contains('.'));
                due.extend(words.map(|word| (resolve(one, word), resolve(other, word))));
            }
        }
    }
    true
}

impl<'a> Side<'a> {
    /// A reference may be cut short by a space or a variable, so it stands for all that it could be.
    fn starting_with(&self, start: Option<&str>) -> Vec<(&'a str, &'a File)> {
        let Some(start) = start else { return Vec::new() };
        let rest = &self.files[self.files.partition_point(|file| file.path.as_str() < start)..];
        rest.iter().map_while(|file| Some((file.path.strip_prefix(start)?, file))).collect()
    }
}

/// How the paths start that `reference` may mean from `folder`; `None` if it leaves the plugin.
fn resolve(folder: &str, reference: &str) -> Option<String> {
    let is_folder = ["", ".", ".."].contains(&paths::split(reference).1);
    let reference = if is_folder { reference } else { reference.trim_end_matches('.') };
    let path = paths::normalize(&paths::join(folder, reference))?;
    Some(if is_folder && !path.is_empty() { path + "/" } else { path })
}

fn is_path(c: char) -> bool {
    c.is_alphanumeric() || "./\\_-".contains(c)
}

/// Each path in `text` from its first `..` on.
fn upward(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter(|line| line.contains(".."));
    let words = lines.flat_map(|line| line.split(|c| !is_path(c)));
    words.filter_map(|word| Some(&word[word.find("../").or_else(|| word.find("..\\"))?..]))
}

fn rooted(text: &str) -> impl Iterator<Item = &str> {
    text.split(ROOT).skip(1).map(|rest| {
        let path = rest.trim_start_matches(['}', '"']).strip_prefix('/').unwrap_or_default();
        path.split(|c| !is_path(c)).next().unwrap_or_default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_stands_for_every_path_that_it_could_start() {
        assert_eq!(resolve("skills/pdf", "../shared/").as_deref(), Some("skills/shared/"));
        assert_eq!(resolve("skills/pdf", "../notes.md.").as_deref(), Some("skills/notes.md"));
        assert_eq!(resolve("skills/pdf", "../..").as_deref(), Some(""));
        assert_eq!(resolve("skills/pdf", "../../../out"), None);
    }

    #[test]
    fn references_are_found_in_prose_and_in_commands() {
        let text = "Wait... see [it](../a/b.md), then run ${CLAUDE_PLUGIN_ROOT}/bin/go now.";
        assert_eq!(Vec::from_iter(upward(text)), ["../a/b.md"]);
        assert_eq!(Vec::from_iter(rooted(text)), ["bin/go"]);
    }
}
