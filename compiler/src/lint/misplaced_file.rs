//! A file or folder that was surely meant to be read, and just misses.
//!
//! A likely name is never enough: what it holds, or what the project lacks, must agree.

use std::path::Path;

use agentbake_ir::{Code, Diagnostic};

use super::Text;
use crate::config::{self, Config};
use crate::syntax::frontmatter;
use crate::{paths, source, suggest};

const ARCHIVES: [&str; 4] = [".zip", ".tar.gz", ".tgz", ".skill"];

/// A skill under another file name, such as `skills/pdf.md` or `skills/pdf/SKILL.md.txt`.
pub fn among_skills(file: &Text<'_>) -> Option<Diagnostic> {
    let (folder, name) = paths::split(file.path);
    // A real `SKILL.md` that its package does not list is under `skipped` already.
    if file.skill.is_some()
        || name == "SKILL.md"
        || !paths::is_within(folder, "skills")
        || file.path.contains("/_")
    {
        return None;
    }
    let (yaml, _) = frontmatter::split(file.text).ok()?;
    let has = |key| file.text[yaml.clone()].lines().any(|line| line.starts_with(key));
    if !has("description:")
        || !(has("name:") || folder == "skills")
        || (name == "README.md" && folder == "skills")
    {
        return None;
    }
    let home =
        if folder == "skills" { paths::join(folder, name.split('.').next()?) } else { folder.to_owned() };
    let tree = file.owner.tree;
    let message = format!("`{}` looks like a skill, but only a `SKILL.md` is one", tree.shown(file.path));
    let help = format!("move it to `{}/SKILL.md`", tree.shown(&home));
    Some(
        Diagnostic::new(Code::MisplacedFile, message)
            .label(&file.span(0..3), "a skill's frontmatter")
            .help(help),
    )
}

pub fn in_project(project: &Path, names: &[String], config: &Config) -> Vec<Diagnostic> {
    let has = |wanted: &str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
    let list = |folder: &str| source::names(&project.join(folder)).unwrap_or_default();
    let holds = |folder: &str, marks: &[&str]| {
        let is_marked = |folder: &str| marks.iter().any(|mark| project.join(folder).join(mark).exists());
        is_marked(folder) || list(folder).iter().any(|name| is_marked(&paths::join(folder, name)))
    };
    let mut found: Vec<(String, String)> = Vec::new();
    for name in names {
        let help = match name.as_str() {
            "mcp.json" | "mcp.toml" if !has("mcp") => {
                format!("move it to `mcp/{}`", name.replace("mcp", "servers"))
            }
            // Beside Claude Code's other files, this one lists the developer's servers, not the agent's.
            ".mcp.json" if !has("mcp") && !has(".claude") && !has("CLAUDE.md") => {
                "move it to `mcp/servers.json`".to_owned()
            }
            "skill" if holds(name, &["SKILL.md"]) => "move its skills to `skills/`".to_owned(),
            "plugin" | "agent-plugin" | "agent_plugins"
                if holds(name, &["plugin.json", "skills", ".claude-plugin"]) =>
            {
                "give each plugin a folder in `plugins/`".to_owned()
            }
            "mcps" if !has("mcp") => "rename it to `mcp`".to_owned(),
            _ if !has(config::FILE) && is_near_config(name) => {
                format!("settings are read from `{}`, in TOML", config::FILE)
            }
            "plugins" | "agent-plugins" | "skills" | "mcp" => {
                found.extend(
                    list(name)
                        .iter()
                        .filter_map(|entry| Some((paths::join(name, entry), stray(name, entry)?))),
                );
                continue;
            }
            _ => continue,
        };
        found.push((name.clone(), help));
    }
    found.retain(|(path, _)| !config.exclude.iter().any(|excluded| paths::is_within(path, &excluded.value)));
    let fault = |(path, help): (String, String)| {
        Diagnostic::about(Code::MisplacedFile, &path, "is not read")
            .help(format!("{help}; if it is not for this agent, list it under `exclude` in agentbake.toml"))
    };
    found.into_iter().map(fault).collect()
}

fn is_near_config(name: &str) -> bool {
    let name = name.trim_start_matches('.').to_ascii_lowercase();
    name.split_once('.').is_some_and(|(stem, extension)| {
        ["toml", "toml.txt", "tml", "yaml", "yml", "json"].contains(&extension)
            && stem.len() >= 8
            && suggest::nearest(stem, ["agentbake"]).is_some()
            && stem.contains("ba")
    })
}

/// What to do with `entry`, if it is out of place directly in `folder`.
fn stray(folder: &str, entry: &str) -> Option<String> {
    let is_archive = ARCHIVES.iter().any(|extension| entry.ends_with(extension));
    match folder {
        _ if entry.starts_with('_') => None,
        "mcp" => {
            let meant = entry
                .strip_suffix(".txt")
                .filter(|meant| [".json", ".toml", ".py"].iter().any(|end| meant.ends_with(end)))?;
            Some(format!("rename it to `{meant}`"))
        }
        "skills" => is_archive.then(|| "unpack it there".to_owned()),
        _ if entry.ends_with(".zip") => {
            Some(format!("run `agentbake plugins install {folder}/{entry}`, then delete the archive"))
        }
        _ if is_archive => Some("unpack it there".to_owned()),
        _ => ["plugin.json", "mcp.json", ".mcp.json", "SKILL.md"]
            .contains(&entry)
            .then(|| format!("give the plugin a folder of its own in `{folder}/`")),
    }
}
