//! Reading an artifact back, for the commands that review or run one.

use std::collections::HashMap;

use agentbake_ir::Backend;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::files::{self, Entry};
use super::{BUILDING, Baked, FORMAT, is_loader, manifest, tools};
use crate::frameworks::Framework;

/// An artifact's folder, which the compiler reads for this crate.
pub trait Folder {
    type Error;
    fn has(&self, path: &str) -> bool;
    fn read(&self, path: &str) -> Result<Vec<u8>, Self::Error>;
    /// `why` completes a sentence about `path`, or about the folder.
    fn refusal(&self, path: Option<&str>, why: &str) -> Self::Error;
}

impl Baked {
    pub fn read<F: Folder>(folder: &F) -> Result<Self, F::Error> {
        if folder.has(BUILDING) {
            let why = "is being built, or was left by a build that did not finish; run `agentbake build`";
            return Err(folder.refusal(None, why));
        }
        if !folder.has(manifest::PATH) {
            let why = "is not an artifact; name a folder that `agentbake build` wrote, such as `baked`";
            return Err(folder.refusal(None, why));
        }
        let (manifest, tools) = (document(folder, manifest::PATH)?, document(folder, tools::PATH)?);
        Ok(Self { manifest, tools, files: document(folder, files::PATH)? })
    }

    /// Takes the files that were `found` on the disk for those that it lists. An edit that a
    /// comparison would not show is refused.
    pub fn checked<F: Folder>(mut self, folder: &F, mut found: Vec<Entry>) -> Result<Self, F::Error> {
        let refuse = |path, why| Err(folder.refusal(Some(path), &format!("{why}; run `agentbake build`")));
        // A loader obeys its framework's file, and a review reads the manifest.
        let defaults = self.defaults(&document(folder, manifest::PATH)?);
        for framework in Backend::ALL.map(Framework::of).into_iter().filter(|it| folder.has(it.path)) {
            let expected = serde_json::from_slice(&(framework.wiring)(&self.manifest.servers));
            if !is_same(&document(folder, framework.path)?, &expected.expect("it is JSON"), &defaults) {
                return refuse(framework.path, "and manifest.json disagree, so one of them was edited");
            }
        }
        // A plugin's or skill's file is compared by its hash, and these two by what they say.
        let is_compared = |path: &str| {
            (path.contains('/') && !is_loader(path)) || [manifest::PATH, tools::PATH].contains(&path)
        };
        let hashes: HashMap<&str, &str> = found.iter().map(|file| (&*file.path, &*file.blake3)).collect();
        let is_edited = |file: &&Entry| hashes.get(&*file.path) != Some(&&*file.blake3);
        if let Some(file) = self.files.files.iter().filter(|file| !is_compared(&file.path)).find(is_edited) {
            return refuse(&file.path, "is not as the build wrote it");
        }
        found.retain(|file| file.path != files::PATH);
        self.files.files = found;
        Ok(self)
    }

    /// An earlier version wrote fewer keys in each file. These are the values that stand in for them.
    fn defaults(&self, written: &Value) -> Vec<Value> {
        let mut defaults = Vec::new();
        for (index, server) in self.manifest.servers.iter().enumerate() {
            let Value::Object(fields) = json!(server) else { continue };
            let unwritten =
                fields.into_iter().filter(|(key, _)| written["servers"][index].get(key).is_none());
            defaults.extend(unwritten.map(|(_, value)| value).filter(|value| !value.is_object()));
        }
        defaults.sort_by_cached_key(Value::to_string);
        defaults.dedup();
        defaults
    }
}

fn document<T: DeserializeOwned, F: Folder>(folder: &F, path: &str) -> Result<T, F::Error> {
    // The parser's own words would quote the file.
    let damaged = |_| folder.refusal(Some(path), "is damaged; run `agentbake build`");
    let value: Value = serde_json::from_slice(&folder.read(path)?).map_err(damaged)?;
    if let Some(format) = value["format"].as_u64().filter(|format| *format > u64::from(FORMAT)) {
        let why = format!("has format {format}, and this agentbake reads up to {FORMAT}; upgrade agentbake");
        return Err(folder.refusal(Some(path), &why));
    }
    serde_json::from_value(value).map_err(damaged)
}

fn is_same(found: &Value, expected: &Value, defaults: &[Value]) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            found.keys().all(|key| expected.contains_key(key))
                && expected.iter().all(|(key, value)| match found.get(key) {
                    Some(found) => is_same(found, value, defaults),
                    None => defaults.contains(value),
                })
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| is_same(a, b, defaults))
        }
        _ => found == expected,
    }
}
