//! agentbake as a library: source → syntax → frontend → check → artifact.
//!
//! [`compile`] reads a project and reports every fault. [`build`] also writes its artifact.
//! Neither starts a process nor opens a socket.

pub mod artifact;
pub mod atomic;
pub mod baked;
mod check;
pub mod config;
mod error;
mod findings;
pub mod fix;
mod frontend;
pub mod init;
pub mod limits;
mod lint;
pub mod package;
pub mod paths;
pub mod pins;
pub mod platform;
pub mod rules;
pub mod secret;
pub mod source;
pub mod suggest;
pub mod syntax;

use std::path::{Path, PathBuf};

use agentbake_ir::{Backend, Code, Diagnostic, Project};

pub use crate::artifact::{Built, Mode};
use crate::config::Config;
pub use crate::error::{During, Error, Result};
use crate::findings::Findings;
pub use crate::frontend::{Overlay, SOURCE_FOLDERS};
use crate::frontend::{Subject, Survey};
use crate::source::Disk;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// In place of `backends` in `agentbake.toml`, unless empty.
    pub backends: Vec<Backend>,
    /// In place of `out` in `agentbake.toml`.
    pub out: Option<PathBuf>,
    /// Warnings count as errors.
    pub strict: bool,
    /// A rejected plugin is skipped, and the rest is built.
    pub keep_going: bool,
    /// When a build last found or left the artifact whole. A watcher sets it, and its files that
    /// are older are not read again.
    pub verified: Option<std::time::SystemTime>,
    /// Also judge the files beside the sources that decide what a deployment gets.
    pub deployment: bool,
    /// `tools.lock` is not read.
    pub ignore_pins: bool,
    /// A staged package, read as part of the project.
    pub overlay: Option<Overlay>,
}

#[derive(Default)]
pub struct Compilation {
    /// As much as could be read. It is whole only if [`Self::is_ok`].
    pub project: Project,
    /// Errors first, in a stable order, with credentials masked.
    pub diagnostics: Vec<Diagnostic>,
    /// Where the artifact goes.
    pub out: PathBuf,
    /// The folders that were read, with links resolved.
    pub sources: Vec<PathBuf>,
    /// What each plugin, or with `None` the project, declares, whether or not it is wired.
    pub rosters: std::collections::BTreeMap<Option<String>, frontend::Roster>,
}

impl Compilation {
    pub fn is_ok(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Reads and checks the project, plugin or skill in `folder`, and writes nothing.
pub fn compile(folder: &Path, options: &Options) -> Result<Compilation> {
    run(folder, options, Purpose::Check)
}

/// Compiles the project in `folder` and, if it has no error, writes its artifact.
pub fn build(folder: &Path, options: &Options, mode: Mode) -> Result<Built> {
    if mode == Mode::Write {
        package::recover(folder)?;
    }
    artifact::build(folder, options, mode)
}

/// Whether an entry of the project's folder with this name can change the artifact.
pub fn is_input(name: &str) -> bool {
    SOURCE_FOLDERS
        .into_iter()
        .chain([config::FILE, pins::FILE])
        .any(|input| input.eq_ignore_ascii_case(name))
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Check,
    Build,
}

/// How much of the sources a build holds in memory, to write it without reading it again.
const BUILD_MEMORY: u64 = 32 * limits::MIB;

fn run(folder: &Path, options: &Options, purpose: Purpose) -> Result<Compilation> {
    let names = source::names(folder).during("read", folder)?;
    let subject = if options.overlay.is_some() { Subject::Project } else { Subject::of(folder, &names) };
    let mut findings = Findings::default();
    let mut survey = Survey::default();

    // Without its configuration, a project's excluded paths would be read and misreported.
    let (mut config, readable) = match Config::read(folder, &names, &mut findings) {
        Some(config) => (config, true),
        None => (Config::default(), false),
    };
    options.overlay.iter().for_each(|overlay| overlay.configure(&mut config));
    if subject != Subject::Project && purpose == Purpose::Build {
        findings.report(subject.not_a_project());
    } else if readable {
        let excluded = config.exclude.iter().map(|path| path.value.clone()).collect();
        let disk = Disk::new(excluded, if purpose == Purpose::Build { BUILD_MEMORY } else { 0 });
        survey = frontend::Frontend { disk: &disk, config: &config, options }.read(
            folder,
            &names,
            subject,
            &mut findings,
        );
        if subject == Subject::Project && !options.ignore_pins {
            pins::attach(folder, &names, &mut survey, &mut findings);
        }
        check::run(folder, &survey, &config, &mut findings);
        findings.diagnostics.extend(lint::servers(folder, &survey.project));
        if subject == Subject::Project {
            findings.diagnostics.extend(lint::layout(folder, &names, &config));
        }
        if survey.is_empty() && findings.is_only_advice() {
            findings.report(
                Diagnostic::new(Code::NothingToCompile, format!("there is nothing to compile in `{}`", folder.display()))
                    .help("looked for skills/*/SKILL.md, mcp/*.{json,toml,py}, plugins/*/ and agent-plugins/*/; `agentbake init` starts a project"),
            );
        }
    }

    let Survey { mut project, sources, rosters, .. } = survey;
    let out = options
        .out
        .clone()
        .unwrap_or_else(|| folder.join(config.out.as_ref().map_or("baked", |out| &out.value)));
    if subject == Subject::Project {
        findings.diagnostics.extend(artifact::overlap(
            folder,
            &out,
            &sources,
            config.out.as_ref().filter(|_| options.out.is_none()),
        )?);
    }
    project.name.clone_from(&config.name);
    project.tool_budget = config.tool_budget;
    project.backends =
        if options.backends.is_empty() { config.backends.clone() } else { options.backends.clone() };
    project.backends.sort();
    project.backends.dedup();
    if options.deployment && subject == Subject::Project && readable {
        findings.diagnostics.extend(lint::deployment(folder, &out, &project));
    }
    let diagnostics;
    (diagnostics, project.skipped) = findings.finish(&config, options.strict);
    Ok(Compilation { project, diagnostics, out, sources, rosters })
}
