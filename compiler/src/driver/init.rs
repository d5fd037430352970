//! `init`: the files of a new project. Their texts are in `compiler/starter/`.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::Path;

use agentbake_backends::frameworks::Framework;
use agentbake_ir::Backend;

use crate::driver::artifact;
use crate::frontend::Subject;
use crate::source::{Disk, Folder};
use crate::{During, Error, Result, SOURCE_FOLDERS, config, paths};

pub const AGENT: &str = "agent.py";

/// So that a new project has one of each to copy.
const SAMPLES: [(&str, &str); 3] = [
    ("skills/meeting-time/SKILL.md", include_str!("../../starter/SKILL.md.in")),
    ("mcp/clock.py", include_str!("../../starter/connection.py.in")),
    ("servers/clock.py", include_str!("../../starter/server.py.in")),
];

#[derive(Default)]
pub struct Started {
    pub created: Vec<&'static str>,
    /// These were there already.
    pub kept: Vec<&'static str>,
}

/// Writes whatever a project for `backend` lacks in `folder`, and changes no file.
pub fn init(folder: &Path, backend: Backend) -> Result<Started> {
    fs::create_dir_all(folder).during("create", folder)?;
    let project = Folder::open(&Disk, folder)?;
    if Subject::of(&project) != Subject::Project {
        return Err(Error::Usage(format!(
            "`{}` is a plugin or a skill; start the project in a folder of its own",
            folder.display()
        )));
    }
    let has = |wanted: &str| project.names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
    let settings = include_str!("../../starter/agentbake.toml.in")
        .replace("@NAME@", &unique_name(&artifact::resolve(folder)?))
        .replace("@BACKEND@", backend.name());
    let mut files = vec![(config::FILE, settings)];

    // A project with sources of its own must not gain a skill or a server.
    if !SOURCE_FOLDERS.into_iter().any(has) {
        files.extend(SAMPLES.map(|(path, text)| (path, text.to_owned())));
    }
    let framework = Framework::of(backend);
    let has_agent = [AGENT, "root_agent.yaml", "langgraph.json"].into_iter().find(|name| has(name));
    files.push((has_agent.unwrap_or(AGENT), framework.starter_agent.to_owned()));
    if has_agent.is_none() {
        files.extend(framework.starter_files.iter().map(|(path, text)| (*path, text.to_string())));
    }
    if !has("pyproject.toml") {
        let mut lines = agentbake_backends::artifact::requirements(backend);
        lines.extend(framework.starter_requirements.iter().map(|line| line.to_string()));
        files.push(("requirements.txt", lines.join("\n") + "\n"));
    }
    files.push((".gitignore", ".env\n.venv/\n__pycache__/\n.adk/\n.langgraph_api/\n".to_owned()));

    files.extend(attributes(folder));

    let mut started = Started::default();
    for (path, text) in files {
        let location = folder.join(path);
        if has(path) || location.symlink_metadata().is_ok() {
            started.kept.push(path);
            continue;
        }
        fs::create_dir_all(location.parent().unwrap_or(folder))
            .and_then(|()| File::create_new(&location)?.write_all(text.as_bytes()))
            .during("create", &location)?;
        started.created.push(path);
    }
    Ok(started)
}

/// Keeps `core.autocrlf` from changing what is baked. Where the project has attributes of its own,
/// each folder gets a file, so that the project's stays as it is.
fn attributes(folder: &Path) -> Vec<(&'static str, String)> {
    const NESTED: [&str; 3] =
        ["skills/.gitattributes", "plugins/.gitattributes", "agent-plugins/.gitattributes"];
    let (heading, rule) = (include_str!("../../starter/gitattributes.in"), "** -text eol=lf");
    let lines = NESTED.map(|path| format!("/{}/{rule}", paths::split(path).0));
    let root = folder.join(".gitattributes");
    let has_lines = |text: String| lines.iter().all(|line| text.contains(line));
    if root.symlink_metadata().is_err() || (root.is_file() && fs::read_to_string(&root).is_ok_and(has_lines))
    {
        return vec![(".gitattributes", format!("{heading}{}\n", lines.join("\n")))];
    }
    // A linked folder is somebody else's, and no command creates `agent-plugins/`.
    let is_wanted = |path: &&str| match folder.join(paths::split(path).0).symlink_metadata() {
        Ok(found) => found.is_dir(),
        Err(_) => !path.starts_with("agent-"),
    };
    NESTED.into_iter().filter(is_wanted).map(|path| (path, format!("{heading}{rule}\n"))).collect()
}

/// The name keeps one installation's data apart from another's, so the folder's alone is not enough.
fn unique_name(folder: &Path) -> String {
    let name = super::slug(&folder.file_name().unwrap_or_default().to_string_lossy());
    let mut stem = if name.is_empty() { "agent".to_owned() } else { name };
    stem.truncate(40);
    format!("{stem}-{:08x}", RandomState::new().hash_one(folder) as u32)
}
