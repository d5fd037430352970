//! A local server that names a file which will not be there when it starts.

use std::collections::HashSet;

use agentbake_ir::{
    Anchor, Code, Connection, Diagnostic, Local, Part, Project, Server, Spanned, Template, WithPlugin,
};

use crate::paths;

const INTERPRETERS: [&str; 8] = ["python", "python3", "node", "bun", "deno", "ruby", "bash", "sh"];
const SCRIPTS: [&str; 7] = [".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh"];

/// The paths that the project's own servers need in its folder.
pub fn project_paths(project: &Project) -> impl Iterator<Item = String> {
    project.own.servers.iter().flat_map(|server| needed(server, Anchor::ProjectRoot)).map(|(_, path)| path)
}

fn needed(server: &Server, root: Anchor) -> Vec<(&Spanned<Template>, String)> {
    let Connection::Stdio(local) = &server.connection else { return Vec::new() };
    // The project's own server may be given a file to create. A plugin's folder is not for writing.
    let values: Vec<_> = match root {
        Anchor::PluginRoot => server.connection.values().collect(),
        _ => std::iter::once(&local.command).chain(&local.cwd).collect(),
    };
    let named = values.into_iter().filter_map(|value| Some((value, path_under(root, &value.value)?)));
    named.chain(script(local, root)).collect()
}

pub fn check(server: WithPlugin<'_, Server>, present: &HashSet<String>) -> Option<Diagnostic> {
    let root = if server.plugin.is_some() { Anchor::PluginRoot } else { Anchor::ProjectRoot };
    let mut missing = needed(server.item, root);
    missing.retain(|(_, path)| match server.plugin {
        Some(plugin) => {
            !path.is_empty() && !plugin.contents.files.iter().any(|file| paths::is_within(&file.path, path))
        }
        None => !present.contains(path),
    });
    missing.sort_by_key(|(value, _)| value.span.range().start);
    missing.dedup_by_key(|(value, _)| value.span.range());
    missing.first()?;

    let (place, help) = match server.plugin {
        Some(_) => (
            "among the plugin's baked files",
            "correct the path, run the plugin's own build step first, or list the server under `exclude-servers`",
        ),
        None => (
            "in the project's folder",
            "correct the path: it starts from the project's folder, not from `mcp/`",
        ),
    };
    let fault = Diagnostic::new(
        Code::MissingPath,
        format!("server `{}` needs a file that is not there", server.id()),
    );
    Some(fault.label_each(missing.iter().map(|(value, _)| (&value.span, format!("not {place}")))).help(help))
}

/// The path that `value` ends with, as in `--config=${PLUGIN_ROOT}/app.toml`.
fn path_under(root: Anchor, value: &Template) -> Option<String> {
    let [.., Part::Anchor(anchor), Part::Literal(tail)] = value.parts() else { return None };
    // A pattern, a list of paths or a shell line is more than one path.
    let path = tail
        .strip_prefix('/')
        .filter(|path| *anchor == root && !path.contains(['*', ':', ';', ',', ' ', '"', '\'', '$']))?;
    paths::normalize(path)
}

/// The script of `node server.js`, which is looked for in the working folder.
fn script(local: &Local, root: Anchor) -> Option<(&Spanned<Template>, String)> {
    let command = &local.command.value;
    let is_interpreter = command.uses(Anchor::Python) || INTERPRETERS.contains(&command.as_literal()?);
    let first = local.args.first().filter(|_| is_interpreter)?;
    let cwd = local.cwd.as_ref().map_or(Some(""), |cwd| cwd.value.as_under(root));
    let path = match first.value.as_literal() {
        Some(text) if text.starts_with(['-', '/']) || text.contains(':') => None,
        Some(text) => paths::normalize(&paths::join(cwd?, text)),
        None => path_under(root, &first.value),
    };
    Some((first, path.filter(|path| SCRIPTS.iter().any(|extension| path.ends_with(extension)))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_plain_path_below_the_root_is_looked_for() {
        let path = |tail: &str| {
            let parts = [
                Part::Literal("--config=".into()),
                Part::Anchor(Anchor::PluginRoot),
                Part::Literal(tail.into()),
            ];
            path_under(Anchor::PluginRoot, &Template::from_iter(parts))
        };
        assert_eq!(path("/conf/./app.toml").as_deref(), Some("conf/app.toml"));
        for tail in ["/conf/*.toml", "/a:/b", "/run.sh --fast", "/../out", "-data"] {
            assert_eq!(path(tail), None, "{tail}");
        }
    }
}
