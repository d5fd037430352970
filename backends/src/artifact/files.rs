//! `files.json`: what a build wrote, and so what the next one may remove.

use std::borrow::Cow;
use std::collections::HashMap;

use agentbake_ir::File;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FORMAT, SIGNATURE};

pub(crate) const PATH: &str = "files.json";

/// Every file of an artifact but this list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Files {
    pub format: u32,
    pub files: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub path: String,
    pub size: u64,
    pub mode: Mode,
    pub blake3: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[serde(rename = "644")]
    Plain,
    #[serde(rename = "755")]
    Executable,
}

impl Entry {
    pub fn new(file: &File) -> Self {
        Self {
            path: file.path.clone(),
            size: file.size,
            mode: if file.executable { Mode::Executable } else { Mode::Plain },
            blake3: file.hash.to_hex().as_str().to_owned(),
        }
    }
}

/// [`Files`] as JSON with one file on each line, which is how it reads best in a diff.
pub(crate) fn listing(files: &[File]) -> File {
    let mut bytes = Vec::with_capacity(64 + files.iter().map(|file| file.path.len() + 128).sum::<usize>());
    bytes.extend(format!("{{\n  \"format\": {FORMAT},\n  \"files\": [").bytes());
    for (index, file) in files.iter().enumerate() {
        bytes.extend_from_slice(if index == 0 { b"\n    " } else { b",\n    " });
        serde_json::to_writer(&mut bytes, &Entry::new(file)).expect("memory takes every write");
    }
    bytes.extend_from_slice(b"\n  ]\n}\n");
    File::from_bytes(PATH, bytes)
}

/// The hash of each path. It borrows, since a large artifact lists many thousands.
pub type Hashes<'a> = HashMap<Cow<'a, str>, &'a str>;

/// What is listed in an artifact whose files `bytes` gives.
pub fn hashes<'a>(bytes: impl FnOnce(&str) -> Option<&'a [u8]>) -> Option<Hashes<'a>> {
    #[derive(Deserialize)]
    struct Listing<'a> {
        #[serde(borrow)]
        files: Vec<Listed<'a>>,
    }
    #[derive(Deserialize)]
    struct Listed<'a> {
        #[serde(borrow)]
        path: Cow<'a, str>,
        blake3: &'a str,
    }
    let Listing { files } = serde_json::from_slice(bytes(PATH)?).ok()?;
    let hashes = HashMap::from_iter(files.into_iter().map(|file| (file.path, file.blake3)));
    // Other programs write a `files.json` too.
    hashes.contains_key(SIGNATURE).then_some(hashes)
}

/// The paths that a build may replace or remove. The error completes the sentence "the folder …".
pub fn owned<'a>(
    listed: Option<Hashes<'a>>,
    in_flux: &'a [String],
    has_file: impl Fn(&str) -> bool,
) -> Result<Hashes<'a>, &'static str> {
    let mut owned = listed.ok_or_else(|| match has_file(SIGNATURE) {
        true => "has lost or damaged its files.json, so no build can tell which files are its own",
        false => "is neither empty nor an artifact",
    })?;
    owned.extend(in_flux.iter().map(String::as_str).chain([PATH]).map(|path| (path.into(), "")));
    Ok(owned)
}
