//! Reading an artifact back, for the commands that review or run one.

use std::collections::HashMap;
use std::path::Path;

use agentbake_backends::{BUILDING, Baked, FORMAT, agreement, files, manifest, tools};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::driver::artifact::Existing;
use crate::{During, Error, Result, source};

pub fn is_artifact(folder: &Path) -> bool {
    [manifest::PATH, "_digest.py"].iter().all(|name| folder.join(name).is_file())
}

pub fn read(folder: &Path) -> Result<Baked> {
    let refuse = |why: &str| Err(Error::Usage(format!("`{}` {why}", folder.display())));
    source::names(folder).during("read", folder)?;
    if folder.join(BUILDING).exists() {
        return refuse("is being built, or was left by a build that did not finish; run `agentbake build`");
    }
    if !folder.join(manifest::PATH).exists() {
        return refuse("is not an artifact; name a folder that `agentbake build` wrote, such as `baked`");
    }
    Ok(Baked {
        manifest: document(folder, manifest::PATH)?,
        tools: document(folder, tools::PATH)?,
        files: document(folder, files::PATH)?,
    })
}

/// [`read`], with the files as they are on the disk. An edit that a comparison would not show is refused.
pub fn read_checked(folder: &Path) -> Result<Baked> {
    let mut baked = read(folder)?;
    let refuse = |path: &str, why: &str| {
        let path = folder.join(path);
        Err(Error::Usage(format!("`{}` {why}; run `agentbake build`", path.display())))
    };
    let written: Value = document(folder, manifest::PATH)?;
    for path in agreement::WIRING.into_iter().filter(|path| folder.join(path).is_file()) {
        if !agreement::agrees(&baked.manifest, &written, path, &document(folder, path)?) {
            return refuse(path, "and manifest.json disagree, so one of them was edited");
        }
    }
    let mut found = Existing::read(folder)?.inventory(&baked.files.files)?;
    // A file in a folder is compared by its hash, and these two by what they say.
    let is_compared = |path: &str| {
        (path.contains('/') && !agentbake_backends::is_loader(path))
            || [manifest::PATH, tools::PATH].contains(&path)
    };
    let hashes: HashMap<&str, &str> = found.iter().map(|file| (&*file.path, &*file.blake3)).collect();
    let is_edited = |file: &&files::Entry| hashes.get(&*file.path) != Some(&&*file.blake3);
    if let Some(file) = baked.files.files.iter().filter(|file| !is_compared(&file.path)).find(is_edited) {
        return refuse(&file.path, "is not as the build wrote it");
    }
    found.retain(|file| file.path != files::PATH);
    baked.files.files = found;
    Ok(baked)
}

fn document<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let path = folder.join(name);
    let refuse = |why: String| Error::Usage(format!("`{}` {why}", path.display()));
    // The parser's own words would quote the file.
    let damaged = |_| refuse("is damaged; run `agentbake build`".to_owned());
    let value: Value =
        serde_json::from_slice(&std::fs::read(&path).during("read", &path)?).map_err(damaged)?;
    match value["format"].as_u64() {
        Some(format) if format > u64::from(FORMAT) => Err(refuse(format!(
            "has format {format}, and this agentbake reads up to {FORMAT}; upgrade agentbake"
        ))),
        _ => serde_json::from_value(value).map_err(damaged),
    }
}
