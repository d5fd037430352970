//! The rules of `agentbake pin`. Its caller runs the loader, and brings the servers' answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use agentbake_ir::text::listed;
use agentbake_ir::{Diagnostic, Server, Tool, WithPlugin};
use serde::Deserialize;
use serde_json::Value;

use crate::driver::{artifact, atomic};
use crate::pins::lock::{Lock, Pin};
use crate::pins::scrub::Scrubber;
use crate::pins::{FILE, fingerprint::fingerprint};
use crate::source::{Disk, Folder};
use crate::{Compilation, During, Error, Options, Purpose, Result, limits, platform, suggest};

/// One line from the loader's `tools` command.
#[derive(Deserialize)]
pub struct Answer {
    pub server: String,
    pub tools: Option<Vec<Value>>,
    /// The tools from which the loader has removed a token from `login`, which only it can read.
    #[serde(default)]
    pub redacted: Vec<String>,
    pub error: Option<String>,
}

/// How a server's answer stands to its pin.
pub struct Standing {
    pub tools: usize,
    pub was_pinned: bool,
    /// A phrase for each difference: "added `search`".
    pub drift: Vec<String>,
    /// The tools from which a credential was removed.
    pub redacted: BTreeSet<String>,
}

/// A project that is compiled without its pins, and the changes to make to them.
pub struct Pinning {
    folder: PathBuf,
    compilation: Compilation,
    lock: Lock,
    /// `None` drops the pin.
    changes: BTreeMap<String, Option<Pin>>,
    /// Where the loader runs from, once there is such a place, and the folder that holds it.
    scratch: Option<(PathBuf, tempfile::TempDir)>,
}

impl Pinning {
    /// The inner error has the faults that keep the project from being pinned.
    pub fn open(folder: &Path) -> Result<Result<Self, Vec<Diagnostic>>> {
        let options = Options { ignore_pins: true, ..Options::default() };
        let compilation = crate::run(folder, &options, Purpose::Build)?;
        if !compilation.is_ok() {
            return Ok(Err(compilation.diagnostics));
        }
        let Ok(lock) = Lock::read(&Folder::open(&Disk, folder)?) else {
            // A whole run masks whatever the faults quote.
            return Ok(Err(crate::compile(folder, &Options::default())?.diagnostics));
        };
        Ok(Ok(Self { folder: folder.to_owned(), compilation, lock, changes: BTreeMap::new(), scratch: None }))
    }

    /// The ids of the servers that `names` mean, or of all if there are no names.
    pub fn servers(&self, names: &[String]) -> Result<BTreeSet<String>> {
        select(self.compilation.project.servers().map(|server| server.id()).collect(), names)
    }

    /// Likewise, among the servers that have a pin.
    pub fn pinned(&self, names: &[String]) -> Result<BTreeSet<String>> {
        select(self.lock.0.keys().cloned().collect(), names)
    }

    /// The pins whose server no longer exists.
    pub fn orphans(&self) -> Vec<String> {
        self.lock.0.keys().filter(|id| self.compilation.declared.lacks_server(id)).cloned().collect()
    }

    /// Writes an artifact that can start `servers`, and lasts as long as this does. Returns it, and
    /// where the real one belongs, which places the project, the plugins' data and the tokens.
    pub fn bake(&mut self, servers: &BTreeSet<String>) -> Result<(PathBuf, PathBuf)> {
        let mut project = self.compilation.project.clone();
        project.own.skills.clear();
        project.own.files.clear();
        project.plugins.retain(|plugin| {
            let id = |server: &Server| Server::id(Some(plugin.name.value.as_str()), &server.name.value);
            plugin.contents.servers.iter().any(|server| servers.contains(&id(server)))
        });
        let out = artifact::resolve(&self.compilation.out)?;
        let back = artifact::way_back(&artifact::resolve(&self.folder)?, &out)?;
        let temporary = super::temporary()?;
        let scratch = artifact::resolve(&temporary.path().join("baked"))?;
        artifact::write_new(&scratch, &agentbake_backends::artifact::plan(&project, &back))?;
        self.scratch = Some((scratch.clone(), temporary));
        Ok((scratch, out))
    }

    /// Takes a server's answer as its new pin. After an error it keeps the old one.
    pub fn record(&mut self, answer: Answer) -> Result<Standing, String> {
        let id = answer.server;
        let found = self.compilation.project.servers().find(|server| server.id() == id);
        let WithPlugin { item: server, .. } = found.ok_or("the project has no such server")?;
        let scrubber = Scrubber::new(server, |name| std::env::var(name).ok());
        let mut tools = answer.tools.ok_or_else(|| scrubber.text(&answer.error.unwrap_or_default(), true))?;
        let mut redacted = BTreeSet::from_iter(answer.redacted);
        for tool in &mut tools {
            self.relocate(tool);
            if scrubber.tool(tool)? {
                redacted.insert(tool["name"].as_str().unwrap_or_default().to_owned());
            }
        }
        let pin = Pin::new(&fingerprint(server), tools)?;
        let old = self.lock.0.get(&id);
        let drift = old.map(|old| drift(old, &pin)).unwrap_or_default();
        let standing = Standing { tools: pin.tools.len(), was_pinned: old.is_some(), drift, redacted };
        if !standing.was_pinned || !standing.drift.is_empty() {
            self.changes.insert(id, Some(pin));
        }
        Ok(standing)
    }

    /// A server that names its own folder would otherwise seem to change at every run.
    fn relocate(&self, value: &mut Value) {
        let Some(scratch) = self.scratch.as_ref().and_then(|(path, _)| path.to_str()) else { return };
        match value {
            Value::String(text) => *text = text.replace(scratch, "<artifact>"),
            Value::Array(items) => items.iter_mut().for_each(|item| self.relocate(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.relocate(member)),
            _ => {}
        }
    }

    pub fn unpin(&mut self, id: &str) {
        self.changes.insert(id.to_owned(), None);
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Applies the changes to the file as it is now: another run may have pinned other servers.
    pub fn save(self) -> Result<()> {
        let _turn = platform::take_turn(&self.folder).during("open", &self.folder)?;
        let mut lock = Lock::read(&Folder::open(&Disk, &self.folder)?)
            .map_err(|_| Error::Changed(self.folder.join(FILE)))?;
        for (id, change) in self.changes {
            match change {
                Some(pin) => lock.0.insert(id, pin),
                None => lock.0.remove(&id),
            };
        }
        let text = lock.text();
        if text.len() as u64 > limits::LOCK_BYTES {
            let limit = limits::size(limits::LOCK_BYTES);
            return Err(Error::Usage(format!(
                "{FILE} would be larger than the limit of {limit}; pin fewer servers"
            )));
        }
        atomic::write(&self.folder.join(FILE), text.as_bytes())
    }
}

/// A name is an id, a plugin for all of its servers, or a server's name without its plugin.
fn select(ids: BTreeSet<String>, names: &[String]) -> Result<BTreeSet<String>> {
    if names.is_empty() {
        return Ok(ids);
    }
    let mut chosen = BTreeSet::new();
    for name in names {
        let matching = |part: fn((&str, &str), &str) -> bool| {
            Vec::from_iter(ids.iter().filter(|id| id.split_once('/').is_some_and(|parts| part(parts, name))))
        };
        let (of_plugin, named) = (matching(|id, name| id.0 == name), matching(|id, name| id.1 == name));
        chosen.extend(match (ids.get(name), named.len()) {
            (Some(id), _) => vec![id],
            (None, _) if !of_plugin.is_empty() => of_plugin,
            (None, 1) => named,
            (None, 0) => {
                let help = suggest::help(name, ids.iter().map(String::as_str));
                return Err(Error::Usage(format!(
                    "`{name}` is neither a server nor a project's folder; {help}"
                )));
            }
            (None, _) => return Err(Error::Usage(format!("`{name}` may mean {}", listed(named, "or")))),
        });
    }
    Ok(chosen.into_iter().cloned().collect())
}

fn drift(old: &Pin, new: &Pin) -> Vec<String> {
    fn by_name(tools: &[Tool]) -> BTreeMap<&str, &Value> {
        tools.iter().map(|tool| (tool.name.value.as_str(), &tool.definition)).collect()
    }
    let (before, after) = (by_name(&old.tools), by_name(&new.tools));
    let names: BTreeSet<&str> = before.keys().chain(after.keys()).copied().collect();
    let tools = names.into_iter().filter_map(|name| match (before.get(name), after.get(name)) {
        (Some(old), Some(new)) => {
            let keys =
                [old, new].into_iter().filter_map(|tool| tool.as_object()).flat_map(|tool| tool.keys());
            let keys: BTreeSet<&String> = keys.filter(|key| old[key] != new[key]).collect();
            (!keys.is_empty())
                .then(|| format!("changed the {} of `{name}`", listed(keys, "and").replace('`', "")))
        }
        (Some(_), None) => Some(format!("dropped `{name}`")),
        (None, _) => Some(format!("added `{name}`")),
    });
    let moved = old.connection.value != new.connection.value;
    moved.then(|| "its connection has changed".to_owned()).into_iter().chain(tools).collect()
}
