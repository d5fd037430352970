//! `agentbake.lock`: where each installed plugin came from, and what it held.

use std::collections::BTreeMap;
use std::path::Path;

use agentbake_ir::{Code, Diagnostic, PluginName};
use serde::{Deserialize, Serialize};

use super::{Failure, Kind, Origin, Outcome};
use crate::driver::atomic;
use crate::{During, limits, source};

pub const FILE: &str = "agentbake.lock";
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "lowercase")]
pub enum Source {
    /// A folder or a ZIP. A relative path starts at the project.
    Local {
        path: String,
    },
    Git {
        url: String,
        rev: Option<String>,
        path: Option<String>,
        commit: String,
    },
    Files,
}

impl Entry {
    /// Where this very package is read again: for git, at its commit.
    pub(super) fn origin(&self, project: &Path) -> Option<Origin> {
        let mut origin = Origin::of(&self.source, project)?;
        if let (Origin::Git { rev, .. }, Source::Git { commit, .. }) = (&mut origin, &self.source) {
            *rev = Some(commit.clone());
        }
        Some(origin)
    }

    pub(super) fn succeeding(mut self, old: Option<&Self>) -> Self {
        let earlier = old.into_iter().flat_map(|old| std::iter::once(&old.digest).chain(&old.replaced));
        self.replaced = earlier.filter(|digest| **digest != self.digest).take(HISTORY).cloned().collect();
        self
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Local { path } => f.write_str(path),
            Self::Git { url, commit, .. } => write!(f, "{url} at {commit:.10}"),
            Self::Files => f.write_str("--files"),
        }
    }
}

impl Lock {
    pub fn read(project: &Path) -> Outcome<Self> {
        Self::parse(project).map_err(|fault| match (fault.code, &fault.help) {
            (Code::InvalidLock, Some(help)) => Kind::Other.because(format_args!("{}; {help}", fault.message)),
            _ => Failure { kind: Kind::Other, ..Failure::of_faults(vec![fault]) },
        })
    }

    /// A project without the file has nothing locked.
    pub(super) fn parse(project: &Path) -> Result<Self, Diagnostic> {
        let unusable = |why: &str| Diagnostic::about(Code::InvalidLock, FILE, why);
        let damaged = |why: &str| {
            unusable(&format!("is damaged ({})", why.trim()))
                .help("settle any merge conflict in it, or restore it from version control")
        };
        let Some(source) = source::read_optional(project, FILE, limits::PARSED_BYTES)? else {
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

    /// A lock with no entry is no file.
    pub fn write(&self, project: &Path) -> Outcome<()> {
        let path = project.join(FILE);
        if self.plugins.is_empty() {
            if path.exists() {
                std::fs::remove_file(&path).during("remove", &path)?;
            }
            return Ok(());
        }
        let text = toml::to_string(self).expect("every key is a string");
        Ok(atomic::write(&path, format!("# Written by `agentbake plugins`. Commit it.\n{text}").as_bytes())?)
    }
}
