//! Changing a project's plugins so that a failure or a kill leaves each one whole.
//!
//! Everything is prepared in a scratch folder on the plugins' own file system. One rename then
//! makes the change. A journal, written before it, lets the next command finish the records that
//! follow it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Kind, Outcome};
use crate::driver::edit::Editor;
use crate::driver::{atomic, if_present};
use crate::lock::{self, Contents, Entry, Lock};
use crate::source::Disk;
use crate::{During, Error, config, platform};

pub const PLUGINS: &str = "plugins";
const SCRATCH: &str = ".agentbake-work";
const JOURNAL: &str = "journal.json";

/// A project, held against other commands until this is dropped.
pub struct Workspace {
    pub(super) project: PathBuf,
    pub(super) lock: Lock,
    _turn: File,
}

/// One change of one plugin.
#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    pub name: String,
    /// Relative to the project.
    pub folder: String,
    /// `None` removes the plugin.
    pub entry: Option<Entry>,
    pub enabled: Option<bool>,
}

/// The scratch folder, which goes when this is dropped.
pub(super) struct Scratch {
    pub path: PathBuf,
    /// A change could be neither finished nor undone, and the next command needs what is here.
    keep: bool,
}

impl Scratch {
    /// Where the incoming package is staged.
    pub fn incoming(&self) -> PathBuf {
        self.path.join("new")
    }

    fn outgoing(&self) -> PathBuf {
        self.path.join("old")
    }

    fn clear(&self) -> io::Result<()> {
        // The journal goes first: it must not outlive any part of what it could restore.
        if_present(fs::remove_file(self.path.join(JOURNAL)))?;
        fs::remove_dir_all(&self.path).or_else(|_| {
            let folders =
                WalkDir::new(&self.path).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
            folders.for_each(|folder| _ = platform::make_writable(folder.path()));
            fs::remove_dir_all(&self.path)
        })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.keep {
            _ = self.clear();
        }
    }
}

/// Finishes or clears away what a killed package command left. Costs two `stat` calls if none was.
pub fn recover(project: &Path) -> crate::Result<()> {
    if leftovers(project).next().is_some() {
        Workspace::open(project).map_err(|failure| Error::Usage(failure.message))?;
    }
    Ok(())
}

fn leftovers(project: &Path) -> impl Iterator<Item = PathBuf> {
    let places = [project.join(PLUGINS).join(SCRATCH), project.join(SCRATCH)];
    places.into_iter().filter(|path| path.symlink_metadata().is_ok_and(|found| found.is_dir()))
}

impl Workspace {
    pub fn open(project: &Path) -> Outcome<Self> {
        let _turn = platform::take_turn(project).during("open", project)?;
        let mut workspace = Self { project: project.to_owned(), lock: Lock::read(project)?, _turn };
        for file in [lock::FILE, config::FILE] {
            _ = fs::remove_file(atomic::draft(&project.join(file)));
        }
        for path in leftovers(project) {
            let scratch = Scratch { path, keep: true };
            workspace.resume(&scratch)?;
            scratch.clear().during("remove", &scratch.path)?;
        }
        Ok(workspace)
    }

    pub(super) fn scratch(&self) -> Outcome<Scratch> {
        let plugins = self.project.join(PLUGINS);
        let path = if plugins.is_dir() { &plugins } else { &self.project }.join(SCRATCH);
        fs::create_dir(&path).during("create", &path)?;
        let scratch = Scratch { path, keep: false };
        fs::write(scratch.path.join(".gitignore"), "*\n").during("write", &scratch.path)?;
        Ok(scratch)
    }

    /// Puts the staged package in place, or takes the plugin away, and records that.
    pub(super) fn commit(&mut self, mut scratch: Scratch, journal: &Journal) -> Outcome<()> {
        let (path, target) = (scratch.path.join(JOURNAL), self.project.join(&journal.folder));
        fs::write(&path, serde_json::to_vec(journal).expect("every key is a string"))
            .during("write", &path)?;
        let (incoming, outgoing, before) = (scratch.incoming(), scratch.outgoing(), self.lock.clone());
        let (plugins, present) = (self.project.join(PLUGINS), target.symlink_metadata().is_ok());
        let makes_parent = journal.entry.is_some() && !plugins.is_dir();

        // Each step that is taken leaves here the step that undoes it.
        let mut undo: Vec<Box<dyn Fn() -> io::Result<()> + '_>> = Vec::new();
        let mut swap = || -> io::Result<()> {
            if makes_parent {
                fs::create_dir(&plugins)?;
                undo.push(Box::new(|| fs::remove_dir(&plugins)));
            }
            if present && journal.entry.is_some() && platform::exchange(&incoming, &target)? {
                undo.push(Box::new(|| platform::exchange(&incoming, &target).map(drop)));
                return Ok(());
            }
            if present {
                fs::rename(&target, &outgoing)?;
                undo.push(Box::new(|| fs::rename(&outgoing, &target)));
            }
            if journal.entry.is_some() {
                fs::rename(&incoming, &target)?;
                undo.push(Box::new(|| fs::rename(&target, &incoming)));
            }
            Ok(())
        };
        let swapped = swap().during("replace", &target);
        let Err(failure) = swapped.map_err(Into::into).and_then(|()| self.record(journal)) else {
            return Ok(());
        };
        let unrecorded = self.lock.plugins == before.plugins || before.write(&self.project).is_ok();
        scratch.keep = !unrecorded || undo.iter().rev().try_for_each(|step| step()).is_err();
        self.lock = before;
        Err(failure)
    }

    fn record(&mut self, journal: &Journal) -> Outcome<()> {
        let lock = self.lock.with(&journal.name, journal.entry.clone());
        if lock.plugins != self.lock.plugins {
            lock.write(&self.project)?;
            self.lock = lock;
        }
        if let Some(enabled) = journal.enabled {
            self.write_enabled(&journal.name, enabled)?;
        }
        Ok(())
    }

    /// Says whether `agentbake.toml` changed.
    pub(super) fn write_enabled(&self, name: &str, enabled: bool) -> Outcome<bool> {
        let mut editor = Editor::open(&self.project)?;
        editor.set_enabled(name, enabled)?;
        Ok(editor.save()?)
    }

    /// What is in the plugin's folder tells whether the journal's rename happened.
    fn resume(&mut self, scratch: &Scratch) -> Outcome<()> {
        let path = scratch.path.join(JOURNAL);
        let Some(bytes) = if_present(fs::read(&path)).during("read", &path)? else { return Ok(()) };
        // A journal that is cut short was still being written, before anything moved.
        let Ok(journal) = serde_json::from_slice::<Journal>(&bytes) else { return Ok(()) };
        if crate::paths::normalize(&journal.folder).as_ref() != Some(&journal.folder) {
            return Err(Kind::Other.because(format_args!("`{}` is damaged; delete it", path.display())));
        }
        let (target, outgoing) = (self.project.join(&journal.folder), scratch.outgoing());
        match (&journal.entry, target.symlink_metadata().is_ok()) {
            (None, false) => self.record(&journal),
            (Some(entry), true)
                if Contents::read(&Disk, &target, &journal.folder)
                    .is_ok_and(|it| it.digest == entry.digest) =>
            {
                self.record(&journal)
            }
            (Some(_), false) if outgoing.symlink_metadata().is_ok() => {
                Ok(fs::rename(&outgoing, &target).during("restore", &target)?)
            }
            _ => Ok(()),
        }
    }
}
