//! The files of an artifact. The compiler writes what [`plan`] returns.

pub mod connection;
pub mod files;
mod loader;
pub mod manifest;
pub mod naming;
pub(crate) mod policy;
mod read;
pub mod tools;

use agentbake_ir::{Backend, File, Plugin, Project, WithPlugin, digest};
use serde::Serialize;

use self::files::Files;
pub use self::loader::{BOOTSTRAP, is_loader, requirements, requirements_path};
use self::manifest::Manifest;
pub use self::read::Folder;
use crate::frameworks::Framework;

/// The version of the artifact's JSON files.
pub const FORMAT: u32 = 1;
/// While this file is in an artifact, the loader refuses it.
pub const BUILDING: &str = ".building";
/// Every artifact has this file, and no other folder does.
pub(crate) const SIGNATURE: &str = "_digest.py";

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
    for framework in project.backends.iter().copied().map(Framework::of) {
        files.push(File::from_bytes(framework.path, (framework.wiring)(&manifest.servers)));
    }
    files.push(File::from_bytes(tools::PATH, json(0, &tools::Tools::new(project))));

    // The digest covers the manifest too, as it reads before the digest is filled in.
    // It is the one large file, and is given room so that it need not grow by copying.
    let room = 4096 + manifest.skills.iter().map(|skill| skill.description.len() + 512).sum::<usize>();
    let draft = File::from_bytes(manifest::PATH, json(room, &manifest));
    manifest.header.digest = digest(files.iter().chain([&draft]));
    drop(draft);
    files.push(loader::digest_module(&manifest.header.digest));
    files.push(File::from_bytes(manifest::PATH, json(room, &manifest)));
    drop(manifest);

    files.sort_by(|a, b| a.path.cmp(&b.path));
    let listing = files::listing(&files);
    files.insert(files.partition_point(|file| file.path < listing.path), listing);
    files
}

/// The paths of [`plan`], without the work of describing the project.
pub fn paths(project: &Project) -> Vec<String> {
    let generated = plan(&Project { backends: project.backends.clone(), ..Project::default() }, "");
    let baked = project.files().map(|file| baked_path(file.plugin, &file.item.path));
    let mut paths: Vec<_> = baked.chain(generated.into_iter().map(|file| file.path)).collect();
    paths.sort();
    paths
}

/// The plan for plugins that are attached to a running agent, which has the loader already.
pub fn attachment_plan(project: &Project) -> Vec<File> {
    let mut files = plan(project, ".");
    files.retain(|file| (file.path.contains('/') || file.path.ends_with(".json")) && !is_loader(&file.path));
    files
}

pub fn is_artifact(has_file: impl Fn(&str) -> bool) -> bool {
    has_file(manifest::PATH) && has_file(SIGNATURE)
}

/// The loader goes first, so that even a first build that is killed can say so, and the list of files last.
pub fn writing_order(name: &str) -> (bool, bool) {
    (!is_loader(name), name == files::PATH)
}

/// The JSON Schema of each JSON file of an artifact, by that file's name.
pub fn schemas() -> impl Iterator<Item = (&'static str, schemars::Schema)> {
    let common = [
        (files::PATH, schemars::schema_for!(Files)),
        (manifest::PATH, schemars::schema_for!(Manifest)),
        (tools::PATH, schemars::schema_for!(tools::Tools)),
    ];
    common.into_iter().chain(Backend::ALL.map(Framework::of).map(|it| (it.path, (it.schema)())))
}

/// Where a path of a plugin, or of the project, lies in the artifact.
fn baked_path(plugin: Option<&Plugin>, path: &str) -> String {
    match plugin {
        None => path.to_owned(),
        Some(plugin) if path.is_empty() => format!("bundle/{}", plugin.name.value),
        Some(plugin) => format!("bundle/{}/{path}", plugin.name.value),
    }
}

pub(crate) fn json(capacity: usize, value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(capacity);
    serde_json::to_writer_pretty(&mut bytes, value).expect("every key is a string");
    bytes.push(b'\n');
    bytes
}
