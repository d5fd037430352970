//! The stages of one compilation, in their order.

use std::path::{Path, PathBuf};

use agentbake_ir::{Backend, Code, Diagnostic, Project, Span, Spanned};
use itertools::Itertools;

use crate::config::Config;
use crate::findings::Findings;
use crate::frontend::{Declared, Frontend, Overlay, Subject};
use crate::lint::{self, ignored_artifact, missing_requirement};
use crate::resolve::{self, Resolved};
use crate::source::{Disk, FileSystem, Folder, Reader};
use crate::{Result, check, layout, limits, lock, paths};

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
    /// Errors first, in a stable order.
    pub diagnostics: Vec<Diagnostic>,
    /// Where the artifact goes.
    pub out: PathBuf,
    /// The folders that were read, with links resolved.
    pub sources: Vec<PathBuf>,
    /// Every skill and server that the files declare, whether or not it is wired.
    pub declared: Declared,
}

impl Compilation {
    pub fn is_ok(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Check,
    /// A check that keeps the repairs of installed packages, to say why they are not made.
    Fix,
    Build,
}

/// How much of the sources a build holds in memory, to write it without reading it again.
const BUILD_MEMORY: u64 = 16 * limits::MIB;

pub fn run(folder: &Path, options: &Options, purpose: Purpose) -> Result<Compilation> {
    run_in(&Disk, folder, options, purpose).map(|(compilation, _)| compilation)
}

/// [`run`] on any file system. The settings are for a caller that has findings of its own to add.
pub fn run_in(
    fs: &dyn FileSystem,
    folder: &Path,
    options: &Options,
    purpose: Purpose,
) -> Result<(Compilation, Config)> {
    let folder = &Folder::open(fs, folder)?;
    let subject = if options.overlay.is_some() { Subject::Project } else { Subject::of(folder) };
    let mut findings = Findings::default();
    let config = Config::read(folder, &mut findings);
    // Without its configuration, a project's excluded paths would be read and misreported.
    let is_readable = config.is_some();
    let mut config = config.unwrap_or_default();
    if let Some(settings) =
        options.overlay.as_ref().and_then(|it| config.plugins.get_mut(it.enable.as_ref()?))
    {
        settings.value.disabled = false;
    }

    let mut resolved = Resolved::default();
    if subject != Subject::Project && purpose == Purpose::Build {
        findings.report(subject.not_a_project());
    } else if is_readable {
        resolved = read(folder, subject, &config, options, purpose, &mut findings);
        judge(folder, &resolved.project, config.tool_budget, &mut findings);
    }
    let Resolved { mut project, declared, sources } = resolved;
    configure(&mut project, &config, options);

    let written_out = config.out.as_ref().filter(|_| options.out.is_none());
    let out = options
        .out
        .clone()
        .unwrap_or_else(|| folder.path.join(written_out.map_or("baked", |out| &out.value)));
    if subject == Subject::Project {
        findings.diagnostics.extend(overlap(folder, &out, &sources, written_out)?);
        if options.deployment && is_readable {
            findings.diagnostics.extend(deployment(folder, &out, &project)?);
        }
    }
    if purpose != Purpose::Fix {
        lock::withdraw_repairs(folder, &mut findings.diagnostics);
    }
    let diagnostics;
    (diagnostics, project.skipped) = findings.finish(&config, options.strict);
    Ok((Compilation { project, diagnostics, out, sources, declared }, config))
}

/// What the files in `folder` declare, with the settings and the lock files applied.
fn read(
    folder: &Folder<'_>,
    subject: Subject,
    config: &Config,
    options: &Options,
    purpose: Purpose,
    findings: &mut Findings,
) -> Resolved {
    let excluded = config.exclude.iter().map(|path| path.value.clone()).collect();
    let reader =
        &Reader::of_project(folder.fs, excluded, if purpose == Purpose::Build { BUILD_MEMORY } else { 0 });
    let (named, needs_skills) = (&config.named_ignored(), &|plugin: &str| config.needs_skills(plugin));
    let frontend = Frontend { folder, reader, named, needs_skills, overlay: options.overlay.as_ref() };
    let mut resolved = resolve::run(frontend.read(subject, findings), config, options.keep_going, findings);
    if subject == Subject::Project {
        let faults = resolve::locked::verify(folder, config, &mut resolved);
        // A package command is there to settle these.
        findings.diagnostics.extend(faults.into_iter().filter(|_| options.overlay.is_none()));
        if !options.ignore_pins {
            resolve::pins::attach(folder, &mut resolved, findings);
        }
    }
    resolve::names::check(folder, &resolved, config, findings);
    resolved
}

/// Runs the checks and lints of the whole project, and looks up for them what they ask of its files.
fn judge(folder: &Folder<'_>, project: &Project, tool_budget: u32, findings: &mut Findings) {
    let differing = resolve::copies::differing(folder.fs, project);
    findings.diagnostics.extend(check::conflicts::check(project, &differing));
    findings.diagnostics.extend(check::tools::check(project, tool_budget));
    let present = lint::project_paths(project).filter(|path| folder.exists(path)).collect();
    findings.diagnostics.extend(lint::servers(project, &present));
    let is_empty =
        project.plugins.is_empty() && project.own.skills.is_empty() && project.own.servers.is_empty();
    if is_empty && findings.is_only_advice() {
        findings.report(nothing_to_compile(folder.path));
    }
}

/// What would go wrong once the artifact in `out` is deployed.
fn deployment(folder: &Folder<'_>, out: &Path, project: &Project) -> Result<Vec<Diagnostic>> {
    let text = |name| folder.text(name, limits::PARSED_BYTES).transpose();
    let requirements = missing_requirement::FILES.into_iter().find_map(text).and_then(Result::ok);
    let mut found =
        Vec::from_iter(requirements.and_then(|it| missing_requirement::check(&it, &project.backends)));
    let ignore_files: Vec<_> = ignored_artifact::FILES.into_iter().filter_map(text).flatten().collect();
    if !ignore_files.is_empty()
        && let Ok(inside) = folder.fs.resolve(out)?.strip_prefix(folder.fs.resolve(folder.path)?)
        && let Some(inside) = paths::portable(inside)
    {
        found.extend(ignored_artifact::check(&ignore_files, &inside, project));
    }
    Ok(found)
}

/// The fault to report if `out` holds the project, or holds or lies in any of its sources.
fn overlap(
    folder: &Folder<'_>,
    out: &Path,
    sources: &[PathBuf],
    setting: Option<&Spanned<String>>,
) -> Result<Option<Diagnostic>> {
    let resolve = |path: &Path| folder.fs.resolve(path);
    let (home, resolved) = (resolve(folder.path)?, resolve(out)?);
    let fixed = layout::inputs().map(|name| resolve(&home.join(name))).collect::<Result<Vec<_>>>()?;
    let overlaps = home.starts_with(&resolved)
        || fixed
            .iter()
            .chain(sources)
            .any(|source| source.starts_with(&resolved) || resolved.starts_with(source));
    Ok(overlaps.then(|| {
        let shown =
            setting.map_or_else(|| out.to_string_lossy().into_owned(), |setting| setting.value.clone());
        Diagnostic::new(Code::InvalidOut, format!("the output folder `{shown}` overlaps the sources"))
            .label(&setting.map_or_else(|| Span::of_path(&shown), |setting| setting.span.clone()), "")
            .help("use a folder of its own, such as `baked`")
    }))
}

/// Gives `project` its settings. An option wins over the file.
fn configure(project: &mut Project, config: &Config, options: &Options) {
    project.name.clone_from(&config.name);
    project.tool_budget = config.tool_budget;
    let backends = if options.backends.is_empty() { &config.backends } else { &options.backends };
    project.backends = backends.iter().copied().sorted().dedup().collect();
}

fn nothing_to_compile(folder: &Path) -> Diagnostic {
    let places = "skills/*/SKILL.md, mcp/*.{json,toml,py}, plugins/*/ and agent-plugins/*/";
    Diagnostic::new(Code::NothingToCompile, format!("there is nothing to compile in `{}`", folder.display()))
        .help(format!("looked for {places}; `agentbake init` starts a project"))
}
