//! Where a package comes from, and copying it from there into a staging folder.

mod folder;
mod git;
pub(super) mod sieve;
pub(super) mod upload;
pub(super) mod zip;

use std::fs::File;
use std::path::{Path, PathBuf};

use super::listing::{Litter, Progress};
use super::{Kind, Outcome};
use crate::driver::artifact::resolve;
use crate::lock::Source;
use crate::{During, limits, paths};

pub enum Origin {
    /// A folder or a ZIP.
    Local(PathBuf),
    /// `url` may hold a credential, and may be a path.
    Git { url: String, rev: Option<String>, path: Option<String> },
    /// The JSON of `--files`; `-` is standard input.
    Files(PathBuf),
}

/// What staging learned.
#[derive(Default)]
pub(super) struct Staged {
    /// The name for a plugin that has no manifest to give one.
    pub folder_name: String,
    pub commit: Option<String>,
    pub enabled: Option<bool>,
    pub litter: Litter,
}

impl Origin {
    /// What a person typed, with `--rev` and `--path`.
    pub fn parse(source: &str, rev: Option<String>, path: Option<String>) -> Outcome<Self> {
        let inside = |path: String| {
            paths::normalize(&path)
                .ok_or_else(|| Kind::Invalid.because("`--path` must stay inside the source"))
        };
        let (local, path) =
            (Path::new(source), path.map(inside).transpose()?.filter(|path| !path.is_empty()));
        let is_bare = local.join("HEAD").is_file() && local.join("objects").is_dir();
        if rev.is_some() || is_bare || (!local.exists() && git::is_url(source)) {
            git::check_recordable(source)?;
            Ok(Self::Git { url: source.to_owned(), rev, path })
        } else {
            Ok(Self::Local(path.map_or_else(|| local.to_owned(), |path| local.join(path))))
        }
    }

    /// The origin that the lock of `project` records; `None` if it cannot be read again.
    pub(super) fn of(source: &Source, project: &Path) -> Option<Self> {
        Some(match source.clone() {
            Source::Local { path } => Self::Local(project.join(path)),
            Source::Git { url, rev, path, .. } => {
                let url =
                    if git::is_url(&url) { url } else { project.join(url).to_string_lossy().into_owned() };
                Self::Git { url, rev, path }
            }
            Source::Files => return None,
        })
    }

    /// Where the very package that is locked is read again, which only git can tell.
    pub(super) fn at_commit(source: &Source, project: &Path) -> Option<Self> {
        let (Self::Git { url, path, .. }, Source::Git { commit, .. }) = (Self::of(source, project)?, source)
        else {
            return None;
        };
        Some(Self::Git { url, rev: Some(commit.clone()), path })
    }

    /// What the lock records of it.
    pub(super) fn source(&self, project: &Path, staged: &Staged) -> Outcome<Source> {
        // A path that was typed relative stays so, and holds in every checkout of the project.
        let recorded = |path: &Path| -> Outcome<String> {
            let (real, home) = (resolve(path)?, resolve(project)?);
            let relative = path.is_relative() || real.starts_with(&home);
            let path = pathdiff::diff_paths(&real, home).filter(|_| relative).unwrap_or(real);
            paths::portable(&path).ok_or_else(|| Kind::Other.because("the source's path is not UTF-8"))
        };
        Ok(match self {
            Self::Local(path) => Source::Local { path: recorded(path)? },
            Self::Git { url, rev, path } => Source::Git {
                url: if git::is_url(url) { git::public(url) } else { recorded(Path::new(url))? },
                rev: rev.clone(),
                path: path.clone(),
                commit: staged.commit.clone().unwrap_or_default(),
            },
            Self::Files(_) => Source::Files,
        })
    }

    /// The file or folder on this machine that it reads.
    pub(super) fn place(&self) -> Option<&Path> {
        match self {
            Self::Local(path) | Self::Files(path) => Some(path),
            Self::Git { url, .. } => (!git::is_url(url)).then(|| Path::new(url)),
        }
    }

    /// Its path in `project`, if it is a folder there.
    pub(super) fn folder_in(&self, project: &Path) -> Option<String> {
        let Self::Local(path) = self else { return None };
        let real = resolve(path).ok().filter(|real| real.is_dir())?;
        paths::portable(real.strip_prefix(resolve(project).ok()?).ok()?)
    }

    /// Creates `root` with the package in it. Its parent is scratch space.
    pub(super) fn stage(&self, root: &Path, project: &Path, progress: &dyn Progress) -> Outcome<Staged> {
        match self {
            Self::Git { url, rev, path } => git::stage(url, rev.as_deref(), path.as_deref(), root, progress),
            Self::Files(path) => upload::stage(path, root),
            Self::Local(path) => {
                let real = path.canonicalize().during("read", path)?;
                let name = |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().display().to_string();
                let (folder_name, litter) = if real.is_dir() {
                    (name(real.file_name()), folder::stage(&real, &resolve(project)?, root, progress)?)
                } else if real.is_file() {
                    let file = File::open(path).during("read", path)?;
                    let size = file.metadata().during("read", path)?.len();
                    let (wrapper, litter) =
                        zip::stage(rawzip::FileReader::from(file), size, limits::LOCAL, root, progress)?;
                    (wrapper.unwrap_or_else(|| name(path.file_stem())), litter)
                } else {
                    return Err(Kind::Invalid.because("the source is neither a folder nor a ZIP file"));
                };
                Ok(Staged { folder_name, litter, ..Staged::default() })
            }
        }
    }
}
