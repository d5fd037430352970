//! Installing, updating, restoring, removing and switching plugins.

use agentbake_backends::review::diff;
use agentbake_ir::{Code, Diagnostic, Plugin, Skipped};

use super::belongings::{belongings, carry_over};
use super::installed::Installed;
use super::listing::Progress;
use super::origin::sieve::{self, Sifted};
use super::origin::{Origin, upload};
use super::review::{Review, empty_package};
use super::workspace::{Journal, Scratch, Workspace};
use super::{Failure, Kind, Outcome};
use crate::check::plugin_key;
use crate::driver::artifact::resolve;
use crate::frontend::identify;
use crate::lock::{Contents, Entry, Source, State, folder_of};
use crate::source::Disk;
use crate::{Overlay, paths};

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Added,
    Replaced,
    Unchanged,
}

pub struct Installation {
    pub change: Change,
    /// As the project will have it or, if it is not `enabled`, as it is by itself.
    pub plugin: Plugin,
    pub enabled: bool,
    pub entry: Entry,
    pub warnings: Vec<Diagnostic>,
    pub skipped: Vec<Skipped>,
    /// How many errors the project has that are none of the package's doing.
    pub other_errors: usize,
    /// What it can run, reach or read that the package before it could not.
    pub widening: Vec<diff::Change>,
}

/// A package that is staged and named.
struct Candidate {
    scratch: Scratch,
    name: String,
    overlay: Overlay,
    source: Source,
    enabled: Option<bool>,
    sifted: Sifted,
}

impl Workspace {
    pub fn install(
        &mut self,
        origin: &Origin,
        force: bool,
        progress: &dyn Progress,
    ) -> Outcome<Installation> {
        let candidate = self.stage(origin, None, None, progress)?;
        let (name, folder) = (&candidate.name, &candidate.overlay.folder);
        let target = self.project.join(folder);
        let plugins = self.plugins()?;
        let old = plugins.iter().find(|plugin| plugin.folder == *folder);
        let is_missing = old.is_some_and(|old| self.state(old) == State::Missing);
        if target.symlink_metadata().is_ok() && !is_missing && !force {
            let widening = old.map(|old| self.widening(old, &candidate.overlay, progress)).transpose()?;
            let refusal =
                Kind::Conflict.because(format_args!("`{folder}` is there already; `--force` replaces it"));
            return Err(Failure { changes: widening.unwrap_or_default(), ..refusal });
        }
        let is_namesake =
            |other: &Installed| plugin_key(&other.name) == plugin_key(name) && other.folder != *folder;
        if let Some(Installed { folder: other, .. }) = plugins.iter().find(|it| is_namesake(it) && it.enabled)
        {
            return Err(Kind::Conflict.because(format_args!(
                "the plugin in `{other}` is named `{name}` too; remove it, or list its folder under `exclude` in agentbake.toml"
            )));
        }
        // Replacing a link leaves what it points at alone.
        let (place, home) = (origin.place().map(resolve).transpose()?, resolve(&target)?);
        let is_own_source =
            place.as_ref().is_some_and(|place| place.starts_with(&home)) && !target.is_symlink();
        if is_own_source && place != Some(home) {
            return Err(Kind::Conflict
                .because(format_args!("replacing `{folder}` would delete the source; move it out first")));
        }
        let installation = self.judge(&candidate, false)?;
        if is_own_source {
            // It stays out of the lock too, which would promise a copy that does not exist.
            return Ok(Installation { change: Change::Unchanged, ..installation });
        }
        match old {
            Some(old) => self.replace(old, candidate, installation, force, progress),
            None => self.put(candidate, installation),
        }
    }

    /// Moves a locked plugin on to what its source holds now, or holds at `rev`.
    pub fn update(
        &mut self,
        plugin: &Installed,
        new_rev: Option<&str>,
        force: bool,
        progress: &dyn Progress,
    ) -> Outcome<Installation> {
        let state = self.state(plugin);
        let losing = spare(plugin, state, force).err();
        let (mut origin, locked) = match self.origin(plugin) {
            Err(failure) => return Err(losing.unwrap_or(failure)),
            Ok(known) => known,
        };
        let mut source = locked.source.clone();
        match (&mut origin, &mut source, new_rev) {
            (_, _, None) => {}
            (Origin::Git { rev, .. }, Source::Git { rev: recorded, .. }, Some(new)) => {
                (*rev, *recorded) = (Some(new.to_owned()), Some(new.to_owned()));
            }
            _ => {
                return Err(Kind::Other
                    .because(format_args!("`{}` is not from git, so it has no revisions", plugin.name)));
            }
        }
        let mut candidate = self.stage(&origin, Some(&plugin.name), None, progress)?;
        if let (Source::Git { commit, .. }, Source::Git { commit: fetched, .. }) =
            (&mut source, &candidate.source)
        {
            commit.clone_from(fetched);
        }
        candidate.source = source;
        if let Some(refusal) = losing {
            // The `--force` that it asks for takes these changes too.
            return Err(Failure { changes: self.widening(plugin, &candidate.overlay, progress)?, ..refusal });
        }
        let installation = self.judge(&candidate, false)?;
        if state == State::Locked && installation.entry == locked {
            return Ok(Installation { change: Change::Unchanged, ..installation });
        }
        self.replace(plugin, candidate, installation, force, progress)
    }

    /// [`Self::put`], unless the package reaches further than `old` did and `force` is not set.
    fn replace(
        &mut self,
        old: &Installed,
        candidate: Candidate,
        mut installation: Installation,
        force: bool,
        progress: &dyn Progress,
    ) -> Outcome<Installation> {
        if old.lock.as_ref().is_none_or(|locked| locked.digest != installation.entry.digest) {
            installation.widening = self.widening(old, &candidate.overlay, progress)?;
        }
        if force || installation.widening.is_empty() {
            return self.put(candidate, installation);
        }
        let refusal = Kind::Conflict.because(format_args!(
            "the new `{}` would run, reach or read something else, so nothing was changed; if you trust these changes, add `--force`",
            old.name
        ));
        Err(Failure { changes: installation.widening, ..refusal })
    }

    /// Makes a plugin's folder hold what the lock says. `None` if it does already.
    pub fn sync(
        &mut self,
        plugin: &Installed,
        force: bool,
        progress: &dyn Progress,
    ) -> Outcome<Option<Installation>> {
        if spare(plugin, self.state(plugin), force)? == State::Locked {
            return Ok(None);
        }
        let (latest, locked) = self.origin(plugin)?;
        let origin = Origin::at_commit(&locked.source, &self.project).unwrap_or(latest);
        let candidate = self.stage(&origin, Some(&plugin.name), Some(&locked.digest), progress)?;
        // Until every plugin is restored, one may clash with another's outdated package.
        let installation = self.judge(&candidate, true)?;
        if installation.entry.digest != locked.digest && !candidate.sifted.is_as_locked {
            return Err(Kind::Invalid.because(format_args!(
                "`{}` no longer holds the package that is locked; `agentbake plugins update {}` takes what it holds now",
                locked.source, plugin.name
            )));
        }
        self.put(candidate, Installation { entry: locked, ..installation }).map(Some)
    }

    /// The plugin's data, and its settings in `agentbake.toml`, stay.
    pub fn remove(&mut self, plugin: &Installed, force: bool) -> Outcome<()> {
        let root = self.project.join(&plugin.folder);
        if !force && !root.is_symlink() {
            spare(plugin, self.state(plugin), force)?;
            if let Some(path) = belongings(&root)?.first() {
                return Err(would_lose(
                    plugin,
                    &format!("holds `{}`, which is no part of the package", path.display()),
                ));
            }
        }
        // A namesake in another folder keeps its entry.
        let name = if plugin.lock.is_some() { plugin.name.clone() } else { String::new() };
        self.commit(
            self.scratch()?,
            &Journal { name, folder: plugin.folder.clone(), entry: None, enabled: None },
        )
    }

    /// Whether `agentbake.toml` still has a table for the plugin or one of its servers.
    pub fn has_settings(&self, name: &str) -> Outcome<bool> {
        let config = self.config()?;
        Ok(config.plugins.contains_key(name) || config.servers.keys().any(|id| paths::split(id).0 == name))
    }

    /// Says whether `agentbake.toml` changed. A plugin that would fail the build is not enabled.
    pub fn set_enabled(&self, plugin: &Installed, enabled: bool) -> Outcome<bool> {
        let (root, folder) = (self.project.join(&plugin.folder), plugin.folder.clone());
        if enabled && !plugin.enabled && root.exists() {
            if self.config()?.excludes(&folder) {
                return Err(Kind::Conflict.because(format_args!(
                    "`exclude` in agentbake.toml lists `{folder}`; take it out there"
                )));
            }
            let overlay = Overlay { root, folder, enable: Some(plugin.name.clone()) };
            Failure::among(&Review::of(&self.project, &overlay)?.diagnostics)?;
        }
        self.write_enabled(&plugin.name, enabled)
    }

    fn origin(&self, plugin: &Installed) -> Outcome<(Origin, Entry)> {
        let known =
            plugin.lock.clone().and_then(|entry| Some((Origin::of(&entry.source, &self.project)?, entry)));
        known.ok_or_else(|| {
            let name = &plugin.name;
            Kind::NotFound.because(format_args!(
                "`{name}` has no source to read again; install it anew, with `--force`"
            ))
        })
    }

    /// `locked` is the digest of a package that is being restored.
    fn stage(
        &self,
        origin: &Origin,
        expected: Option<&str>,
        locked: Option<&str>,
        progress: &dyn Progress,
    ) -> Outcome<Candidate> {
        let scratch = self.scratch()?;
        let root = scratch.incoming();
        let staged = origin.stage(&root, &self.project, progress)?;
        let shown = expected.unwrap_or(&staged.folder_name);
        let manifest = identify(&root, shown)?.ok_or_else(empty_package)?;
        let name = manifest.name.value.to_string();
        if shown.is_empty() && manifest.name.span.text().is_empty() {
            return Err(Kind::Invalid.because("the package has no `plugin.json` to name it"));
        } else if let Some(expected) = expected.filter(|expected| *expected != name) {
            return Err(Kind::Invalid.because(format_args!(
                "the source of `{expected}` now holds a plugin named `{name}`; remove the one and install the other"
            )));
        }
        let enable = (staged.enabled == Some(true)).then(|| name.clone());
        let overlay = Overlay { root, folder: folder_of(&name), enable };
        let home = origin.folder_in(&self.project);
        let home = home.as_deref().map(|path| (self.project.as_path(), path));
        Ok(Candidate {
            sifted: sieve::sift(
                &overlay.root,
                &overlay.folder,
                &staged.litter,
                home,
                &self.config()?,
                locked,
            )?,
            source: origin.source(&self.project, &staged)?,
            enabled: staged.enabled,
            scratch,
            name,
            overlay,
        })
    }

    fn judge(&self, candidate: &Candidate, despite_conflicts: bool) -> Outcome<Installation> {
        let overlay = &candidate.overlay;
        let config = self.config()?;
        let in_project =
            (candidate.enabled != Some(false)).then(|| Review::of(&self.project, overlay)).transpose()?;
        let in_project =
            in_project.filter(|review| review.plugin.is_some() || !review.diagnostics.is_empty());
        let enabled = in_project.is_some();
        let mut review = in_project.map_or_else(|| Review::alone(overlay), Ok)?;
        review
            .diagnostics
            .retain(|fault| !(enabled && despite_conflicts && Kind::of(fault) == Kind::Conflict));
        let (plugin, review) = review.accepted()?;
        if candidate.source == Source::Files {
            upload::check_manifest(&plugin)?;
        }
        // The compiler's own digest leaves out what is excluded or ignored.
        let is_partial = review.skipped.iter().any(|it| it.code == Code::NotBaked)
            || config.exclude.iter().any(|path| paths::is_within(&path.value, &overlay.folder));
        let whole = is_partial.then(|| Contents::read(&Disk, &overlay.root, &overlay.folder)).transpose()?;
        let entry = Entry {
            source: candidate.source.clone(),
            version: plugin.version.clone(),
            digest: whole.map_or_else(|| plugin.digest.clone(), |whole| whole.digest),
            replaced: Vec::new(),
        };
        let present = self.project.join(&overlay.folder).symlink_metadata().is_ok();
        Ok(Installation {
            change: if present { Change::Replaced } else { Change::Added },
            plugin,
            enabled,
            entry: entry.succeeding(self.lock.plugins.get(&candidate.name)),
            warnings: [&candidate.sifted.warnings[..], &review.diagnostics].concat(),
            skipped: [&candidate.sifted.skipped[..], &review.skipped].concat(),
            other_errors: review.other_errors,
            widening: Vec::new(),
        })
    }

    fn put(&mut self, candidate: Candidate, installation: Installation) -> Outcome<Installation> {
        let Candidate { scratch, name, overlay: Overlay { root, folder, .. }, enabled, .. } = candidate;
        carry_over(&self.project.join(&folder), &root)?;
        self.commit(scratch, &Journal { name, folder, entry: Some(installation.entry.clone()), enabled })?;
        Ok(installation)
    }
}

/// Refuses a folder that could not be restored, unless `force` is set.
fn spare(plugin: &Installed, state: State, force: bool) -> Outcome<State> {
    match state {
        State::Edited if !force => Err(would_lose(plugin, "differs from the package that was installed")),
        State::Unlocked if !force => {
            Err(would_lose(plugin, "is not in agentbake.lock, so this may be its only copy"))
        }
        state => Ok(state),
    }
}

fn would_lose(plugin: &Installed, predicate: &str) -> Failure {
    Kind::Conflict
        .because(format_args!("`{}` {predicate}; save what you need, then use `--force`", plugin.folder))
}
