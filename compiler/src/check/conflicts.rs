//! Plugins, skills and servers that would shadow each other, and the settings that part them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use agentbake_ir::text::listed;
use agentbake_ir::{Code, Diagnostic, Plugin, Project, Server, Setting, Skill, Span, WithPlugin};
use indexmap::IndexMap;

use super::identity::Identity;

/// `differing` are the names of the skills that are no exact copies of each other.
pub fn check(project: &Project, differing: &HashSet<&str>) -> Vec<Diagnostic> {
    let mut conflicts = Conflicts::default();
    for plugins in clashes(project.plugins.iter(), |plugin| plugin_key(plugin.name.value.as_str())) {
        conflicts.plugins(&plugins);
    }
    for skills in clashes(project.skills(), |skill| &skill.item.name.value) {
        conflicts.skills(skills, differing);
    }
    for servers in clashes(project.servers(), Identity::of) {
        conflicts.connections(servers);
    }
    let mut prefixes: BTreeSet<String> =
        project.servers().map(|server| prefix_key(&server.item.prefix())).collect();
    let prefixed = project.servers().filter(|server| !server.item.prefix().is_empty());
    for servers in clashes(prefixed, |server| prefix_key(&server.item.prefix())) {
        conflicts.prefixes(servers, &mut prefixes);
    }
    conflicts.found
}

/// The groups of two or more items with one key, in the order that they first appear.
fn clashes<T: Copy, K: Eq + Hash>(items: impl Iterator<Item = T>, key: impl Fn(T) -> K) -> Vec<Vec<T>> {
    let mut groups: IndexMap<K, Vec<T>> = IndexMap::new();
    items.for_each(|item| groups.entry(key(item)).or_default().push(item));
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// Each plugin gets a folder, and some file systems ignore letter case.
pub fn plugin_key(name: &str) -> String {
    name.to_ascii_lowercase()
}

/// Model providers and people alike take `a-b` for `a_b`.
pub fn prefix_key(prefix: &str) -> String {
    prefix.replace('-', "_")
}

fn number(count: usize) -> String {
    if count == 2 { "two".to_owned() } else { count.to_string() }
}

/// The suggestions of one run must work together, so each remembers what earlier ones take away.
#[derive(Default)]
struct Conflicts<'a> {
    found: Vec<Diagnostic>,
    dropped_plugins: BTreeSet<&'a str>,
    /// By address, for two items may have one name.
    dropped_items: HashMap<usize, Setting>,
}

impl<'a> Conflicts<'a> {
    fn plugins(&mut self, plugins: &[&'a Plugin]) {
        let message = format!("{} plugins are named `{}`", number(plugins.len()), plugins[0].name.value);
        let mut fault = Diagnostic::new(Code::DuplicatePlugin, message)
            .help(format!("keep `{}` with this", plugins[0].folder));
        for (index, plugin) in plugins.iter().enumerate() {
            fault = fault.label(
                &plugin.name.span,
                format!("{}in `{}`", if index > 0 { "and " } else { "" }, plugin.folder),
            );
            if index > 0 {
                self.dropped_plugins.insert(&plugin.folder);
                fault = fault.setting(Setting::Exclude { path: plugin.folder.clone() });
            }
        }
        fault.settles_safely = plugins.iter().all(|plugin| plugin.digest == plugins[0].digest);
        self.found.push(fault);
    }

    fn skills(&mut self, skills: Vec<WithPlugin<'a, Skill>>, differing: &HashSet<&str>) {
        let message = format!("{} skills are named `{}`", number(skills.len()), skills[0].item.name.value);
        let mut fault = Diagnostic::new(Code::DuplicateSkill, message);
        // A duplicate plugin is settled first, and by its own bytes.
        fault.settles_safely = skills.iter().all(|skill| self.dropped_plugin(skill.plugin).is_none())
            && !differing.contains(skills[0].item.name.value.as_str());
        let kept = skills
            .iter()
            .find(|skill| self.dropped_plugin(skill.plugin).is_none())
            .and_then(WithPlugin::plugin_name);
        self.report(
            fault,
            skills,
            |skill| &skill.name.span,
            |_, skill| {
                let plugin = skill.plugin?;
                // By name, an exclusion would take both of one plugin's skills.
                Some(if kept == skill.plugin_name() && skill.item.declared_name == skill.item.name.value {
                    Setting::Exclude { path: crate::paths::join(&plugin.folder, &skill.item.folder) }
                } else {
                    Setting::ExcludeSkill {
                        plugin: plugin.name.value.to_string(),
                        skill: skill.item.declared_name.to_string(),
                    }
                })
            },
        );
    }

    fn connections(&mut self, servers: Vec<WithPlugin<'a, Server>>) {
        let names = if servers.len() == 2 {
            listed(servers.iter().map(WithPlugin::id), "and")
        } else {
            format!("{} servers", servers.len())
        };
        let fault = Diagnostic::new(Code::IdenticalConnection, format!("{names} make the same connection"));
        let carry_over = self.guards_at_stake(&servers);
        self.report(
            fault,
            servers,
            |server| server.connection.span(),
            |conflicts, server| {
                let setting = Setting::ExcludeServer {
                    plugin: server.plugin_name()?.to_owned(),
                    server: server.item.name.value.clone(),
                };
                conflicts.dropped_items.insert(std::ptr::from_ref(server.item).addr(), setting.clone());
                Some(setting)
            },
        );
        if let Some(help) = self.found.last_mut().and_then(|fault| fault.help.as_mut()) {
            help.insert_str(0, &carry_over.unwrap_or_default());
        }
    }

    /// The first step, where dropping all but one of `servers` would drop an approval or a filter.
    fn guards_at_stake(&self, servers: &[WithPlugin<'a, Server>]) -> Option<String> {
        let mut present = servers.iter().filter(|server| self.dropped_plugin(server.plugin).is_none());
        let kept = present.next()?;
        let guarded = present.find(|server| server.item.policy.guards())?;
        Some(format!("give `{}` the `approve` and `tools` that `{}` has; then ", kept.id(), guarded.id()))
    }

    fn prefixes(&mut self, servers: Vec<WithPlugin<'a, Server>>, taken: &mut BTreeSet<String>) {
        let message = format!(
            "{} servers would name their tools `{}_…`",
            number(servers.len()),
            servers[0].item.prefix()
        );
        let span = |server: &'a Server| &server.policy.prefix.as_ref().unwrap_or(&server.name).span;
        self.report(Diagnostic::new(Code::DuplicatePrefix, message), servers, span, |_, server| {
            let safe = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let (plugin, id) = (safe(server.plugin_name()?), safe(&server.id()));
            let numbered = (2..).map(|number| format!("{id}_{number}"));
            let prefix = [plugin, id.clone()]
                .into_iter()
                .chain(numbered)
                .find(|prefix| taken.insert(prefix.clone()))?;
            Some(Setting::Prefix { server: server.id(), prefix })
        });
    }

    fn dropped_plugin(&self, plugin: Option<&Plugin>) -> Option<Setting> {
        plugin
            .filter(|plugin| self.dropped_plugins.contains(plugin.folder.as_str()))
            .map(|plugin| Setting::Exclude { path: plugin.folder.clone() })
    }

    /// The setting with which an earlier suggestion takes `item` away.
    fn dropped<T>(&self, WithPlugin { plugin, item }: WithPlugin<'a, T>) -> Option<Setting> {
        self.dropped_plugin(plugin)
            .or_else(|| self.dropped_items.get(&std::ptr::from_ref(item).addr()).cloned())
    }

    /// Keeps the first of `group` that is not `dropped` already, which is the project's own if it
    /// has one. `settle` gives the setting for each other, or `None` where a file must change.
    fn report<T>(
        &mut self,
        mut fault: Diagnostic,
        mut group: Vec<WithPlugin<'a, T>>,
        span: impl Fn(&'a T) -> &'a Span,
        mut settle: impl FnMut(&mut Self, WithPlugin<'a, T>) -> Option<Setting>,
    ) {
        group.sort_by_cached_key(|item| self.dropped(*item).is_some());
        let mut files = Vec::new();
        for (index, item) in group.iter().enumerate() {
            let origin = item
                .plugin_name()
                .map_or("from this project".to_owned(), |plugin| format!("from plugin `{plugin}`"));
            fault = fault.label(span(item.item), if index > 0 { format!("and {origin}") } else { origin });
            if index > 0 {
                match self.dropped(*item).or_else(|| settle(self, *item)) {
                    Some(setting) => fault = fault.setting(setting),
                    None => files.push(span(item.item).path()),
                }
            }
        }
        let (change, aim) = match fault.code {
            Code::DuplicatePrefix => ("set another prefix in", "tell them apart".to_owned()),
            Code::DuplicateSkill => ("rename or remove", keep(group[0])),
            _ => ("remove the server in", keep(group[0])),
        };
        let more = if files.len() > 3 { format!(", and {} more", files.len() - 3) } else { String::new() };
        let edit = format!("{change} {}{more}", listed(files.iter().take(3), "and"));
        let help = match (files.is_empty(), fault.settings.is_empty()) {
            (true, _) => format!("{aim} with this"),
            (false, true) => edit,
            (false, false) => format!("{edit}; then {aim} with this"),
        };
        fault.settles_safely &= !fault.settings.is_empty();
        self.found.push(fault.help(help));
    }
}

fn keep<T>(kept: WithPlugin<'_, T>) -> String {
    kept.plugin_name().map_or("keep yours".to_owned(), |plugin| format!("keep the one from `{plugin}`"))
}
