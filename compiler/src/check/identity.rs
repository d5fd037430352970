//! When two servers are the same connection.

use std::collections::BTreeMap;

use agentbake_ir::{Anchor, Connection, Plugin, Server, Template, Transport, WithPlugin};

use crate::{paths, runner};

/// All that decides what a server connects to or runs. Its name and policy play no part.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity<'a> {
    transport: Transport,
    target: Template,
    args: Vec<&'a Template>,
    pairs: BTreeMap<String, Template>,
    cwd: Option<&'a Template>,
    allow_env: &'a [String],
    /// The plugin, where the same words mean something else in another one.
    home: Option<&'a str>,
}

impl<'a> Identity<'a> {
    pub fn of(server: WithPlugin<'a, Server>) -> Self {
        let connection = &server.item.connection;
        let is_anchored = connection
            .values()
            .any(|value| value.value.uses(Anchor::PluginRoot) || value.value.uses(Anchor::PluginData));
        let home = server.plugin.filter(|plugin| is_anchored || runs_own_files(connection, plugin));
        let pairs = connection.pairs().iter().map(|(name, value)| (name, value.value.clone()));
        Self {
            args: connection.args().iter().map(|arg| &arg.value).collect(),
            cwd: connection.cwd().map(|cwd| &cwd.value),
            allow_env: &server.item.allow_env,
            home: home.map(|plugin| plugin.folder.as_str()),
            ..Self::new(connection.transport(), connection.target().value.clone(), pairs)
        }
    }

    /// That of a server with only a URL and headers, or a command and variables.
    pub fn new(
        transport: Transport,
        target: Template,
        pairs: impl Iterator<Item = (&'a String, Template)>,
    ) -> Self {
        let is_remote = transport != Transport::Stdio;
        let url = target.as_literal().filter(|_| is_remote).and_then(|url| url::Url::parse(url).ok());
        let name = |name: &String| if is_remote { name.to_ascii_lowercase() } else { name.clone() };
        let (target, pairs) =
            (url.map_or(target, Template::literal), pairs.map(|(key, value)| (name(key), value)).collect());
        Self { transport, target, args: Vec::new(), pairs, cwd: None, allow_env: &[], home: None }
    }
}

/// Whether a command with no placeholder still runs what its plugin ships, by its working folder.
fn runs_own_files(connection: &Connection, plugin: &Plugin) -> bool {
    let Connection::Stdio(local) = connection else { return false };
    let files = &plugin.contents.files;
    let from = |path: &str| {
        files.get(files.partition_point(|file| file.path.as_str() < path)).map(|file| file.path.as_str())
    };
    let has_file = |path: &str| from(path) == Some(path);
    let has_folder = |path: &str| {
        path.is_empty() || from(&format!("{path}/")).is_some_and(|file| paths::is_within(file, path))
    };

    let command = local.command.value.as_literal().unwrap_or_default();
    let words: Vec<&str> = local
        .args
        .iter()
        .filter_map(|arg| arg.value.as_literal())
        .flat_map(|arg| arg.split([' ', '=']))
        .collect();
    // `npx -y pkg` fetches its package even where the plugin has a folder of that name.
    let names_path = |word: &&str| {
        let is_plainly_a_path =
            word.contains('/') || *word == "." || ["node", "python", "python3"].contains(&command);
        !word.is_empty()
            && paths::normalize(word).is_some_and(|path| {
                has_file(&path)
                    || (is_plainly_a_path && (has_folder(&path) || has_file(&format!("{path}.js"))))
            })
    };
    let names_module = |pair: &[&str]| {
        let top = pair[1].split('.').next().unwrap_or_default();
        pair[0] == "-m" && !top.is_empty() && (has_file(&format!("{top}.py")) || has_folder(top))
    };
    words.iter().any(names_path)
        || words.windows(2).any(names_module)
        || runner::project_file(connection).is_some_and(has_file)
}
