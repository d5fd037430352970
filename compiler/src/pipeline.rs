//! The stages of one compilation, in their order.

use std::path::Path;

use agentbake_ir::{Code, Diagnostic, Project};

use crate::config::Config;
use crate::driver::{artifact, package};
use crate::findings::Findings;
use crate::frontend::{Frontend, Subject, Survey};
use crate::source::{self, Disk};
use crate::{Compilation, During, Options, Result, check, limits, lint, pins};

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
    run_configured(folder, options, purpose).map(|(compilation, _)| compilation)
}

/// [`run`], for a caller that has findings of its own to add.
pub fn run_configured(folder: &Path, options: &Options, purpose: Purpose) -> Result<(Compilation, Config)> {
    let names = source::names(folder).during("read", folder)?;
    let subject = if options.overlay.is_some() { Subject::Project } else { Subject::of(folder, &names) };
    let mut findings = Findings::default();
    let config = Config::read(folder, &names, &mut findings);
    // Without its configuration, a project's excluded paths would be read and misreported.
    let is_readable = config.is_some();
    let mut config = config.unwrap_or_default();
    options.overlay.iter().for_each(|overlay| overlay.configure(&mut config));

    let mut survey = Survey::default();
    if subject != Subject::Project && purpose == Purpose::Build {
        findings.report(subject.not_a_project());
    } else if is_readable {
        let excluded = config.exclude.iter().map(|path| path.value.clone()).collect();
        let disk = Disk::new(excluded, if purpose == Purpose::Build { BUILD_MEMORY } else { 0 });
        survey = examine(
            Frontend { disk: &disk, config: &config, options },
            folder,
            &names,
            subject,
            &mut findings,
        );
    }
    let Survey { mut project, sources, rosters } = survey;
    configure(&mut project, &config, options);

    let written_out = config.out.as_ref().filter(|_| options.out.is_none());
    let out =
        options.out.clone().unwrap_or_else(|| folder.join(written_out.map_or("baked", |out| &out.value)));
    if subject == Subject::Project {
        findings.diagnostics.extend(artifact::overlap(folder, &out, &sources, written_out)?);
        if options.deployment && is_readable {
            findings.diagnostics.extend(lint::deployment(folder, &out, &project));
        }
    }
    if purpose != Purpose::Fix {
        crate::driver::fix::withdraw(folder, &mut findings.diagnostics);
    }
    let diagnostics;
    (diagnostics, project.skipped) = findings.finish(&config, options.strict);
    Ok((Compilation { project, diagnostics, out, sources, rosters }, config))
}

/// Reads the sources in `folder`, whose entries are `names`, and judges them as a whole.
fn examine(
    frontend: Frontend<'_>,
    folder: &Path,
    names: &[String],
    subject: Subject,
    findings: &mut Findings,
) -> Survey {
    let Frontend { config, options, .. } = frontend;
    let mut survey = frontend.read(folder, names, subject, findings);
    if subject == Subject::Project {
        let faults = package::verify(folder, config, &mut survey);
        // A package command is there to settle these.
        findings.diagnostics.extend(faults.into_iter().filter(|_| options.overlay.is_none()));
        if !options.ignore_pins {
            pins::attach(folder, names, &mut survey, findings);
        }
        findings.diagnostics.extend(lint::layout(folder, names, config));
    }
    check::run(folder, &survey, config, findings);
    findings.diagnostics.extend(lint::servers(folder, &survey.project));
    if survey.is_empty() && findings.is_only_advice() {
        findings.report(nothing_to_compile(folder));
    }
    survey
}

/// Gives `project` its settings. An option wins over the file.
fn configure(project: &mut Project, config: &Config, options: &Options) {
    project.name.clone_from(&config.name);
    project.tool_budget = config.tool_budget;
    project.backends.clone_from(if options.backends.is_empty() {
        &config.backends
    } else {
        &options.backends
    });
    project.backends.sort();
    project.backends.dedup();
}

fn nothing_to_compile(folder: &Path) -> Diagnostic {
    let places = "skills/*/SKILL.md, mcp/*.{json,toml,py}, plugins/*/ and agent-plugins/*/";
    Diagnostic::new(Code::NothingToCompile, format!("there is nothing to compile in `{}`", folder.display()))
        .help(format!("looked for {places}; `agentbake init` starts a project"))
}
