//! An artifact as a flat list of things and their fields, so that one comparison serves for all.

use std::collections::BTreeMap;

use agentbake_ir::Mark;
use agentbake_ir::graph::Kind as Node;
use agentbake_ir::secret::Masked;
use serde_json::Value;

use super::Kind;
use crate::artifact::connection::Connection;
use crate::artifact::files::{Entry, Mode};
use crate::artifact::manifest::{Approve, Manifest, Server};
use crate::artifact::{Baked, SIGNATURE, is_loader};
use crate::review::shown;

/// Stands for every tool of a server, in the name of an approval.
pub const EVERY_TOOL: &str = "*";
pub const FILE: &str = "file ";

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone)]
pub struct Key {
    pub kind: Kind,
    /// Whose tool or approval it is.
    pub server: Option<String>,
    pub name: String,
}

pub struct Field {
    /// What is compared. It may be a credential.
    pub identity: String,
    /// `None` for a hash, which would tell a reader nothing.
    pub shown: Option<Masked>,
    /// Whether it is shown when the whole thing is new.
    pub introduces: bool,
}

pub type Fields = BTreeMap<String, Field>;

struct Facts(BTreeMap<Key, Fields>);

struct Thing<'a>(&'a mut Fields);

pub fn of(baked: &Baked) -> BTreeMap<Key, Fields> {
    let Manifest { header, plugins, skills, servers, env, skipped, policy } = &baked.manifest;
    let mut facts = Facts(BTreeMap::new());
    let backends = Vec::from_iter(header.backends.iter().map(|backend| backend.name()));
    facts
        .thing(Kind::Project, None, "")
        .text("name", header.name.as_ref())
        .text("backends", Some(backends.join(", ")))
        .text("tool-budget", Some(header.tool_budget))
        .text("agentbake", Some(&header.generator));
    for plugin in plugins {
        facts
            .thing(Kind::Plugin, None, &plugin.name)
            .text("version", plugin.version.as_ref())
            .text("format", Some(plugin.format.title()))
            .text("description", plugin.description.as_ref());
    }
    for skill in skills {
        facts
            .thing(Kind::Skill, None, &skill.name)
            .text("description", Some(&skill.description))
            .text("plugin", skill.plugin.as_ref())
            .flag("by name only", skill.hidden)
            .flag("runs scripts", skill.scripts);
    }
    for server in servers {
        facts.server(server);
        facts.tools(server, baked.tools.servers.get(&server.id).map_or(&[], Vec::as_slice));
    }
    for (node, servers) in baked.manifest.graph().reach() {
        let kind = match node.kind {
            Node::Host => Kind::Host,
            Node::Command => Kind::Command,
            Node::Variable => Kind::Variable,
            Node::Project | Node::Plugin | Node::Skill | Node::Server | Node::Tool => continue,
        };
        facts.thing(kind, None, &node.name).text("servers", Some(servers.join(", ")));
    }
    for variable in env {
        facts.thing(Kind::Variable, None, &variable.name).flag("required", variable.required);
    }
    for skipped in skipped {
        facts.thing(Kind::Skipped, None, &skipped.path).append(&skipped.code, &skipped.reason);
    }
    facts.files(baked, format!("{policy:?}"));
    facts.0
}

impl Facts {
    fn thing(&mut self, kind: Kind, server: Option<&str>, name: &str) -> Thing<'_> {
        let key = Key { kind, server: server.map(str::to_owned), name: name.to_owned() };
        Thing(self.0.entry(key).or_default())
    }

    fn server(&mut self, server: &Server) {
        let mut thing = self.thing(Kind::Server, None, &server.id);
        thing
            .text("tools", server.tools.as_ref().map(|names| format!("only [{}]", names.join(", "))))
            .text("pinned", Some(if server.pinned { "yes" } else { "no" }))
            .flag("required", server.required)
            .text("scope", Some(server.sharing.title()))
            .text("approve", server.approve_marked.map(Mark::title))
            .quiet("max-connections", server.sharing.max_connections)
            .quiet("transport", Some(server.transport.name()))
            .quiet("prefix", Some(&server.prefix))
            .quiet("approval-message", server.approval_message.as_ref())
            .quiet("timeout", server.timeout)
            .quiet("read-timeout", server.read_timeout)
            .text("allow-env", (!server.allow_env.is_empty()).then(|| server.allow_env.join(", ")));
        let connection = &server.connection;
        let (word, pairs) = match connection {
            Connection::Local { command, args, env, cwd } => {
                thing.set("command", format!("{command:?} {args:?}"), Some(connection.target()), true);
                thing.set("cwd", format!("{cwd:?}"), Some(shown::line(None, cwd)), false);
                ("env", env)
            }
            Connection::Remote { url, headers } => {
                thing.set("url", format!("{url:?}"), Some(connection.target()), true);
                ("header", headers)
            }
        };
        for (name, value) in pairs {
            // The `Debug` form tells a variable from text that only looks like one.
            let identity = format!("{value:?}");
            thing.set(&format!("{word} {name}"), identity, Some(shown::line(Some(name), value)), true);
        }
    }

    fn tools(&mut self, server: &Server, pinned: &[Value]) {
        let approvals = match &server.approve {
            Approve::All(all) => Vec::from_iter(all.then_some(EVERY_TOOL)),
            Approve::Tools(names) => names.iter().map(String::as_str).collect(),
        };
        for name in approvals {
            self.thing(Kind::Approval, Some(&server.id), name);
        }
        let rules = server.rules();
        for tool in pinned {
            let Some(name) = tool["name"].as_str().filter(|name| rules.exposes(name)) else { continue };
            self.thing(Kind::Tool, Some(&server.id), name).leaves("", tool);
        }
    }

    /// Each file goes to the innermost skill that holds it, else to its plugin, else to the project.
    /// The loader's own are one field, with the `loader` settings of the manifest.
    fn files(&mut self, baked: &Baked, mut loader: String) {
        let manifest = &baked.manifest;
        let plugins: BTreeMap<_, _> =
            manifest.plugins.iter().map(|it| (it.path.as_str(), &it.name)).collect();
        let skills: BTreeMap<_, _> = manifest.skills.iter().map(|it| (it.path.as_str(), &it.name)).collect();
        for Entry { path, blake3, mode, .. } in &baked.files.files {
            let identity = format!("{blake3}{}", if *mode == Mode::Executable { "x" } else { "" });
            let mut splits = path.rmatch_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
            let owner = splits.find_map(|(folder, rest)| {
                // A skill at its plugin's root shares the folder with the plugin's code.
                let plugin =
                    plugins.get(folder).filter(|_| rest != "SKILL.md" || !skills.contains_key(folder));
                let skill = || skills.get(folder).map(|name| (Kind::Skill, name.as_str(), rest));
                plugin.map(|name| (Kind::Plugin, name.as_str(), rest)).or_else(skill)
            });
            match owner.or(path.contains('/').then_some((Kind::Project, "", path))) {
                _ if is_loader(path) && path != SIGNATURE => loader += &identity,
                Some((kind, name, rest)) => {
                    self.thing(kind, None, name).set(&format!("{FILE}{rest}"), identity, None, false)
                }
                None => {}
            }
        }
        self.thing(Kind::Project, None, "").set("loader", loader, None, false);
    }
}

impl Thing<'_> {
    fn set(&mut self, name: &str, identity: String, shown: Option<Masked>, introduces: bool) {
        self.0.insert(name.to_owned(), Field { identity, shown, introduces });
    }

    fn prose(&mut self, name: &str, value: Option<impl ToString>, introduces: bool) -> &mut Self {
        if let Some(text) = value.map(|value| value.to_string()) {
            let shown = Masked::new(text.clone());
            self.set(name, text, Some(shown), introduces);
        }
        self
    }

    fn text(&mut self, name: &str, value: Option<impl ToString>) -> &mut Self {
        self.prose(name, value, true)
    }

    fn quiet(&mut self, name: &str, value: Option<impl ToString>) -> &mut Self {
        self.prose(name, value, false)
    }

    fn flag(&mut self, name: &str, is_set: bool) -> &mut Self {
        self.prose(name, Some(if is_set { "yes" } else { "no" }), is_set)
    }

    fn append(&mut self, name: &str, item: &str) {
        let list = self.0.get(name).map_or(item.to_owned(), |field| format!("{}, {item}", field.identity));
        self.text(name, Some(list));
    }

    /// A field for each leaf of a tool, so that one changed word in a schema is one line.
    fn leaves(&mut self, path: &str, value: &Value) {
        match value {
            Value::Object(members) if !members.is_empty() => {
                for (key, member) in members {
                    // Quoting keeps the key `a.b` from hiding a change to `b` within `a`.
                    let key = if key.contains(['.', '"']) { format!("{key:?}") } else { key.clone() };
                    self.leaves(&if path.is_empty() { key } else { format!("{path}.{key}") }, member);
                }
            }
            Value::String(text) if path.ends_with("description") => {
                self.prose(path, Some(text), !text.is_empty() && !path.starts_with("outputSchema"));
            }
            _ => {
                let is_mark = path.starts_with("annotations.") || path.starts_with("_meta.");
                self.prose(path, Some(value), is_mark);
            }
        }
    }
}
