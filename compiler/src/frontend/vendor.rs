//! Claude Code, Codex and Cursor packages. The three differ only in where they look by default.

use std::collections::BTreeSet;

use agentbake_ir::{Code, Diagnostic, Format, PluginName};
use itertools::Itertools;

use super::plugin::{Manifest, document, name_of_folder};
use super::scope::{Layout, Scope};
use super::skill::{self, Rules};
use super::{Dialect, server};
use crate::findings::Findings;
use crate::source::Tree;
use crate::syntax::json::Grammar;
use crate::syntax::{Fields, Member, Node};
use crate::{paths, suggest};

/// In order of precedence, each with the folder of its `plugin.json`.
pub const FORMATS: [(Format, &str); 3] = [
    (Format::ClaudeCode, ".claude-plugin"),
    (Format::Codex, ".codex-plugin"),
    (Format::Cursor, ".cursor-plugin"),
];

/// The keys of a manifest that declare what we do not wire.
const NOT_WIRED: [&str; 12] = [
    "agents",
    "apps",
    "channels",
    "commands",
    "experimental",
    "hooks",
    "lspServers",
    "monitors",
    "outputStyles",
    "rules",
    "themes",
    "workflows",
];

pub fn manifest(tree: &Tree<'_>, findings: &mut Findings) -> Result<Manifest, Vec<Diagnostic>> {
    let present = || FORMATS.into_iter().filter(|(_, folder)| tree.has_folder(folder));
    let mut documents = Vec::new();
    for (format, folder) in present() {
        let path = paths::join(folder, "plugin.json");
        match document(tree, &path, Grammar::Relaxed) {
            Ok(document) => documents.extend(document.map(|document| (format, document))),
            Err(fault) if documents.is_empty() => return Err(vec![fault]),
            Err(fault) => findings.skip_for(
                &tree.shown(&path),
                &format!("the {} manifest", format.title()),
                vec![fault],
            ),
        }
    }
    let Some((format, first)) = documents.first() else {
        // Claude Code's manifest is optional.
        let format = present().next().map_or(Format::ClaudeCode, |(format, _)| format);
        let name = name_of_folder(tree)?;
        let defaults = Node { span: name.span.clone(), value: crate::syntax::Value::Table(Vec::new()) };
        return Ok(Manifest { name, format, documents: vec![(format, defaults)] });
    };
    let mut fields = Fields::new(Code::InvalidManifest);
    fields.table("plugin.json", first);
    let written = first.get("name").and_then(|name| fields.text("name", name));
    let name = written.as_ref().and_then(|name| Some(name.span.with(PluginName::new(&name.value)?)));
    match &written {
        Some(written) if name.is_none() => {
            fields.refuse(&written.span, "the plugin's name is not valid", PluginName::RULE)
        }
        None if fields.faults.is_empty() => {
            fields.fault(&first.span, "`name` is missing", "in this object", "add `\"name\"`")
        }
        _ => {}
    }
    Ok(Manifest { name: fields.finish(name)?, format: *format, documents })
}

/// Skills and servers each come from the first format that has any.
pub fn layout(scope: &Scope<'_>, documents: &[(Format, Node)], findings: &mut Findings) -> Layout {
    let mut layout = Layout { rules: Rules::Lenient, ..Layout::default() };
    for (format, manifest) in documents {
        if layout.skills.is_empty() {
            layout.skills = skills(scope, manifest, findings);
        }
        if layout.servers.is_empty() && !layout.partial {
            servers(scope, *format, manifest, &mut layout, findings);
        }
        other_keys(scope, manifest, findings);
    }
    if layout.skills.is_empty() && layout.servers.is_empty() && documents[0].1.members().is_empty() {
        findings.diagnostics.extend(marketplace(scope.tree));
    }
    // The files that the other manifests name hold servers too.
    let named =
        documents.iter().filter_map(|(_, manifest)| manifest.get("mcpServers")).flat_map(Node::one_or_many);
    for path in named.filter(|node| !is_bundle(node)).filter_map(|node| paths::normalize(node.as_str()?)) {
        if layout.declarations.insert(path.clone()) {
            findings.not_wired(scope.tree.shown(&path), "the servers come from the package's other format");
        }
    }
    layout
}

/// Lists what a manifest declares in vain, and tells its author of a slip in a key that we read.
fn other_keys(scope: &Scope<'_>, manifest: &Node, findings: &mut Findings) {
    for (key, node) in manifest.members() {
        let name = key.value.as_str();
        // A folder in its usual place is listed by itself.
        if NOT_WIRED.contains(&name)
            && node.as_str().and_then(paths::normalize).is_none_or(|path| path != name)
        {
            findings.not_wired(key.span.path(), format!("`{name}` has no counterpart in ADK or LangGraph"));
        } else if name == "dependencies" && !node.one_or_many().is_empty() {
            findings.not_wired(key.span.path(), "the plugins in `dependencies` are not installed with it");
        } else if let Some(meant) = suggest::nearest(name, ["skills", "mcpServers"])
            .filter(|meant| manifest.get(meant).is_none() && scope.owner().is_user)
        {
            let fault = Diagnostic::new(Code::IgnoredKey, format!("unknown key `{name}`; it is ignored"));
            findings
                .report(fault.label(&key.span, "not a key here").help(format!("did you mean `{meant}`?")));
        }
    }
}

/// A clone of a marketplace has the folder that marks a plugin, and would load as an empty one.
fn marketplace(tree: &Tree<'_>) -> Option<Diagnostic> {
    let entry = FORMATS.iter().find_map(|(_, folder)| tree.get(&paths::join(folder, "marketplace.json")))?;
    let fault = Diagnostic::about(
        Code::MisplacedFile,
        &tree.shown(&entry.path),
        "lists plugins, and none of them is read",
    );
    Some(
        fault.help(
            "this is a marketplace: put the folder of each plugin that you want directly in `plugins/`",
        ),
    )
}

/// The skills that a pattern such as `skills/*` takes in. Cursor allows these.
fn matching(tree: &Tree<'_>, pattern: &str) -> Vec<String> {
    let Some(matcher) = paths::matcher([format!("/{pattern}").as_str()]) else { return Vec::new() };
    let start = paths::split(pattern.split('*').next().unwrap_or_default()).0;
    let mut folders = skill::search(tree, start);
    folders.retain(|folder| {
        matcher.matched_path_or_any_parents(paths::join(folder, skill::FILE), false).is_ignore()
    });
    folders
}

/// The path that a manifest's value names.
fn package_path(tree: &Tree<'_>, key: &str, node: &Node) -> Result<String, Vec<Diagnostic>> {
    let mut fields = Fields::new(Code::InvalidManifest);
    let written = fields.text(key, node);
    let path = written
        .as_ref()
        .and_then(|path| paths::normalize(path.value.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/")));
    match &path {
        Some(path) if tree.get(path).is_none() && !tree.has_folder(path) => {
            fields.refuse(
                &node.span,
                format!("`{key}` names `{path}`, which is not in the package"),
                "correct the path, or add what is missing",
            );
        }
        None if written.is_some() => fields.refuse(
            &node.span,
            format!("`{key}` leads out of the package"),
            "use a path that starts with `./`",
        ),
        _ => {}
    }
    fields.finish(path)
}

fn skills(scope: &Scope<'_>, manifest: &Node, findings: &mut Findings) -> Vec<String> {
    let tree = scope.tree;
    let Some(listed) = manifest.get("skills") else {
        let found = skill::search_in(scope, "skills", findings);
        return if found.is_empty() && tree.get(skill::FILE).is_some() { vec![String::new()] } else { found };
    };
    let mut folders = Vec::new();
    // Each pattern is compiled, and no real manifest has many.
    let mut patterns = 0..64;
    for node in listed.one_or_many() {
        let pattern = node
            .as_str()
            .filter(|path| path.contains('*') && patterns.next().is_some())
            .and_then(paths::normalize);
        if let Some(found) = pattern.map(|pattern| matching(tree, &pattern)).filter(|found| !found.is_empty())
        {
            folders.extend(found);
            continue;
        }
        match package_path(tree, "skills", node) {
            Ok(path) if paths::split(&path).1 == skill::FILE => {
                folders.push(paths::split(&path).0.to_owned())
            }
            Ok(path) => folders.extend(skill::search_in(scope, &path, findings)),
            Err(faults) => scope.reject(findings, node.span.path(), "a path of skills", faults),
        }
    }
    folders.into_iter().sorted().dedup().collect()
}

fn servers(scope: &Scope<'_>, format: Format, manifest: &Node, layout: &mut Layout, findings: &mut Findings) {
    let tree = scope.tree;
    let listed = manifest.get("mcpServers").map_or(&[][..], Node::one_or_many);
    // Claude Code adds what the manifest lists to its default file; the others replace it.
    let default = match format {
        Format::Cursor if tree.get("mcp.json").is_some() => "mcp.json",
        _ => ".mcp.json",
    };
    let default = (listed.is_empty() || format == Format::ClaudeCode).then(|| Ok(default.to_owned()));
    let (bundles, files): (Vec<_>, Vec<_>) =
        listed.iter().filter(|node| !node.is_table()).partition(|node| is_bundle(node));
    for bundle in bundles {
        findings.not_wired(
            bundle.span.path(),
            "a server in an MCP bundle has to be unpacked, which a build does not do",
        );
    }
    let files = files.into_iter().map(|node| package_path(tree, "mcpServers", node));

    let mut read = |path: String| match layout.declarations.insert(path.clone()) {
        true => document(tree, &path, Grammar::Relaxed).map_err(|fault| vec![fault]),
        false => Ok(None),
    };
    let blocks = default.into_iter().chain(files).map(|path| path.and_then(&mut read));
    let inline = listed.iter().filter(|node| node.is_table()).cloned().map(Ok);
    let mut declared = Vec::new();
    for block in blocks.filter_map(Result::transpose).chain(inline) {
        match block.and_then(|block| entries(&block)) {
            Ok(entries) => declared.push(entries),
            Err(faults) => {
                layout.partial = true;
                let path = faults[0].labels[0].span.path().to_owned();
                scope.reject(findings, &path, "the plugin's servers", faults);
            }
        }
    }
    let declare = |(name, node): &Member| server::declare(name, node, Dialect::Vendor(manifest));
    layout.servers.extend(latest(declared, findings).iter().map(declare));
}

/// The servers of all `blocks`, where a later block's takes the place of an earlier one with its name.
fn latest(blocks: Vec<Vec<Member>>, findings: &mut Findings) -> Vec<Member> {
    let (mut servers, mut taken) = (Vec::new(), BTreeSet::new());
    for block in blocks.into_iter().rev() {
        let (replaced, kept): (Vec<_>, Vec<_>) =
            block.into_iter().partition(|(name, _)| taken.contains(&name.value));
        for (name, _) in replaced {
            let reason = format!("server `{}` is replaced by a later one with its name", name.value);
            findings.not_wired(name.span.path(), reason);
        }
        taken.extend(kept.iter().map(|(name, _)| name.value.clone()));
        servers.extend(kept);
    }
    servers
}

fn is_bundle(node: &Node) -> bool {
    node.as_str().is_some_and(|path| path.ends_with(".mcpb") || path.ends_with(".dxt"))
}

/// The servers of a block, which may or may not have the `mcpServers` wrapper.
fn entries(block: &Node) -> Result<Vec<Member>, Vec<Diagnostic>> {
    let servers = super::folder::wrapper(block).map_or(block, |(_, servers)| servers);
    let mut fields = Fields::new(Code::InvalidMcp);
    if !servers.is_table() {
        fields.table("mcpServers", servers);
    }
    fields
        .finish(Some(servers.members().iter().filter(|(name, _)| name.value != "$schema").cloned().collect()))
}
