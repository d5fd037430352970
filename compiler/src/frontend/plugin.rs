//! One folder of `plugins/`: its format, its manifest, and what rejects it whole.

use std::path::Path;

use agentbake_ir::{Code, Diagnostic, Format, Plugin, PluginName, Span, Spanned, digest};

use super::scope::{Layout, Scope};
use super::{Frontend, Roster, Survey, agent_plugins, files, folder, left_out, skill, vendor};
use crate::findings::Findings;
use crate::source::gitignore::IgnoreFile;
use crate::source::{self, Tree};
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

impl Frontend<'_> {
    /// Reads the plugin at `root`, which the project knows as `folder`.
    pub(super) fn plugin(
        self,
        root: &Path,
        folder: &str,
        outer: &[&IgnoreFile],
        findings: &mut Findings,
    ) -> Survey {
        let mut survey = Survey::default();
        let unread = || Roster { partial: true, ..Roster::default() };
        let tree = Tree::of_package(self.disk, root, folder).and_then(|tree| self.sifted(tree, outer));
        survey.sources.extend(tree.iter().flat_map(|tree| tree.homes.iter().cloned()));
        let opened = tree.as_ref().map_err(|fault| vec![fault.clone()]);
        let (manifest, tree) = match opened.and_then(|tree| Ok((manifest(tree, findings)?, tree))) {
            Ok((Some(manifest), tree)) => (manifest, tree),
            Ok((None, tree)) => {
                let private = tree.left_out.iter().filter(|it| it.is_private());
                left_out::report(tree, private, &self.config.named_ignored(), "baked", findings);
                return survey;
            }
            Err(faults) => {
                // The folder's name is the best guess at the name that `agentbake.toml` uses.
                let name = paths::split(folder).1;
                let roster = tree.as_ref().map_or_else(|_| unread(), |tree| self.guess_roster(tree, name));
                survey.rosters.insert(Some(name.to_owned()), roster);
                match self.config.plugins.get(name) {
                    Some(settings) if !settings.enabled => disabled(findings, folder, name),
                    _ if self.options.keep_going => {
                        findings.skip_for(folder, &format!("plugin `{name}`"), faults)
                    }
                    _ => findings.diagnostics.extend(faults),
                }
                return survey;
            }
        };

        let name = manifest.name.value.as_str();
        let scope = Scope {
            tree,
            config: self.config,
            plugin: Some(name),
            is_package: manifest.format != Format::Folder,
        };
        let mut layout = match manifest.format {
            Format::AgentPlugins => agent_plugins::layout(&scope, findings),
            Format::Folder => folder::plugin_layout(&scope, findings),
            _ => vendor::layout(&scope, &manifest.documents, findings),
        };
        if scope.settings().is_some_and(|settings| !settings.enabled) {
            *findings = Findings::default();
            disabled(findings, folder, name);
            survey.rosters.insert(Some(name.to_owned()), scope.roster(&layout));
            return survey;
        }
        for (_, Node { span, .. }) in &manifest.documents {
            let path = span.path()[folder.len()..].trim_start_matches('/');
            if files::mentions_servers(span.text().as_bytes()) {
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
        let (contents, roster) = scope.read(layout, findings);

        let field = |key| Some(manifest.documents.first()?.1.get(key)?.as_str()?.to_owned());
        survey.rosters.insert(Some(name.to_owned()), roster);
        survey.project.plugins.push(Plugin {
            version: field("version"),
            description: field("description"),
            format: manifest.format,
            folder: folder.to_owned(),
            digest: digest(contents.files.iter().chain(&contents.withheld)),
            contents,
            name: manifest.name,
        });
        survey
    }

    /// The skills that a plugin with a rejected manifest may turn out to have.
    fn guess_roster(self, tree: &Tree<'_>, name: &str) -> Roster {
        let scope = Scope { tree, config: self.config, plugin: Some(name), is_package: true };
        let skills = [skill::search(tree, ""), skill::search(tree, "skills")].concat();
        scope.roster(&Layout { skills, rules: skill::Rules::Lenient, partial: true, ..Layout::default() })
    }
}

fn disabled(findings: &mut Findings, folder: &str, name: &str) {
    findings.skip(folder, Code::Excluded, format!("plugin `{name}` has `enabled = false`"));
}

/// `None` for a folder with nothing in it.
pub(super) fn manifest(
    tree: &Tree<'_>,
    findings: &mut Findings,
) -> Result<Option<Manifest>, Vec<Diagnostic>> {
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
    let name = PluginName::new(&tree.name()).ok_or_else(|| {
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
        None => tree.refusal(path).cloned().or_else(|| tree.miscased(path)).map_or(Ok(None), Err),
    }
}

/// Lists what the package holds that looks like a capability, but that its format does not wire.
fn list_not_wired(tree: &Tree<'_>, layout: &Layout<'_>, findings: &mut Findings) {
    for (path, reason) in
        NOT_WIRED.iter().filter(|(path, _)| tree.get(path).is_some() || !tree.below(path).is_empty())
    {
        findings.skip(tree.shown(path), Code::NotWired, *reason);
    }
    for path in [".mcp.json", "mcp.json"]
        .into_iter()
        .filter(|path| tree.get(path).is_some() && !layout.declarations.contains(*path))
    {
        findings.skip(
            tree.shown(path),
            Code::NotWired,
            "this package's format reads its servers from another file",
        );
    }
    let wired: std::collections::BTreeSet<&str> = layout.skills.iter().map(String::as_str).collect();
    let is_wired =
        |folder: &str| wired.contains(folder) || paths::ancestors(folder).any(|above| wired.contains(above));
    for folder in skill::search(tree, "skills")
        .into_iter()
        .chain(tree.get(skill::FILE).map(|_| String::new()))
        .filter(|folder| !is_wired(folder))
    {
        findings.skip(
            tree.shown(&paths::join(&folder, skill::FILE)),
            Code::NotWired,
            "this package's format or manifest looks for no skill here",
        );
    }
}
