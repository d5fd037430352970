//! From what is declared to what is wired: the settings, the files to bake, and both lock files.

pub mod copies;
mod data;
mod files;
pub mod locked;
pub mod names;
pub mod pins;
mod server;

use std::collections::BTreeSet;
use std::path::PathBuf;

use agentbake_ir::{Code, Contents, Diagnostic, Format, Plugin, Project, Skill, Spanned, digest};
use rayon::prelude::*;

use crate::config::{Config, PluginConfig};
use crate::findings::Findings;
use crate::frontend::{Declared, DeclaredSkill, Package, Reading, Role, Scope, credentials, skill};
use crate::paths;

#[derive(Default)]
pub struct Resolved {
    pub project: Project,
    pub declared: Declared,
    /// The folders that were read, with links resolved.
    pub sources: Vec<PathBuf>,
}

/// With `keep_going`, a rejected plugin is skipped.
pub fn run<'a>(
    readings: impl ParallelIterator<Item = Reading<'a>>,
    config: &Config,
    keep_going: bool,
    findings: &mut Findings,
) -> Resolved {
    let mut all = Resolved::default();
    for (one, found) in readings.map(|reading| resolve(reading, config, keep_going)).collect::<Vec<_>>() {
        findings.append(found);
        if one.declared.0.iter().any(|package| package.name.is_none()) {
            all.project.own = one.project.own;
        }
        all.project.plugins.extend(one.project.plugins);
        all.declared.0.extend(one.declared.0);
        all.sources.extend(one.sources);
    }
    all.project.plugins.sort_by(|a, b| (&a.name.value, &a.folder).cmp(&(&b.name.value, &b.folder)));
    all.declared.0.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

fn resolve(reading: Reading<'_>, config: &Config, keep_going: bool) -> (Resolved, Findings) {
    let Reading { role, package, tree, mut findings } = reading;
    let sources = tree.as_ref().map(|tree| tree.homes.clone()).unwrap_or_default();
    let mut resolved = Resolved { sources, ..Resolved::default() };
    let plugin = package.name.as_deref();
    let contents = |is_package, findings: &mut Findings| {
        let Some(tree) = &tree else { return Contents::default() };
        let settings = plugin.and_then(|name| Some(&config.plugins.get(name)?.value));
        Resolver { scope: Scope { tree, plugin, is_package }, config, settings }.contents(&package, findings)
    };
    let name = plugin.unwrap_or_default();
    let disabled = || format!("plugin `{name}` has `enabled = false`");
    match role {
        Role::Empty => return (resolved, findings),
        Role::Own => resolved.project.own = contents(false, &mut findings),
        Role::Rejected { folder, .. } if !config.enables(name) => {
            findings.skip(folder, Code::Excluded, disabled())
        }
        Role::Rejected { folder, faults } if keep_going => {
            findings.skip_for(&folder, &format!("plugin `{name}`"), faults)
        }
        Role::Rejected { faults, .. } => findings.diagnostics.extend(faults),
        Role::Plugin(plugin) if !config.enables(name) => {
            // The faults of a plugin that is not wired are nobody's concern.
            findings = Findings::default();
            findings.skip(plugin.folder, Code::Excluded, disabled());
        }
        Role::Plugin(plugin) => {
            let contents = contents(plugin.format != Format::Folder, &mut findings);
            let digest = digest(contents.files.iter().chain(&contents.withheld));
            findings.diagnostics.extend(credentials::pasted(name, &plugin.name.span));
            resolved.project.plugins.push(Plugin { contents, digest, ..*plugin });
        }
    }
    resolved.declared.0.push(package);
    (resolved, findings)
}

/// One package, with the settings that concern it.
struct Resolver<'a> {
    scope: Scope<'a>,
    config: &'a Config,
    settings: Option<&'a PluginConfig>,
}

impl Resolver<'_> {
    fn contents(&self, package: &Package, findings: &mut Findings) -> Contents {
        let (mut contents, mut skipped_skills) = (Contents::default(), BTreeSet::new());
        for declared in package.skills.iter().flatten() {
            match self.skill(declared, findings) {
                Some(skill) => contents.skills.push(skill),
                None => _ = skipped_skills.insert(declared.folder.as_str()),
            }
        }
        contents.servers = server::wire_all(self, &package.servers, findings);
        files::gather(self, &package.declarations, &skipped_skills, &mut contents, findings);
        contents
    }

    /// Whether one of the plugin's lists in `agentbake.toml` has `name`.
    fn lists(&self, list: fn(&PluginConfig) -> &Vec<Spanned<String>>, name: &str) -> bool {
        self.settings
            .is_some_and(|settings| list(settings).binary_search_by(|it| (*it.value).cmp(name)).is_ok())
    }

    fn skill(&self, declared: &DeclaredSkill, findings: &mut Findings) -> Option<Skill> {
        let DeclaredSkill { name, folder, skill, advice } = declared;
        let shown = || self.scope.tree.shown(&paths::join(folder, skill::FILE));
        let exclusion = match self.config.include_skills {
            false => Some(": the project has `include-skills = false`"),
            true => self.lists(|it| &it.exclude_skills, name).then_some(" is in `exclude-skills`"),
        };
        if let Some(why) = exclusion {
            findings.skip(shown(), Code::Excluded, format!("skill `{name}`{why}"));
            // A skill at the plugin's root shares its other files with the plugin, which bakes them.
            let is_baked = |it: &&Diagnostic| it.labels.iter().all(|label| label.span.path() != shown());
            findings
                .diagnostics
                .extend(advice.iter().filter(|_| folder.is_empty()).filter(is_baked).cloned());
            return None;
        }
        // One run reports every fault of the user's own skill, even if it does not load.
        if skill.is_ok() || !self.scope.is_package {
            findings.diagnostics.extend_from_slice(advice);
        }
        let reject = |faults| self.scope.reject(findings, &shown(), &format!("skill `{name}`"), faults);
        let mut skill = skill.clone().map_err(reject).ok()?;
        let renamings = self.settings.map_or(&[][..], |settings| &settings.rename_skills);
        if let Ok(index) = renamings.binary_search_by(|(old, _)| old.value.cmp(name)) {
            skill.name = renamings[index].1.clone();
        }
        skill.scripts = self.config.skills.get(skill.name.value.as_str()).is_some_and(|it| it.value.scripts);
        Some(skill)
    }
}
