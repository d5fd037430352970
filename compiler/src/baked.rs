//! Reading an artifact back, for the commands that review or run one.

use std::path::Path;

use agentbake_backends::{BUILDING, Baked, FORMAT, files, manifest, tools};
use serde::de::DeserializeOwned;
use serde_json::Value;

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
