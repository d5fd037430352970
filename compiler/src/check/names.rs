//! Every name in `agentbake.toml` must match something: a typo must not turn a setting off.

use std::collections::BTreeSet;
use std::path::Path;

use agentbake_ir::{Code, Diagnostic, Server, Span};

use crate::config::Config;
use crate::findings::Findings;
use crate::frontend::{Roster, Survey};
use crate::{paths, source, suggest};

pub fn check(folder: &Path, survey: &Survey, config: &Config, findings: &mut Findings) {
    excludes(folder, config, findings);
    plugins(survey, config, findings);
    servers(survey, config, findings);
    skills(survey, config, findings);
}

fn unknown<'a>(
    message: String,
    name: &str,
    span: &Span,
    known: impl IntoIterator<Item = &'a String>,
) -> Diagnostic {
    Diagnostic::new(Code::UnknownName, message)
        .label(span, "matches nothing")
        .help(suggest::help(name, known.into_iter().map(String::as_str)))
}

fn absent_plugin(survey: &Survey, name: &str, span: &Span) -> Diagnostic {
    let by_folder = survey.project.plugins.iter().find(|plugin| paths::split(&plugin.folder).1 == name);
    let near = || suggest::nearest(name, survey.rosters.keys().flatten().map(String::as_str));
    let help = match by_folder.map(|plugin| plugin.name.value.as_str()).or_else(near) {
        Some(near) => format!("did you mean `{near}`?"),
        None => {
            "install the plugin or remove the table; a plugin goes by the name in its manifest".to_owned()
        }
    };
    Diagnostic::new(Code::AbsentPlugin, format!("there is no plugin `{name}`"))
        .label(span, "this table has no effect")
        .help(help)
}

fn excludes(folder: &Path, config: &Config, findings: &mut Findings) {
    for path in &config.exclude {
        let (parent, name) = paths::split(&path.value);
        // Listing the folder tells letter case apart on every file system.
        let siblings = source::names(&folder.join(parent)).unwrap_or_default();
        if siblings.iter().any(|sibling| sibling == name) {
            findings.skip(&path.value, Code::Excluded, "it is in `exclude`");
        } else {
            let fault =
                unknown(format!("there is no `{}` to exclude", path.value), name, &path.span, &siblings);
            findings.report(if name.contains('*') {
                fault.help("list each path: `exclude` takes no patterns")
            } else {
                fault
            });
        }
    }
}

fn plugins(survey: &Survey, config: &Config, findings: &mut Findings) {
    for (plugin, settings) in &config.plugins {
        let Some(roster) = survey.rosters.get(&Some(plugin.clone())) else {
            findings.report(absent_plugin(survey, plugin, &settings.key));
            continue;
        };
        let skills = settings.exclude_skills.iter().chain(settings.rename_skills.iter().map(|(old, _)| old));
        let skills = skills.map(|name| ("skill", name, &roster.skills));
        let servers = settings.exclude_servers.iter().map(|name| ("server", name, &roster.servers));
        for (kind, name, known) in
            skills.chain(servers).filter(|(_, name, known)| !roster.partial && !known.contains(&name.value))
        {
            findings.report(unknown(
                format!("plugin `{plugin}` has no {kind} `{}`", name.value),
                &name.value,
                &name.span,
                known,
            ));
        }
    }
}

fn servers(survey: &Survey, config: &Config, findings: &mut Findings) {
    let ids = survey
        .rosters
        .iter()
        .flat_map(|(plugin, roster)| roster.servers.iter().map(|name| Server::id(plugin.as_deref(), name)));
    let ids: BTreeSet<String> = ids.collect();
    for (id, settings) in config.servers.iter().filter(|(id, _)| !ids.contains(*id)) {
        let plugin = id.split_once('/').map(|(plugin, _)| plugin.to_owned());
        let guards = settings.policy.guards();
        match (survey.rosters.get(&plugin), &plugin) {
            // A package builds on without a file that it could not read, so a slip must not hide there.
            (Some(roster), _) if roster.partial && !(guards && is_slip(id, roster)) => {}
            (None, Some(plugin)) if !guards => findings.report(absent_plugin(survey, plugin, &settings.key)),
            _ => findings.report(unknown(format!("there is no server `{id}`"), id, &settings.key, &ids)),
        }
    }
}

/// Whether the id of a plugin's server nearly names one in `roster`.
fn is_slip(id: &str, roster: &Roster) -> bool {
    let known = roster.servers.iter().map(String::as_str);
    id.split_once('/').is_some_and(|(_, name)| suggest::nearest(name, known).is_some())
}

fn skills(survey: &Survey, config: &Config, findings: &mut Findings) {
    if config.skills.is_empty() {
        return;
    }
    let mut known: BTreeSet<String> =
        survey.rosters.values().flat_map(|roster| roster.skills.iter().cloned()).collect();
    // A renamed skill goes by its new name alone.
    for (old, new) in config.plugins.values().flat_map(|settings| &settings.rename_skills) {
        known.remove(&old.value);
        known.insert(new.value.to_string());
    }
    known.extend(survey.project.skills().map(|skill| skill.item.name.value.to_string()));
    let is_partial = survey.rosters.values().any(|roster| roster.partial);
    for (name, settings) in config.skills.iter().filter(|(name, _)| !known.contains(*name) && !is_partial) {
        findings.report(unknown(format!("there is no skill `{name}`"), name, &settings.key, &known));
    }
}
