//! From the IR to the files of an artifact. Only this crate knows the artifact's format, and it
//! does no I/O: the compiler writes what [`plan`] returns.

pub mod adk;
pub mod agreement;
pub mod cost;
pub mod diagram;
pub mod diff;
pub mod files;
pub mod langgraph;
mod loader;
pub mod manifest;
pub mod naming;
mod policy;
pub mod report;
mod shown;
pub mod tools;
pub mod wiring;

use agentbake_ir::{Backend, File, Plugin, Project, Server, WithPlugin, digest};
use serde::Serialize;

use crate::files::Files;
use crate::manifest::Manifest;

pub use loader::{is_loader, requirements};

/// The version of the artifact's JSON files.
pub const FORMAT: u32 = 1;
/// The version of agentbake.
pub const GENERATOR: &str = env!("CARGO_PKG_VERSION");
/// While this file is in an artifact, the loader refuses it.
pub const BUILDING: &str = ".building";

/// What an artifact says of itself.
pub struct Baked {
    pub manifest: Manifest,
    pub tools: tools::Tools,
    pub files: Files,
}

impl Baked {
    /// What the artifact of `project` would say, but for its files.
    pub fn without_files(project: &Project) -> Self {
        let files = Files { format: FORMAT, files: Vec::new() };
        Self { manifest: Manifest::new(project, ""), tools: tools::Tools::new(project), files }
    }
}

/// Every file of the artifact, sorted by path. `project_path` leads from the artifact back to
/// the project.
pub fn plan(project: &Project, project_path: &str) -> Vec<File> {
    // Plugins come first and in order, so that the sorts below have next to nothing to do.
    let mut files = Vec::with_capacity(project.files().count() + 64);
    let (packaged, own) = (project.files().filter(|file| file.plugin.is_some()), project.own.files.iter());
    files.extend(packaged.map(|WithPlugin { plugin, item }| item.at(baked_path(plugin, &item.path))));
    files.extend(own.cloned());
    files.extend(loader::files(&project.backends));

    let mut manifest = Manifest::new(project, project_path);
    // One checkout has such files and the next does not, and both must build the same bytes.
    manifest.skipped.retain(|skipped| skipped.code != agentbake_ir::Code::NotBaked.name());
    for backend in &project.backends {
        files.push(match backend {
            Backend::Adk => json(adk::PATH, &adk::Adk::new(&manifest.servers)),
            Backend::Langgraph => json(langgraph::PATH, &langgraph::LangGraph::new(&manifest.servers)),
        });
    }
    files.push(json(tools::PATH, &tools::Tools::new(project)));

    // The digest covers the manifest too, as it reads before the digest is filled in.
    // It is the one large file, and is given room so that it need not grow by copying.
    let room = 4096 + manifest.skills.iter().map(|skill| skill.description.len() + 512).sum::<usize>();
    let draft = json_in(Vec::with_capacity(room), manifest::PATH, &manifest);
    manifest.digest = digest(files.iter().chain([&draft]));
    drop(draft);
    files.push(loader::digest_module(&manifest.digest));
    files.push(json_in(Vec::with_capacity(room), manifest::PATH, &manifest));
    drop(manifest);

    files.sort_by(|a, b| a.path.cmp(&b.path));
    let listing = files::listing(&files);
    files.insert(files.partition_point(|file| file.path < listing.path), listing);
    files
}

/// The JSON Schema of each JSON file of an artifact, by that file's name.
pub fn schemas() -> [(&'static str, schemars::Schema); 5] {
    [
        (adk::PATH, schemars::schema_for!(adk::Adk)),
        (files::PATH, schemars::schema_for!(Files)),
        (langgraph::PATH, schemars::schema_for!(langgraph::LangGraph)),
        (manifest::PATH, schemars::schema_for!(Manifest)),
        (tools::PATH, schemars::schema_for!(tools::Tools)),
    ]
}

/// Where a path of a plugin, or of the project, lies in the artifact.
fn baked_path(plugin: Option<&Plugin>, path: &str) -> String {
    match plugin {
        None => path.to_owned(),
        Some(plugin) if path.is_empty() => format!("bundle/{}", plugin.name.value),
        Some(plugin) => format!("bundle/{}/{path}", plugin.name.value),
    }
}

fn servers_by_id(project: &Project) -> Vec<WithPlugin<'_, Server>> {
    let mut servers: Vec<_> = project.servers().collect();
    servers.sort_by_cached_key(WithPlugin::id);
    servers
}

fn json(path: &str, value: &impl Serialize) -> File {
    json_in(Vec::new(), path, value)
}

fn json_in(mut bytes: Vec<u8>, path: &str, value: &impl Serialize) -> File {
    serde_json::to_writer_pretty(&mut bytes, value).expect("every key is a string");
    bytes.push(b'\n');
    File::from_bytes(path, bytes)
}
