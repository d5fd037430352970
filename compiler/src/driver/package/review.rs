//! Judging a package by the compiler itself, with its folder laid over the project.

use std::path::Path;

use agentbake_ir::{Code, Diagnostic, Plugin, Skipped};

use super::{Failure, Kind, Outcome};
use crate::{Compilation, Options, Overlay, compile, driver, paths};

/// What the compiler makes of one package.
pub struct Review {
    /// `None` if `agentbake.toml` keeps it from being read.
    pub plugin: Option<Plugin>,
    /// Those that concern the package.
    pub diagnostics: Vec<Diagnostic>,
    pub skipped: Vec<Skipped>,
    /// How many errors the project has with or without it.
    pub other_errors: usize,
}

impl Review {
    /// The package in the project at `project`, which may be an empty folder.
    pub(super) fn of(project: &Path, overlay: &Overlay) -> Outcome<Self> {
        let Compilation { project: mut compiled, diagnostics, .. } =
            compile(project, &options(Some(overlay)))?;
        let folder = overlay.folder.as_str();
        let is_inside =
            |fault: &Diagnostic| fault.labels.iter().any(|it| paths::is_within(it.span.path(), folder));
        // `exclude` may name a part of the package that is only staged so far.
        let awaits_package = |fault: &Diagnostic| {
            let path = fault
                .labels
                .first()
                .and_then(|it| paths::normalize(it.span.text().trim_matches(['"', '\''])));
            let part = path
                .as_deref()
                .filter(|path| paths::is_within(path, folder))
                .map(|path| &path[folder.len()..]);
            fault.code == Code::UnknownName
                && part.is_some_and(|part| overlay.root.join(part.trim_start_matches('/')).exists())
        };
        let (mut diagnostics, mut outside): (Vec<_>, Vec<_>) = diagnostics.into_iter().partition(is_inside);
        outside.retain(|fault| fault.is_error() && !awaits_package(fault));

        // An error elsewhere is the package's doing only if the project does not have it today.
        let today =
            if outside.is_empty() { Vec::new() } else { compile(project, &options(None))?.diagnostics };
        let (old, new): (Vec<_>, Vec<_>) = outside.into_iter().partition(|fault| {
            today.iter().any(|other| (other.code, &other.message) == (fault.code, &fault.message))
        });
        diagnostics.splice(0..0, new);
        compiled.skipped.retain(|skipped| paths::is_within(&skipped.path, folder));
        let plugin = compiled.plugins.into_iter().find(|plugin| plugin.folder == folder);
        Ok(Self { plugin, diagnostics, skipped: compiled.skipped, other_errors: old.len() })
    }

    /// The package as its author published it, with no `agentbake.toml`.
    pub(super) fn alone(overlay: &Overlay) -> Outcome<Self> {
        Self::of(driver::temporary()?.path(), overlay)
    }

    /// The plugin, unless it has an error.
    pub(super) fn accepted(mut self) -> Outcome<(Plugin, Self)> {
        Failure::among(&self.diagnostics)?;
        Ok((self.plugin.take().ok_or_else(empty_package)?, self))
    }
}

pub(super) fn empty_package() -> Failure {
    Kind::Invalid.because("the package holds no manifest, skill or server")
}

/// A pin that a new package makes stale can be renewed only once the package is there.
fn options(overlay: Option<&Overlay>) -> Options {
    Options { overlay: overlay.cloned(), ignore_pins: true, ..Options::default() }
}
