//! Which files of a plugin or project are baked, and with which mode.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use agentbake_ir::{Anchor, Code, Contents, Diagnostic, Severity};
use rayon::prelude::*;

use super::{Resolver, data};
use crate::findings::Findings;
use crate::frontend::{left_out, mentions_servers, skill};
use crate::paths;
use crate::source::{Entry, litter};

/// Reads what is still unread, and sorts every file into `contents`.
pub fn gather(
    Resolver { scope, config, .. }: &Resolver<'_>,
    declarations: &BTreeSet<String>,
    skipped_skills: &BTreeSet<&str>,
    contents: &mut Contents,
    findings: &mut Findings,
) {
    let tree = scope.tree;
    // The project's own servers run where they are, so nothing in its `mcp/` is baked.
    let is_wanted =
        |entry: &&Entry| scope.plugin.is_some() || (config.include_skills && !entry.path.starts_with("mcp/"));
    let skills: BTreeSet<&str> = contents.skills.iter().map(|skill| skill.folder.as_str()).collect();
    let is_in_skipped_skill = |path: &str| {
        let nearest =
            paths::ancestors(path).find(|folder| skills.contains(folder) || skipped_skills.contains(folder));
        // A skill at the plugin's root shares its folder with everything else.
        nearest.is_some_and(|folder| {
            skipped_skills.contains(folder) && (!folder.is_empty() || path == skill::FILE)
        })
    };
    let is_resource = |path: &str| {
        paths::ancestors(path).skip(1).any(|folder| !folder.is_empty() && skills.contains(folder))
    };

    let commands: BTreeSet<&str> = contents
        .servers
        .iter()
        .filter_map(|server| server.connection.target().value.as_under(Anchor::PluginRoot))
        .collect();
    let runs = |path: &str| scope.plugin.is_some() && (is_program(path) || commands.contains(path));
    let may_keep_data = scope.plugin.is_some() && contents.servers.iter().any(data::is_open);
    let keeps_data = AtomicBool::new(false);

    // What the lints say of a file that is baked, and `None` for one that is not.
    let read = |entry: &Entry| -> Result<Option<Vec<Diagnostic>>, Diagnostic> {
        let is_unread = entry.file().is_none();
        let bytes = if is_unread { tree.read(entry)? } else { None };
        let declares = declarations.contains(&entry.path)
            || (declares_servers(&entry.path, bytes.as_deref().map_or(&[], Vec::as_slice))
                && !is_resource(&entry.path));
        let lint = || {
            let held = bytes.as_deref().map(Vec::as_slice);
            if may_keep_data && data::is_named_in(tree, entry, held, entry.executable || runs(&entry.path)) {
                keeps_data.store(true, Ordering::Relaxed);
            }
            let skill = paths::ancestors(&entry.path).find(|folder| skills.contains(folder));
            scope.lint(entry, skill, held)
        };
        // What has been parsed was linted then.
        Ok((!declares && !is_in_skipped_skill(&entry.path))
            .then(|| if is_unread { lint() } else { Vec::new() }))
    };
    let entries: Vec<_> =
        tree.entries.par_iter().filter(is_wanted).map(|entry| (entry, read(entry))).collect();

    let mut faults: Vec<_> = tree.refused.iter().map(|(path, fault)| (path, fault.clone())).collect();
    let listed: BTreeSet<String> = findings.skipped.iter().map(|skipped| skipped.path.clone()).collect();
    for (entry, baked) in entries {
        match (baked, entry.file().cloned()) {
            (Ok(Some(advice)), Some(mut file)) => {
                findings.diagnostics.extend(advice);
                file.executable |= runs(&file.path);
                contents.files.push(file);
            }
            (Ok(_), file) => {
                contents.withheld.extend(file);
                let shown = tree.shown(&entry.path);
                if !declarations.contains(&entry.path)
                    && !is_in_skipped_skill(&entry.path)
                    && !listed.contains(&shown)
                {
                    let reason = "it lists MCP servers, which may hold credentials; a sample is baked from a folder inside its skill, such as `assets/`";
                    findings.skip(shown, Code::NotBaked, reason);
                }
            }
            (Err(fault), _) => faults.push((&entry.path, fault)),
        }
    }
    if keeps_data.into_inner() {
        contents.servers.iter_mut().filter(|it| data::is_open(it)).for_each(|it| it.keeps_data = true);
    }
    // A skipped skill, or a file of servers, has been reported already.
    for (path, fault) in
        faults.into_iter().filter(|(path, _)| !is_in_skipped_skill(path) && !declarations.contains(*path))
    {
        scope.reject(findings, &tree.shown(path), "a file", vec![fault]);
    }
    // A folder with nothing else in it is still an empty project.
    if scope.plugin.is_some() || !skills.is_empty() {
        let items = tree.left_out.iter().filter(|it| !is_in_skipped_skill(&it.path));
        left_out::report(tree, items, &config.named_ignored(), "baked", findings);
    }
    let severity = if scope.is_package { Severity::Warning } else { Severity::Error };
    findings.diagnostics.extend(tree.case_collisions().into_iter().map(|fault| fault.severity(severity)));
}

/// ZIPs and some checkouts lose the run bit, so these get it from their place.
fn is_program(path: &str) -> bool {
    matches!(paths::split(path), ("bin", _))
        || matches!(paths::split(path), ("hooks", name) if name.ends_with(".sh"))
}

/// Whether some client, ours or another, would read servers from this file.
fn declares_servers(path: &str, bytes: &[u8]) -> bool {
    let settings = [
        "plugin.json",
        "marketplace.json",
        "gemini-extension.json",
        "settings.json",
        "settings.local.json",
        "config.toml",
    ];
    let (folder, name) = paths::split(path);
    let may_list_servers = settings.contains(&name)
        || (folder == "mcp" && [".json", ".toml"].iter().any(|end| name.ends_with(end)));
    (litter::is_declaration(name) || (may_list_servers && mentions_servers(bytes)))
        && !path.split('/').any(|folder| folder == "node_modules")
}
