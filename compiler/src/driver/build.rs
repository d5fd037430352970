//! `build`: compiling a project, and bringing its artifact in line or saying how it differs.

use std::path::Path;
use std::time::SystemTime;

use agentbake_backends::GENERATOR;
use agentbake_backends::artifact::manifest;
use agentbake_ir::text::{counted, printable};
use agentbake_ir::{Code, Diagnostic, Project, Severity};

use super::artifact::{self, Changes, Existing, resolve, way_back};
use super::package;
use crate::findings::Findings;
use crate::source::Disk;
use crate::{Compilation, During, Error, Options, Purpose, Result, paths, pipeline, platform};

/// How many stray files a diagnostic names.
const LISTED: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Write,
    /// Write nothing, and report an artifact that differs.
    Check,
}

pub struct Built {
    pub compilation: Compilation,
    /// How many files this build wrote and removed.
    pub written: usize,
    pub removed: usize,
    /// How many files that no build wrote lie among them.
    pub stray: usize,
}

/// Compiles the project in `folder` and, if it has no error, writes its artifact.
pub fn build(folder: &Path, options: &Options, mode: Mode) -> Result<Built> {
    if mode == Mode::Write {
        package::recover(folder)?;
    }
    // The sources are read within the turn too, or a slow build could undo a later one.
    let _turn = platform::take_turn(folder).during("open", folder)?;
    let mut retries = 0..3;
    loop {
        match attempt(folder, options, mode) {
            Err(Error::Changed(_)) if retries.next().is_some() => {}
            outcome => return outcome,
        }
    }
}

fn attempt(folder: &Path, options: &Options, mode: Mode) -> Result<Built> {
    let started = SystemTime::now();
    let (compilation, config) = pipeline::run_in(&Disk, folder, options, Purpose::Build)?;
    let mut built = Built { compilation, written: 0, removed: 0, stray: 0 };
    let Compilation { project, diagnostics, out: shown, .. } = &mut built.compilation;
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Ok(built);
    }
    let (home, out) = (resolve(folder)?, resolve(shown)?);
    let back = way_back(&home, &out)?;

    // Another project may be aiming at the same folder.
    let parent = out.parent().unwrap_or(&out);
    let _turn = if mode == Mode::Write && parent != home {
        std::fs::create_dir_all(parent).during("create", parent)?;
        Some(platform::take_turn(parent).during("open", parent)?)
    } else {
        None
    };
    let shown = paths::portable(out.strip_prefix(&home).unwrap_or(shown)).unwrap_or_default();
    let (plan, existing) =
        rayon::join(|| agentbake_backends::artifact::plan(project, &back), || Existing::read(&out));
    let existing = existing?;
    let changes = existing.compare(&plan, options.verified).and_then(|changes| {
        let is_other_manifest = changes.write.iter().any(|file| manifest::names_builder(&file.path));
        match is_other_manifest.then(|| other_owner(&existing, &out, &home, project)).flatten() {
            Some(owner) => Err(format!("is the artifact of another project, {owner}")),
            None => Ok(changes),
        }
    });
    let mut findings = Findings::default();
    match &changes {
        Err(why) => findings.report(
            Diagnostic::about(Code::InvalidOut, &shown, why)
                .help("choose another `out`, or delete the folder if nothing in it is yours"),
        ),
        Ok(changes) => {
            built.stray = changes.foreign.len();
            findings.diagnostics.extend(stray(&shown, &changes.foreign, mode));
            if mode == Mode::Check {
                findings.diagnostics.extend(stale(&existing, &shown, changes));
            }
        }
    }
    diagnostics.extend(findings.finish(&config, options.strict).0);
    if let (Ok(changes), Mode::Write, false) = (changes, mode, diagnostics.iter().any(Diagnostic::is_error)) {
        artifact::apply(&out, &existing, &changes, started)?;
        (built.written, built.removed) = (changes.write.len(), changes.remove.len());
    }
    Ok(built)
}

/// The project that built the artifact in `out`, unless that is the one in `home`, perhaps moved.
fn other_owner(existing: &Existing, out: &Path, home: &Path, project: &Project) -> Option<String> {
    let builder = existing.builder()?;
    let theirs = resolve(&out.join(&builder.project)).ok().filter(|theirs| theirs != home)?;
    if super::is_project(&theirs) {
        return Some(format!("in `{}`", way_back(&theirs, home).ok()?));
    }
    let name = builder.name.filter(|name| project.name.as_ref() != Some(name))?;
    Some(format!("named `{name}`"))
}

/// No build removes these, so none is advised.
fn stray(shown: &str, paths: &[&str], mode: Mode) -> Option<Diagnostic> {
    let line =
        |path: &&str| format!("\n  {} was not written by a build", printable(&paths::join(shown, path)));
    let mut lines: String = paths.iter().take(LISTED).map(line).collect();
    lines.extend((paths.len() > LISTED).then(|| format!("\n  and {} more", paths.len() - LISTED)));
    (!paths.is_empty()).then(|| {
        Diagnostic::about(
            Code::StrayFile,
            shown,
            format_args!("holds {}", counted(paths.len(), "stray file")),
        )
        .severity(if mode == Mode::Check { Severity::Error } else { Severity::Warning })
        .help(format!("move each one out, or delete it{lines}"))
    })
}

fn stale(existing: &Existing, shown: &str, changes: &Changes<'_>) -> Option<Diagnostic> {
    let written = changes.write.iter().map(|file| ("differs", file.path.as_str()));
    let left = changes.remove.iter().map(|path| ("is left over", *path));
    let differences: Vec<String> =
        written.chain(left).map(|(how, path)| format!("\n  {path} {how}")).collect();
    if differences.is_empty() && !changes.interrupted {
        return None;
    }
    let (predicate, detail) = match existing.builder().map(|builder| builder.generator) {
        _ if !existing.present => ("has not been built".to_owned(), String::new()),
        _ if changes.interrupted => ("was left by a build that did not finish".to_owned(), String::new()),
        Some(version) if version != GENERATOR => (
            format!("was built by agentbake {version}, and this is {GENERATOR}"),
            ", or use one version everywhere".to_owned(),
        ),
        _ => (format!("is out of date in {}", counted(differences.len(), "file")), differences.concat()),
    };
    Some(
        Diagnostic::about(Code::StaleArtifact, shown, predicate)
            .help(format!("run `agentbake build`{detail}")),
    )
}
