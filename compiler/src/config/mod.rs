//! `agentbake.toml`.

use std::collections::BTreeMap;

use agentbake_ir::{Backend, Code, Level, Pairs, PluginName, Policy, SkillName, Span, Spanned, Template};
use smart_default::SmartDefault;

use crate::findings::Findings;
use crate::frontend::{Dialect, credentials, values};
use crate::source::Folder;
use crate::syntax::{self, Fields, Member, Node, Value, placeholder};
use crate::{limits, paths, suggest};

pub use crate::frontend::policy;
pub use crate::layout::{BAKE_IGNORED, CONFIG as FILE};

pub const KEYS: [&str; 11] = [
    "name",
    "backends",
    "out",
    "exclude",
    BAKE_IGNORED,
    "include-skills",
    "tool-budget",
    "plugins",
    "servers",
    "skills",
    "lints",
];
pub const PLUGIN_KEYS: [&str; 5] =
    ["enabled", "exclude-skills", "exclude-servers", "rename-skills", "allow-env"];
pub const OVERRIDE_KEYS: [&str; 3] = ["url", "headers", "env"];

#[derive(Debug, SmartDefault)]
pub struct Config {
    /// Some place in the file, if there is one.
    pub file: Option<Span>,
    pub name: Option<String>,
    #[default(Backend::ALL.to_vec())]
    pub backends: Vec<Backend>,
    pub out: Option<Spanned<String>>,
    /// Normalised project paths.
    pub exclude: Vec<Spanned<String>>,
    /// The project paths to bake although git ignores them, normalised too.
    pub bake_ignored: Vec<Spanned<String>>,
    #[default(true)]
    pub include_skills: bool,
    #[default(64)]
    pub tool_budget: u32,
    /// The span of each table is its key.
    pub plugins: BTreeMap<String, Spanned<PluginConfig>>,
    /// By server id.
    pub servers: BTreeMap<String, Spanned<ServerConfig>>,
    pub skills: BTreeMap<String, Spanned<SkillConfig>>,
    pub lints: BTreeMap<Code, Level>,
}

/// Its lists are sorted by name.
#[derive(Debug, Default)]
pub struct PluginConfig {
    pub disabled: bool,
    pub exclude_skills: Vec<Spanned<String>>,
    pub exclude_servers: Vec<Spanned<String>>,
    pub rename_skills: Vec<(Spanned<String>, Spanned<SkillName>)>,
    pub allow_env: Vec<Spanned<String>>,
}

#[derive(Debug, Default)]
pub struct ServerConfig {
    pub policy: Policy,
    pub url: Option<Spanned<Template>>,
    pub headers: Pairs,
    pub env: Pairs,
}

#[derive(Debug, Default)]
pub struct SkillConfig {
    pub scripts: bool,
}

impl Config {
    /// `None` if the file is there but cannot be parsed.
    pub(crate) fn read(project: &Folder<'_>, findings: &mut Findings) -> Option<Self> {
        let source = project.miscased(FILE).map_or_else(|| project.text(FILE, limits::PARSED_BYTES), Err);
        let document = source.and_then(|source| source.as_ref().map(syntax::toml::parse).transpose());
        let document = document.map_err(|fault| findings.report(fault)).ok()?;
        let mut config = Self { file: document.as_ref().map(|node| node.span.clone()), ..Self::default() };
        let mut fields = Fields::new(Code::InvalidConfig);
        for member in document.iter().flat_map(Node::members) {
            config.set(member, &mut fields);
        }
        findings.diagnostics.extend(fields.faults);
        Some(config)
    }

    /// Whether the project path is in `exclude`, or lies below one that is.
    pub(crate) fn excludes(&self, path: &str) -> bool {
        self.exclude.iter().any(|excluded| paths::is_within(path, &excluded.value))
    }

    pub(crate) fn enables(&self, plugin: &str) -> bool {
        self.plugins.get(plugin).is_none_or(|settings| !settings.value.disabled)
    }

    /// Whether the plugin's skills are wired, or a setting's name must be checked against them.
    pub(crate) fn needs_skills(&self, plugin: &str) -> bool {
        let is_idle =
            |it: &PluginConfig| it.disabled && it.exclude_skills.is_empty() && it.rename_skills.is_empty();
        !self.skills.is_empty() || self.plugins.get(plugin).is_none_or(|settings| !is_idle(&settings.value))
    }

    pub(crate) fn named_ignored(&self) -> Vec<&str> {
        self.bake_ignored.iter().map(|path| path.value.as_str()).collect()
    }

    /// The paths in `bake-ignored` that concern `folder`, from there. One above it names all of it.
    pub(crate) fn named_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        self.bake_ignored.iter().filter_map(move |path| match path.value.as_str() {
            path if paths::is_within(folder, path) => Some(""),
            path => path.strip_prefix(folder)?.strip_prefix('/'),
        })
    }

    fn set(&mut self, (key, node): &Member, fields: &mut Fields) {
        let name = key.value.as_str();
        match name {
            "name" => {
                self.name = fields.text(name, node).map(|name| name.value);
                if self.name.as_ref().is_some_and(|name| PluginName::new(name).is_none()) {
                    fields.refuse(&node.span, "`name` cannot serve as a folder's name", PluginName::RULE);
                }
                fields
                    .faults
                    .extend(self.name.as_ref().and_then(|name| credentials::pasted(name, &node.span)));
            }
            "backends" => self.backends = backends(node, fields),
            "out" => self.out = fields.text(name, node),
            "exclude" => self.exclude = project_paths(name, node, fields),
            BAKE_IGNORED => self.bake_ignored = project_paths(name, node, fields),
            "include-skills" => self.include_skills = fields.flag(name, node).unwrap_or(true),
            "tool-budget" => self.tool_budget = fields.count(name, node, 0).unwrap_or(self.tool_budget),
            "plugins" => self.plugins = tables(name, node, fields, plugin),
            "servers" => self.servers = tables(name, node, fields, server),
            "skills" => self.skills = tables(name, node, fields, skill),
            "lints" => {
                self.lints =
                    fields.table(name, node).iter().filter_map(|member| lint(member, fields)).collect()
            }
            _ => fields.unknown_key(key, &KEYS),
        }
    }
}

fn tables<T>(
    name: &str,
    node: &Node,
    fields: &mut Fields,
    read: fn(&[Member], &mut Fields) -> T,
) -> BTreeMap<String, Spanned<T>> {
    let table = |(key, node): &Member| {
        let members = fields.table(&format!("{name}.{}", key.value), node);
        (key.value.clone(), key.span.with(read(members, fields)))
    };
    match &node.value {
        Value::Table(members) => members.iter().map(table).collect(),
        _ => fields.mismatch(name, node, &format!("tables such as `[{name}.NAME]`")).unwrap_or_default(),
    }
}

/// An unknown key inside a table is often a line pasted at the end of the file, or a name whose
/// dot TOML took for a nested table.
fn unknown_in_table((key, node): &Member, known: &[&str], fields: &mut Fields) {
    fields.unknown_key(key, known);
    let name = key.value.as_str();
    let by_id = "`[servers.\"PLUGIN/NAME\"]`";
    let help = if KEYS.contains(&name) {
        format!("`{name}` belongs at the top of the file, above the first table")
    } else if suggest::nearest(name, known.iter().copied()).is_some() {
        return;
    } else if policy::KEYS.contains(&name) || OVERRIDE_KEYS.contains(&name) {
        format!("`{name}` belongs under {by_id}")
    } else if node.is_table() && known.contains(&"prefix") {
        format!("write a plugin's server as {by_id}, with the quotes")
    } else if node.is_table() {
        "if the table's name has a dot in it, put the name in quotes: `[plugins.\"acme.tools\"]`".to_owned()
    } else {
        return;
    };
    fields.faults.last_mut().expect("one was just added").help = Some(help);
}

fn backends(node: &Node, fields: &mut Fields) -> Vec<Backend> {
    if matches!(&node.value, Value::List(items) if items.is_empty()) {
        fields.refuse(&node.span, "`backends` is empty", "list `adk`, `langgraph` or both");
    }
    let names = fields.texts("backends", node);
    names
        .iter()
        .filter_map(|name| fields.choice("backend", name, Backend::ALL.map(|it| (it.name(), it))))
        .collect()
}

fn project_paths(key: &str, node: &Node, fields: &mut Fields) -> Vec<Spanned<String>> {
    let example = if key == BAKE_IGNORED { "plugins/acme/dist" } else { "plugins/old" };
    let written = fields.texts(key, node);
    let normalize = |path: &Spanned<String>| {
        let normal = paths::normalize(&path.value).filter(|path| !path.is_empty());
        if normal.is_none() {
            let message = format!("`{key}` takes paths inside the project");
            fields.refuse(&path.span, message, format!("write it like `{example}`"));
        }
        Some(path.span.with(normal?))
    };
    written.iter().filter_map(normalize).collect()
}

fn plugin(members: &[Member], fields: &mut Fields) -> PluginConfig {
    let mut config = PluginConfig::default();
    for member @ (key, node) in members {
        match key.value.as_str() {
            name @ "enabled" => config.disabled = fields.flag(name, node) == Some(false),
            name @ "exclude-skills" => config.exclude_skills = fields.texts(name, node),
            name @ "exclude-servers" => config.exclude_servers = fields.texts(name, node),
            name @ "allow-env" => config.allow_env = variables(name, node, fields),
            name @ "rename-skills" => {
                config.rename_skills =
                    fields.table(name, node).iter().filter_map(|member| renaming(member, fields)).collect()
            }
            _ => unknown_in_table(member, &PLUGIN_KEYS, fields),
        }
    }
    for names in [&mut config.exclude_skills, &mut config.exclude_servers, &mut config.allow_env] {
        names.sort_by(|a, b| a.value.cmp(&b.value));
    }
    config.rename_skills.sort_by(|a, b| a.0.value.cmp(&b.0.value));
    config
}

fn variables(key: &str, node: &Node, fields: &mut Fields) -> Vec<Spanned<String>> {
    let (names, others): (Vec<_>, Vec<_>) =
        fields.texts(key, node).into_iter().partition(|text| placeholder::is_variable_name(&text.value));
    for other in others {
        let message = format!("`{key}` takes the names of variables");
        fields.fault(&other.span, message, "not a name", "write the name alone, like `AWS_PROFILE`");
    }
    fields.faults.extend(names.iter().filter_map(|name| credentials::pasted(&name.value, &name.span)));
    names
}

fn renaming((old, new): &Member, fields: &mut Fields) -> Option<(Spanned<String>, Spanned<SkillName>)> {
    match SkillName::new(&fields.text(&old.value, new)?.value) {
        Ok(name) => Some((old.clone(), new.span.with(name))),
        Err(why) => {
            let help = "use lowercase letters, digits and single hyphens";
            fields.refuse(&new.span, format!("the new name {why}"), help);
            None
        }
    }
}

fn server(members: &[Member], fields: &mut Fields) -> ServerConfig {
    let mut config = ServerConfig::default();
    for member @ (key, node) in members {
        match key.value.as_str() {
            "url" => config.url = values::template(fields, Dialect::Own, "url", node),
            "headers" => config.headers = values::headers(fields, Dialect::Own, node),
            "env" => config.env = values::env(fields, Dialect::Own, node),
            _ if policy::set(&mut config.policy, member, fields) => {}
            _ => unknown_in_table(member, &[&policy::KEYS[..], &OVERRIDE_KEYS].concat(), fields),
        }
    }
    config.url.iter().for_each(|url| values::check_url(fields, url));
    let found = credentials::in_values(config.url.iter(), config.headers.iter().chain(&config.env));
    fields.faults.extend(found.iter().map(credentials::Found::in_own_file));
    config
}

fn skill(members: &[Member], fields: &mut Fields) -> SkillConfig {
    let mut config = SkillConfig::default();
    for member @ (key, node) in members {
        match key.value.as_str() {
            name @ "scripts" => config.scripts = fields.flag(name, node).unwrap_or(false),
            _ => unknown_in_table(member, &["scripts"], fields),
        }
    }
    config
}

fn lint((key, node): &Member, fields: &mut Fields) -> Option<(Code, Level)> {
    let levels = [("allow", Level::Allow), ("warn", Level::Warn), ("deny", Level::Deny)];
    let word = fields.text(&key.value, node)?;
    let level = fields.choice("level", &word, levels);
    if Code::from_name(&key.value).is_some_and(|code| !code.is_lint()) {
        let message = format!("`{}` is not a lint, and has no level", key.value);
        fields.refuse(&key.span, message, "remove this line, and fix the fault itself");
        return None;
    }
    let lints = Code::ALL.iter().filter(|code| code.is_lint()).map(|code| (code.name(), *code));
    fields.choice("lint", key, lints).zip(level)
}
