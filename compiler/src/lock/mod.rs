//! `agentbake.lock`: where each installed plugin came from, and what it held.

mod state;

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};

use agentbake_ir::{Code, Diagnostic, PluginName};
use serde::{Deserialize, Serialize};

pub use self::state::{Contents, State};
pub use crate::layout::LOCK as FILE;
use crate::source::Folder;
use crate::{layout, limits, paths};

const FORMAT: i64 = 1;
/// How many earlier digests an entry remembers.
const HISTORY: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Lock {
    format: i64,
    /// By name. Each lies in `plugins/<name>`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub plugins: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub source: Source,
    pub version: Option<String>,
    pub digest: String,
    /// The packages that this one replaced, newest first. In a checkout that has pulled a newer
    /// lock, they tell an outdated package from an edited one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[serde(tag = "source", rename_all = "lowercase")]
pub enum Source {
    /// A folder or a ZIP. A relative path starts at the project.
    #[display("{path}")]
    Local { path: String },
    #[display("{url} at {commit:.10}")]
    Git { url: String, rev: Option<String>, path: Option<String>, commit: String },
    #[display("--files")]
    Files,
}

impl Entry {
    pub(crate) fn succeeding(mut self, old: Option<&Self>) -> Self {
        let earlier = old.into_iter().flat_map(|old| std::iter::once(&old.digest).chain(&old.replaced));
        self.replaced = earlier.filter(|digest| **digest != self.digest).take(HISTORY).cloned().collect();
        self
    }
}

impl Lock {
    /// A project without the file has nothing locked.
    pub(crate) fn parse(project: &Folder<'_>) -> Result<Self, Diagnostic> {
        let unusable = |why: &str| Diagnostic::about(Code::InvalidLock, FILE, why);
        let damaged = |why: &str| {
            unusable(&format!("is damaged ({})", why.trim()))
                .help("settle any merge conflict in it, or restore it from version control")
        };
        let Some(source) = project.text(FILE, limits::PARSED_BYTES)? else {
            return Ok(Self { format: FORMAT, plugins: BTreeMap::new() });
        };
        let table: toml::Table = source.text.parse().map_err(|error: toml::de::Error| {
            damaged(&format!("line {}", source.position(error.span().map_or(0, |span| span.start)).line))
        })?;
        if let Some(format) =
            table.get("format").and_then(toml::Value::as_integer).filter(|format| *format > FORMAT)
        {
            return Err(unusable(&format!("has format {format}, and this agentbake reads {FORMAT}"))
                .help("upgrade agentbake"));
        }
        let lock: Self = table.try_into().map_err(|error: toml::de::Error| damaged(error.message()))?;
        match lock.plugins.keys().find(|name| PluginName::new(name).is_none()) {
            Some(name) => Err(damaged(&format!("`{name}` is no plugin's name"))),
            None => Ok(lock),
        }
    }

    /// The same lock, with `entry` for `name`, or with none.
    pub fn with(&self, name: &str, entry: Option<Entry>) -> Self {
        let mut lock = self.clone();
        lock.plugins.remove(name);
        lock.plugins.extend(entry.map(|entry| (name.to_owned(), entry)));
        lock
    }
}

/// Where the locked plugin with this name lies.
pub fn folder_of(name: &str) -> String {
    paths::join(layout::PLUGIN_FOLDERS[0], name)
}

/// The folders of the installed packages; with a damaged lock, the one that holds them all.
pub(crate) fn locked_folders(project: &Folder<'_>) -> Vec<String> {
    match Lock::parse(project) {
        Ok(lock) => lock.plugins.keys().map(|name| folder_of(name)).collect(),
        Err(_) => vec![folder_of("")],
    }
}

/// Takes away the repairs in installed packages, so that no report offers them.
pub(crate) fn withdraw_repairs(folder: &Folder<'_>, diagnostics: &mut [Diagnostic]) {
    let packages = LazyCell::new(|| HashSet::<String>::from_iter(locked_folders(folder)));
    for diagnostic in diagnostics {
        diagnostic.fix.retain(|edit| !paths::is_among(edit.span.path(), &packages));
    }
}
