//! Every name in `agentbake.toml` must match something: a typo must not turn a setting off.

use std::collections::{BTreeSet, HashMap};

use agentbake_ir::{Code, Diagnostic, Server, Span, Spanned};

use super::Resolved;
use crate::config::{self, Config};
use crate::findings::Findings;
use crate::frontend::Package;
use crate::paths;
use crate::source::Folder;
use crate::suggest::{self, Budget};

pub fn check(folder: &Folder<'_>, resolved: &Resolved, config: &Config, findings: &mut Findings) {
    let mut names =
        Names { folder, resolved, config, findings, budget: Budget::default(), listings: HashMap::new() };
    names.paths();
    names.plugins();
    names.servers();
    names.skills();
}

struct Names<'a> {
    folder: &'a Folder<'a>,
    resolved: &'a Resolved,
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
    fn unknown(&mut self, message: String, name: &str, span: &Span, known: &BTreeSet<&str>) {
        let help = self.budget.help(name, known.iter().copied());
        self.findings.report(unknown(message, span, help));
    }

    fn absent_plugin(&mut self, name: &str, span: &Span) {
        let Resolved { project, declared, .. } = self.resolved;
        let near = self.budget.spend().then(|| {
            let by_folder = project.plugins.iter().find(|plugin| paths::split(&plugin.folder).1 == name);
            let by_name = || suggest::nearest(name, declared.0.iter().filter_map(|it| it.name.as_deref()));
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
        let siblings = self.listings.entry(parent).or_insert_with(|| self.folder.list(parent));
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
        for (plugin, Spanned { value: settings, span }) in &self.config.plugins {
            let packages = self.resolved.declared.named(Some(plugin));
            if packages.is_empty() {
                self.absent_plugin(plugin, span);
                continue;
            }
            let mut require = |kind: &str, names: Vec<&Spanned<String>>, known: BTreeSet<&str>| {
                for Spanned { value: name, span } in
                    names.into_iter().filter(|it| !known.contains(&*it.value))
                {
                    self.unknown(format!("plugin `{plugin}` has no {kind} `{name}`"), name, span, &known);
                }
            };
            if packages.iter().any(|package| package.skills.is_some()) {
                let names =
                    settings.exclude_skills.iter().chain(settings.rename_skills.iter().map(|(old, _)| old));
                require("skill", names.collect(), packages.iter().flat_map(Package::skill_names).collect());
            }
            if packages.iter().all(|package| package.has_all_servers) {
                let known = packages.iter().flat_map(Package::server_names).collect();
                require("server", settings.exclude_servers.iter().collect(), known);
            }
        }
    }

    fn servers(&mut self) {
        let declared = &self.resolved.declared;
        let ids = declared
            .0
            .iter()
            .flat_map(|it| it.server_names().map(|name| Server::id(it.name.as_deref(), name)));
        let ids: Vec<String> = ids.collect();
        let ids: BTreeSet<&str> = ids.iter().map(String::as_str).collect();
        for (id, settings) in self.config.servers.iter().filter(|(id, _)| !ids.contains(id.as_str())) {
            let (plugin, name) = id.split_once('/').unzip();
            let (packages, guards) = (declared.named(plugin), settings.value.policy.guards());
            // A package builds on without a file that it could not read, so a slip must not hide there.
            let is_slip =
                |name| suggest::nearest(name, packages.iter().flat_map(Package::server_names)).is_some();
            match plugin {
                _ if !(declared.lacks_server(id) || (guards && name.is_some_and(is_slip))) => {}
                Some(plugin) if packages.is_empty() && !guards => self.absent_plugin(plugin, &settings.span),
                _ => self.unknown(format!("there is no server `{id}`"), id, &settings.span, &ids),
            }
        }
    }

    fn skills(&mut self) {
        let Self { resolved: Resolved { project, declared, .. }, config, .. } = *self;
        // Where a plugin could not be read at all, any name may be one of its skills.
        if config.skills.is_empty() || declared.0.iter().any(|package| package.skills.is_none()) {
            return;
        }
        let mut known: BTreeSet<&str> = declared.0.iter().flat_map(Package::skill_names).collect();
        // A renamed skill goes by its new name alone.
        let renamed = || config.plugins.values().flat_map(|settings| &settings.value.rename_skills);
        renamed().for_each(|(old, _)| _ = known.remove(old.value.as_str()));
        known.extend(renamed().map(|(_, new)| new.value.as_str()));
        known.extend(project.skills().map(|skill| skill.item.name.value.as_str()));
        for (name, settings) in config.skills.iter().filter(|(name, _)| !known.contains(name.as_str())) {
            self.unknown(format!("there is no skill `{name}`"), name, &settings.span, &known);
        }
    }
}
