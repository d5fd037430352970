//! An ignore file that would keep part of the artifact out of a deployment.

use std::collections::BTreeMap;
use std::sync::Arc;

use agentbake_backends::frameworks::Framework;
use agentbake_ir::text::counted;
use agentbake_ir::{Code, Diagnostic, Project, Source};

use crate::paths;

pub const FILES: [&str; 3] = [".gitignore", ".gcloudignore", ".ae_ignore"];

/// `sources` are those of [`FILES`] that the project has, and `out` the artifact's path in it.
pub fn check(sources: &[Arc<Source>], out: &str, project: &Project) -> Vec<Diagnostic> {
    let files: Vec<_> =
        agentbake_backends::artifact::paths(project).iter().map(|path| paths::join(out, path)).collect();
    let for_adk = project.backends.iter().any(|backend| Framework::of(*backend).ignores_by_name);
    sources.iter().filter_map(|source| in_file(source, out, &files, for_adk)).collect()
}

/// `adk deploy` matches each pattern against single names, at any depth, and knows no `!`.
fn as_adk_reads(line: &str) -> Option<&str> {
    let line = line.strip_suffix('/').unwrap_or(line);
    Some(line.strip_prefix('/').unwrap_or(line)).filter(|line| !line.contains('/') && !line.starts_with('!'))
}

fn in_file(source: &Arc<Source>, out: &str, files: &[String], for_adk: bool) -> Option<Diagnostic> {
    let lines = || source.text.lines().map(str::trim);
    let mut matchers = Vec::new();
    if source.path != ".ae_ignore" {
        matchers.push(paths::matcher(lines())?);
    }
    if for_adk {
        matchers.push(paths::matcher(lines().filter_map(as_adk_reads))?);
    }
    // By pattern: the first file that it drops, how many, and whether only `adk deploy` reads it so.
    let mut dropped: BTreeMap<&str, (&str, usize, bool)> = BTreeMap::new();
    let mut folders = BTreeMap::new();
    for file in files {
        let culprit = |path: &str, is_folder| {
            matchers.iter().enumerate().find_map(|(index, matcher)| match matcher.matched(path, is_folder) {
                ignore::Match::Ignore(glob) => Some((glob.original(), index > 0)),
                _ => None,
            })
        };
        let mut above = paths::ancestors(file).filter(|folder| !folder.is_empty());
        let by_folder =
            above.find_map(|folder| *folders.entry(folder).or_insert_with(|| culprit(folder, true)));
        if let Some((pattern, only_adk)) = by_folder.or_else(|| culprit(file, false)) {
            dropped.entry(pattern).or_insert((file, 0, only_adk)).1 += 1;
        }
    }
    let total: usize = dropped.values().map(|(_, count, _)| count).sum();
    let (what, help) = match total {
        0 => return None,
        _ if total == files.len() => (
            format!("all of `{out}`"),
            "deploy tools obey this file: to keep the artifact out of git alone, ignore it in `.git/info/exclude` or from a folder above".to_owned(),
        ),
        _ => (
            format!("{} of `{out}`", counted(total, "file")),
            "remove or narrow the pattern; if the agent does not need the files, list their sources under `exclude` in agentbake.toml".to_owned(),
        ),
    };
    let message = format!("`{}` would drop {what} from a deployment", source.path);
    let mut fault = Diagnostic::new(Code::IgnoredArtifact, message);
    for line in source.lines() {
        let pattern = line.text().trim();
        if let Some((file, _, only_adk)) =
            dropped.remove(pattern).or_else(|| dropped.remove(as_adk_reads(pattern)?))
        {
            let reader = if only_adk { "`adk deploy` applies this at any depth, so it" } else { "this" };
            fault = fault.label(&line, format!("{reader} drops `{file}`"));
        }
    }
    Some(fault.help(help))
}
