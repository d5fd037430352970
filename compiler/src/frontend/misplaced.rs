//! What lies in the project's folder, and just misses being read.
//!
//! A likely name is never enough: what it holds, or what the project lacks, must agree.

use agentbake_ir::{Code, Diagnostic};

use crate::source::{Folder, Reader};
use crate::{layout, paths, suggest};

const ARCHIVES: [&str; 4] = [".zip", ".tar.gz", ".tgz", ".skill"];

pub fn in_project(project: &Folder<'_>, reader: &Reader<'_>) -> Vec<Diagnostic> {
    let has = |name: &str| project.has(name);
    let holds = |folder: &str, marks: &[&str]| {
        let is_marked = |folder: &str| marks.iter().any(|mark| project.exists(&paths::join(folder, mark)));
        is_marked(folder) || project.list(folder).iter().any(|name| is_marked(&paths::join(folder, name)))
    };
    let mut found: Vec<(String, String)> = Vec::new();
    for name in &project.names {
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
            _ if !has(layout::CONFIG) && is_near_config(name) => {
                format!("settings are read from `{}`, in TOML", layout::CONFIG)
            }
            "plugins" | "agent-plugins" | "skills" | "mcp" => {
                let strays = |entry: String| Some((paths::join(name, &entry), stray(name, &entry)?));
                found.extend(project.list(name).into_iter().filter_map(strays));
                continue;
            }
            _ => continue,
        };
        found.push((name.clone(), help));
    }
    found.retain(|(path, _)| !reader.excludes("", path));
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
            let meant = entry.strip_suffix(".txt")?;
            layout::SERVER_ENDS
                .iter()
                .any(|end| meant.ends_with(end))
                .then(|| format!("rename it to `{meant}`"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_in_the_name_of_the_settings_is_told_from_another_tools_file() {
        for name in ["agentbake.yaml", ".agentbake.toml", "agent-bake.toml", "agentbake.toml.txt"] {
            assert!(is_near_config(name), "{name}");
        }
        for name in ["agent.toml", "agentcore.yaml", "agentbake.lock"] {
            assert!(!is_near_config(name), "{name}");
        }
    }
}
