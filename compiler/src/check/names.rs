//! Every name in `agentbake.toml` must match something: a typo must not turn a setting off.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use agentbake_ir::{Code, Diagnostic, Server, Span, Spanned};

use crate::config::{self, Config};
use crate::findings::Findings;
use crate::frontend::{Roster, Survey};
use crate::suggest::{self, Budget};
use crate::{paths, source};

pub fn check(folder: &Path, survey: &Survey, config: &Config, findings: &mut Findings) {
    let mut names =
        Names { folder, survey, config, findings, budget: Budget::default(), listings: HashMap::new() };
    names.paths();
    names.plugins();
    names.servers();
    names.skills();
}

struct Names<'a> {
    folder: &'a Path,
    survey: &'a Survey,
    config: &'a Config,
    findings: &'a mut Findings,
    budget: Budget,
    /// The sorted entries of each folder that has been listed.
    listings: HashMap<&'a str, Vec<String>>,
}

fn unknown(message: String, span: &Span, help: String) -> Diagnostic {
    Diagnostic::new(Code::UnknownName, message).label(span, "matches nothing").help(help)
}

impl<'a> Names<'a> {
    fn unknown(&mut self, message: String, name: &str, span: &Span, known: &BTreeSet<String>) {
        let help = self.budget.help(name, known.iter().map(String::as_str));
        self.findings.report(unknown(message, span, help));
    }

    fn absent_plugin(&mut self, name: &str, span: &Span) {
        let Survey { project, rosters, .. } = self.survey;
        let near = self.budget.spend().then(|| {
            let by_folder = project.plugins.iter().find(|plugin| paths::split(&plugin.folder).1 == name);
            let by_name = || suggest::nearest(name, rosters.keys().flatten().map(String::as_str));
            by_folder.map(|plugin| plugin.name.value.as_str()).or_else(by_name)
        });
        let help = match near.flatten() {
            Some(near) => format!("did you mean `{near}`?"),
            None => {
                "install the plugin or remove the table; a plugin goes by the name in its manifest".to_owned()
            }
        };
        let fault = Diagnostic::new(Code::AbsentPlugin, format!("there is no plugin `{name}`"));
        self.findings.report(fault.label(span, "this table has no effect").help(help));
    }

    fn paths(&mut self) {
        for path in &self.config.exclude {
            if self.exists(path, "exclude", "exclude") {
                self.findings.skip(&path.value, Code::Excluded, "it is in `exclude`");
            }
        }
        // Git does not bring these to a new checkout, and a build without them would not work.
        for path in &self.config.bake_ignored {
            self.exists(path, config::BAKE_IGNORED, "bake");
        }
    }

    /// Reports a `path` under `key` that is not there.
    fn exists(&mut self, path: &'a Spanned<String>, key: &str, verb: &str) -> bool {
        let (parent, name) = paths::split(&path.value);
        // Listing the folder tells letter case apart on every file system.
        let list = || source::names(&self.folder.join(parent)).unwrap_or_default();
        let siblings = self.listings.entry(parent).or_insert_with(list);
        if siblings.binary_search_by(|sibling| sibling.as_str().cmp(name)).is_ok() {
            return true;
        }
        let help = match self.budget.help(name, siblings.iter().map(String::as_str)) {
            _ if name.contains('*') => format!("list each path: `{key}` takes no patterns"),
            help if key == config::BAKE_IGNORED => {
                format!("{help}\nif a build step makes it, run that first")
            }
            help => help,
        };
        self.findings.report(unknown(format!("there is no `{}` to {verb}", path.value), &path.span, help));
        false
    }

    fn plugins(&mut self) {
        for (plugin, settings) in &self.config.plugins {
            let Some(roster) = self.survey.rosters.get(&Some(plugin.clone())) else {
                self.absent_plugin(plugin, &settings.key);
                continue;
            };
            let skills =
                settings.exclude_skills.iter().chain(settings.rename_skills.iter().map(|(old, _)| old));
            let skills = skills.filter(|_| roster.has_skills).map(|name| ("skill", name, &roster.skills));
            let servers = settings.exclude_servers.iter().filter(|_| !roster.partial);
            let servers = servers.map(|name| ("server", name, &roster.servers));
            for (kind, name, known) in
                skills.chain(servers).filter(|(_, name, known)| !known.contains(&name.value))
            {
                let message = format!("plugin `{plugin}` has no {kind} `{}`", name.value);
                self.unknown(message, &name.value, &name.span, known);
            }
        }
    }

    fn servers(&mut self) {
        let rosters = &self.survey.rosters;
        let ids = rosters.iter().flat_map(|(plugin, roster)| {
            roster.servers.iter().map(|name| Server::id(plugin.as_deref(), name))
        });
        let ids: BTreeSet<String> = ids.collect();
        for (id, settings) in self.config.servers.iter().filter(|(id, _)| !ids.contains(*id)) {
            let plugin = id.split_once('/').map(|(plugin, _)| plugin.to_owned());
            let guards = settings.policy.guards();
            match (rosters.get(&plugin), &plugin) {
                // A package builds on without a file that it could not read, so a slip must not hide there.
                (Some(roster), _) if roster.partial && !(guards && is_slip(id, roster)) => {}
                (None, Some(plugin)) if !guards => self.absent_plugin(plugin, &settings.key),
                _ => self.unknown(format!("there is no server `{id}`"), id, &settings.key, &ids),
            }
        }
    }

    fn skills(&mut self) {
        let Self { survey, config, .. } = *self;
        // Where a plugin could not be read at all, any name may be one of its skills.
        if config.skills.is_empty() || survey.rosters.values().any(|roster| !roster.has_skills) {
            return;
        }
        let mut known: BTreeSet<String> =
            survey.rosters.values().flat_map(|roster| roster.skills.iter().cloned()).collect();
        // A renamed skill goes by its new name alone.
        let renamed = || config.plugins.values().flat_map(|settings| &settings.rename_skills);
        renamed().for_each(|(old, _)| _ = known.remove(&old.value));
        known.extend(renamed().map(|(_, new)| new.value.to_string()));
        known.extend(survey.project.skills().map(|skill| skill.item.name.value.to_string()));
        for (name, settings) in config.skills.iter().filter(|(name, _)| !known.contains(*name)) {
            self.unknown(format!("there is no skill `{name}`"), name, &settings.key, &known);
        }
    }
}

/// Whether the id of a plugin's server nearly names one in `roster`.
fn is_slip(id: &str, roster: &Roster) -> bool {
    let known = roster.servers.iter().map(String::as_str);
    id.split_once('/').is_some_and(|(_, name)| suggest::nearest(name, known).is_some())
}
