//! One folder of `plugins/`: its format, its manifest, and what rejects it whole.

use std::path::Path;

use agentbake_ir::{Code, Diagnostic, Format, Plugin, PluginName, Span, Spanned};

use super::scope::{Layout, Scope};
use super::{Frontend, Package, Role, agent_plugins, folder, left_out, skill, vendor};
use crate::findings::Findings;
use crate::layout::SERVER_FILES;
use crate::source::{self, Disk, Reader, Tree};
use crate::syntax::Node;
use crate::syntax::json::{self, Grammar};
use crate::{limits, paths};

/// What a plugin says about itself.
pub struct Manifest {
    pub name: Spanned<PluginName>,
    pub format: Format,
    /// The manifests that apply, the naming one first. A folder plugin has none.
    pub documents: Vec<(Format, Node)>,
}

/// What other clients run, and we do not.
const NOT_WIRED: [(&str, &str); 8] = [
    ("agents", "sub-agents are defined in the framework's own code"),
    ("commands", "slash commands need a chat client"),
    ("hooks", "hooks belong to another client's lifecycle"),
    ("hooks.json", "hooks belong to another client's lifecycle"),
    ("output-styles", "output styles need a chat client"),
    ("rules", "rules belong in the agent's own instruction"),
    (".app.json", "app connectors exist only in Codex"),
    (".lsp.json", "language servers need an editor"),
];

/// Reads the plugin that the project knows as `folder`.
pub fn read(
    Frontend { named, needs_skills, .. }: Frontend<'_>,
    tree: Result<&Tree<'_>, &Diagnostic>,
    folder: String,
    findings: &mut Findings,
) -> (Role, Package) {
    let opened = tree.map_err(|fault| vec![fault.clone()]);
    let (manifest, tree) = match opened.and_then(|tree| Ok((manifest(tree, findings)?, tree))) {
        Ok((Some(manifest), tree)) => (manifest, tree),
        Ok((None, tree)) => {
            let private = tree.left_out.iter().filter(|it| it.is_private());
            left_out::report(tree, private, named, "baked", findings);
            return (Role::Empty, Package::default());
        }
        Err(faults) => {
            let package = guess(tree.ok(), paths::split(&folder).1);
            return (Role::Rejected { folder, faults }, package);
        }
    };
    let Manifest { name, format, documents } = manifest;
    let scope = Scope { tree, plugin: Some(name.value.as_str()), is_package: format != Format::Folder };
    let mut layout = match format {
        Format::AgentPlugins => agent_plugins::layout(&scope, findings),
        Format::Folder => folder::plugin_layout(&scope, findings),
        _ => vendor::layout(&scope, &documents, findings),
    };
    for (_, Node { span, .. }) in &documents {
        let path = span.path()[folder.len()..].trim_start_matches('/');
        if mentions_servers(span.text().as_bytes()) {
            layout.declarations.insert(path.to_owned());
        } else if !layout.declarations.contains(path) {
            findings.diagnostics.extend(scope.owner().text(path, None, &span.source.text));
        }
    }
    if scope.is_package {
        list_not_wired(tree, &layout, findings);
        if layout.servers.is_empty() && !layout.partial {
            folder::list_leftovers(&scope, &mut layout, findings);
        }
    }
    layout.skills.retain(|_| needs_skills(name.value.as_str()));
    let package = scope.declare(layout);
    let field = |key| Some(documents.first()?.1.get(key)?.as_str()?.to_owned());
    let (version, description) = (field("version"), field("description"));
    let (digest, contents) = Default::default();
    (Role::Plugin(Box::new(Plugin { name, version, description, format, folder, digest, contents })), package)
}

/// What a plugin with a rejected manifest may turn out to declare.
fn guess(tree: Option<&Tree<'_>>, name: &str) -> Package {
    let Some(tree) = tree else { return Package { name: Some(name.to_owned()), ..Package::default() } };
    let skills = [skill::search(tree, ""), skill::search(tree, "skills")].concat();
    let layout = Layout { skills, rules: skill::Rules::Lenient, partial: true, ..Layout::default() };
    Scope { tree, plugin: Some(name), is_package: true }.declare(layout)
}

/// The manifest of the plugin at `root` on the disk, which is shown as `folder`; `None` if it is empty.
pub fn identify(root: &Path, folder: &str) -> Result<Option<Manifest>, Vec<Diagnostic>> {
    let reader = Reader::new(&Disk);
    manifest(&Tree::of_package(&reader, root, folder).map_err(|fault| vec![fault])?, &mut Findings::default())
}

pub fn mentions_servers(bytes: &[u8]) -> bool {
    ["\"mcpServers\"", "mcp_servers"].iter().any(|key| memchr::memmem::find(bytes, key.as_bytes()).is_some())
}

/// `None` for a folder with nothing in it.
fn manifest(tree: &Tree<'_>, findings: &mut Findings) -> Result<Option<Manifest>, Vec<Diagnostic>> {
    let is_vendors = vendor::FORMATS.iter().any(|(_, folder)| tree.has_folder(folder));
    match document(tree, agent_plugins::MANIFEST, Grammar::Strict).map_err(|fault| vec![fault])? {
        Some(document) if !is_vendors || document.get("$schema").is_some() => {
            agent_plugins::manifest(document, findings).map(Some)
        }
        _ if is_vendors => vendor::manifest(tree, findings).map(Some),
        _ if folder::is_empty(tree) => Ok(None),
        _ => {
            if let Some(fault) = vendor::FORMATS.iter().find_map(|(_, folder)| tree.miscased(folder)) {
                return Err(vec![fault]);
            }
            Ok(Some(Manifest { name: name_of_folder(tree)?, format: Format::Folder, documents: Vec::new() }))
        }
    }
}

pub fn name_of_folder(tree: &Tree<'_>) -> Result<Spanned<PluginName>, Vec<Diagnostic>> {
    let name = PluginName::new(&tree.name_of("")).ok_or_else(|| {
        let fault =
            Diagnostic::about(Code::InvalidFolderPlugin, &tree.folder, "cannot give a plugin its name");
        vec![fault.help(format!("rename the folder: {}", PluginName::RULE))]
    })?;
    Ok(Span::of_path(&tree.folder).with(name))
}

/// The JSON file at a fixed `path`, or `None` if nothing is there.
pub fn document(tree: &Tree<'_>, path: &str, grammar: Grammar) -> Result<Option<Node>, Diagnostic> {
    match tree.get(path) {
        Some(entry) => json::parse(&tree.source(entry, limits::PARSED_BYTES)?, grammar).map(Some),
        None if tree.has_folder(path) => Err(source::not_a_file(&tree.shown(path))),
        None => tree.obstacle(path).map_or(Ok(None), Err),
    }
}

/// Lists what the package holds that looks like a capability, but that its format does not wire.
fn list_not_wired(tree: &Tree<'_>, layout: &Layout, findings: &mut Findings) {
    for (path, reason) in NOT_WIRED.iter().filter(|(path, _)| tree.holds(path)) {
        findings.not_wired(tree.shown(path), *reason);
    }
    let is_unused = |path: &&str| tree.get(path).is_some() && !layout.declarations.contains(*path);
    for path in SERVER_FILES.into_iter().filter(is_unused) {
        findings.not_wired(tree.shown(path), "this package's format reads its servers from another file");
    }
    let wired: std::collections::HashSet<&str> = layout.skills.iter().map(String::as_str).collect();
    for folder in skill::in_usual_places(tree).filter(|folder| !paths::is_among(folder, &wired)) {
        findings.not_wired(
            tree.shown(&paths::join(&folder, skill::FILE)),
            "this package's format or manifest looks for no skill here",
        );
    }
}
