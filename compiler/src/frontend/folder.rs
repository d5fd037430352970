//! `skills/` and `mcp/`, in the project's root or in a plugin without a manifest.

use agentbake_ir::{Code, Diagnostic, Source, Span};

use super::scope::{Layout, Scope};
use super::{DeclaredServer, Dialect, server, skill};
use crate::findings::Findings;
use crate::layout::SERVER_FILES;
use crate::source::{self, Entry, Tree};
use crate::syntax::json::Grammar;
use crate::syntax::{self, Fields, Member, Node};
use crate::{limits, paths};

/// What would make a folder plugin an agent, or give it a lifecycle.
const RUNNABLE: [&str; 9] = [
    "agent.py",
    "agents",
    "commands",
    "extensions",
    "hooks",
    "lifecycle",
    "lifecycle.py",
    "plugin.py",
    "subagents",
];

/// Whether a plugin's folder holds no more than a placeholder.
pub fn is_empty(tree: &Tree<'_>) -> bool {
    let is_placeholder = |entry: &Entry| {
        let name = paths::split(&entry.path).1;
        [".gitkeep", ".keep"].contains(&name) || name.starts_with('_') || name.starts_with("README")
    };
    tree.refused.is_empty() && tree.entries.iter().all(is_placeholder)
}

pub fn plugin_layout(scope: &Scope<'_>, findings: &mut Findings) -> Layout {
    let tree = scope.tree;
    let layout = layout(scope, "skills", findings);
    let has_servers = layout.partial || !layout.servers.is_empty();
    let has_root_skill = tree.get(skill::FILE).is_some();
    if has_root_skill {
        findings.not_wired(tree.shown(skill::FILE), "a folder plugin's skills lie in its `skills/`");
    }
    let mut report = |path: &str, predicate: &str, help: &str| {
        findings.report(Diagnostic::about(Code::InvalidFolderPlugin, &tree.shown(path), predicate).help(help))
    };
    let lack = match (has_servers, layout.skills.is_empty()) {
        (true, false) => None,
        (true, true) => {
            Some(("no skill", "add skills/NAME/SKILL.md, or move its server to the project's `mcp/`"))
        }
        (false, false) => {
            Some(("no server", "add mcp/NAME.json, or move its skills to the project's `skills/`"))
        }
        (false, true) => Some((
            "neither a skill nor a server",
            "add skills/NAME/SKILL.md and mcp/NAME.json, or a `plugin.json`",
        )),
    };
    if let Some((lack, help)) = lack {
        let nested = tree.entries.iter().find(|entry| paths::split(&entry.path).1 == "plugin.json");
        let help = match nested {
            Some(entry) => format!(
                "`{}` lies too deep: each plugin's folder goes directly in `plugins/`",
                tree.shown(&entry.path)
            ),
            None if has_root_skill && !has_servers => {
                "it is a skill: move it to the project's `skills/`".to_owned()
            }
            None => help.to_owned(),
        };
        report("", &format!("has no manifest, and {lack}"), &help);
    }
    for name in RUNNABLE.into_iter().filter(|name| tree.holds(name)) {
        let predicate = "would never run: a folder plugin has only skills and servers";
        report(name, predicate, "move it into the agent's own code");
    }
    for name in SERVER_FILES.into_iter().filter(|name| tree.get(name).is_some()) {
        let help = "move it to mcp/servers.json, or add the plugin's `plugin.json`";
        report(name, "is read only in a plugin that has a manifest", help);
    }
    layout
}

/// The skills below `skills`, and the servers in `mcp/`.
pub fn layout(scope: &Scope<'_>, skills: &str, findings: &mut Findings) -> Layout {
    let tree = scope.tree;
    let mut layout = Layout { skills: skill::search_in(scope, skills, findings), ..Layout::default() };
    // A skill that is checked by itself has no servers.
    if skills.is_empty() {
        return layout;
    }
    findings.diagnostics.extend(tree.miscased("mcp"));
    if layout.skills == [skills] {
        let fault = Diagnostic::about(
            Code::InvalidSkill,
            &tree.shown(&paths::join(skills, skill::FILE)),
            "needs a folder of its own",
        );
        findings.report(fault.help("move it to skills/NAME/SKILL.md"));
        layout.skills.clear();
    }
    for entry in mcp_files(tree) {
        match servers(scope, entry) {
            Ok(None) => continue,
            Ok(Some(servers)) => layout.servers.extend(servers),
            Err(faults) => {
                layout.partial = true;
                findings.diagnostics.extend(faults);
            }
        }
        layout.declarations.insert(entry.path.clone());
    }
    for folder in tree
        .folders
        .iter()
        .filter(|folder| matches!(paths::split(folder), ("mcp", name) if !name.starts_with(['_', '.'])))
    {
        findings.not_wired(tree.shown(folder), "only the files directly in `mcp/` declare servers");
    }
    layout
}

fn mcp_files<'a>(tree: &'a Tree<'_>) -> impl Iterator<Item = &'a Entry> {
    tree.below("mcp").iter().filter(|entry| paths::split(&entry.path).0 == "mcp")
}

/// Lists the declarations in the `mcp/` of a package with no servers, and keeps them from being
/// baked. It was a folder plugin until it got a manifest, and its servers must not vanish.
pub fn list_leftovers(scope: &Scope<'_>, layout: &mut Layout, findings: &mut Findings) {
    let tree = scope.tree;
    for entry in mcp_files(tree).filter(|entry| entry.file().is_none()) {
        // A file that cannot be read is reported when it is gathered.
        let Ok(bytes) = tree.read(entry) else { continue };
        let bytes = bytes.as_deref().map(Vec::as_slice);
        if bytes.is_some_and(|bytes| reads_as_servers(&entry.path, &String::from_utf8_lossy(bytes))) {
            let reason = "`mcp/` declares servers only in a plugin without a manifest";
            findings.not_wired(tree.shown(&entry.path), reason);
            layout.declarations.insert(entry.path.clone());
        } else {
            findings.diagnostics.extend(scope.lint(entry, None, bytes));
        }
    }
}

/// Whether a file of `mcp/` is a declaration, and not a server's code or data.
fn reads_as_servers(path: &str, text: &str) -> bool {
    let source = || Source::new(path, text.trim_start_matches('\u{FEFF}'));
    let document = match path.rsplit('.').next() {
        Some("json") => syntax::json::parse(&source(), Grammar::Relaxed),
        Some("toml") => syntax::toml::parse(&source()),
        Some("py") => return text.contains("def client(") && text.contains("MCPClient"),
        _ => return false,
    };
    document.is_ok_and(|node| {
        ["command", "url", "mcpServers", "mcp_servers"].iter().any(|key| node.get(key).is_some())
    })
}

/// The servers that a file of `mcp/` declares; `None` if it is another kind of file.
fn servers(scope: &Scope<'_>, entry: &Entry) -> Result<Option<Vec<DeclaredServer>>, Vec<Diagnostic>> {
    let (tree, name) = (scope.tree, paths::split(&entry.path).1);
    let shown = tree.shown(&entry.path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let text = |limit| tree.source(entry, limit);
    let document = match extension {
        _ if name == "__init__.py" => {
            Err(Diagnostic::about(Code::ShadowsMcp, &shown, "hides the `mcp` package that the agent imports")
                .help("delete it: the files in `mcp/` are read by the build, and never imported"))
        }
        _ if name.starts_with(['_', '.']) => return Ok(None),
        "json" => {
            text(limits::PARSED_BYTES).and_then(|source| syntax::json::parse(&source, Grammar::Relaxed))
        }
        "toml" => text(limits::PARSED_BYTES).and_then(|source| syntax::toml::parse(&source)),
        "py" => Ok(syntax::python::parse(&text(limits::PYTHON_BYTES).map_err(|fault| vec![fault])?)?),
        _ => Err(match extension.to_ascii_lowercase().as_str() {
            lower @ ("json" | "toml" | "py") => source::letter_case(&shown, &format!("{stem}.{lower}")),
            "yaml" | "yml" | "jsonc" | "json5" => {
                Diagnostic::about(Code::InvalidMcp, &shown, "is not in a format that is read").help(
                    "write it as .json, .toml or .py, or start its name with `_` if it is no connection",
                )
            }
            _ => return Ok(None),
        }),
    };
    let document = document.map_err(|fault| vec![fault])?;
    let declaration = |(name, node): &Member| server::declare(name, node, Dialect::Own);
    let Some((key, block)) = wrapper(&document) else {
        return Ok(Some(vec![declaration(&(Span::of_path(shown).with(stem.to_owned()), document))]));
    };
    let mut fields = Fields::new(Code::InvalidMcp);
    // VS Code's `inputs` declares prompts; a server that uses one is refused where it does.
    let known = [key.value.as_str(), "$schema", "inputs"];
    for (other, _) in
        fields.table(name, &document).iter().filter(|(other, _)| !known.contains(&&*other.value))
    {
        let message = format!("`{}` cannot stand beside `{}`", other.value, key.value);
        fields.refuse(&other.span, message, "move it into one of the servers, or remove it");
    }
    let servers = fields.table(&key.value, block).iter().map(declaration).collect();
    fields.finish(Some(Some(servers)))
}

/// The key under which a pasted block lists its servers.
pub fn wrapper(document: &Node) -> Option<&Member> {
    ["mcpServers", "mcp_servers", "servers"].into_iter().find_map(|key| document.member(key))
}
