//! `files.json`: what a build wrote, and so what the next one may remove.

use agentbake_ir::File;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::FORMAT;

pub const PATH: &str = "files.json";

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

impl Files {
    pub fn new(files: &[File]) -> Self {
        let entry = |file: &File| Entry {
            path: file.path.clone(),
            size: file.size,
            mode: if file.executable { Mode::Executable } else { Mode::Plain },
            blake3: file.hash.to_hex().to_string(),
        };
        Self { format: FORMAT, files: files.iter().map(entry).collect() }
    }
}
