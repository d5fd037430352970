//! The result of each package command, for people and as JSON.

use std::path::Path;

use agentbake_backends::artifact::manifest::{Manifest, ScopeFrom};
use agentbake_backends::review::diff;
use agentbake_compiler::Error;
use agentbake_compiler::driver::package::attach::Attached;
use agentbake_compiler::driver::package::{
    self, Archive, Change, Failure, Installation, Installed, Kind, State,
};
use agentbake_ir::text::{counted, printable, shortened};
use agentbake_ir::{Diagnostic, File, Project, graph};
use serde_json::{Value, json};

use crate::commands::{Outcome, Verdict};
use crate::render::{self, Format};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum View {
    #[default]
    Text,
    Json,
}

#[derive(Default)]
pub struct Report {
    lines: Vec<String>,
    json: Value,
    warnings: Vec<Diagnostic>,
    /// Set if a part of the work failed, and was reported.
    failed: Option<Kind>,
}

pub struct Reporter<'a> {
    pub view: View,
    pub project: &'a Path,
}

impl Reporter<'_> {
    pub fn finish(&self, outcome: package::Outcome<Report>) -> Outcome {
        // `main` prints a failure that is no verdict on a package.
        let last_word = match &outcome {
            Err(failure) => failure.message.clone(),
            Ok(_) => "not every plugin could be read".to_owned(),
        };
        let (json, failed) = self.show(outcome, true);
        if self.view == View::Json {
            render::print_json(&json);
        }
        match failed {
            None => Ok(Verdict::Fine),
            Some(Kind::Other) => Err(Error::Usage(last_word)),
            Some(_) => Ok(Verdict::Faults),
        }
    }

    /// Works on each plugin, whatever becomes of the others. The first failure is the whole's.
    pub fn each(
        &self,
        plugins: &[Installed],
        mut work: impl FnMut(&Installed) -> package::Outcome<Report>,
    ) -> Report {
        let mut all = Report { json: json!({}), ..Report::default() };
        let mut results = Vec::new();
        for plugin in plugins {
            let (mut json, failed) = self.show(work(plugin), false);
            if all.failed.is_none() && failed.is_some() {
                (all.json, all.failed) = (json.clone(), failed);
            }
            json["name"] = plugin.name.clone().into();
            results.push(json);
        }
        all.lines.extend(plugins.is_empty().then(|| "agentbake.lock has no plugin with a source".to_owned()));
        all.json["plugins"] = results.into();
        all
    }

    /// Prints the text view, and gives the JSON one.
    fn show(&self, outcome: package::Outcome<Report>, is_last: bool) -> (Value, Option<Kind>) {
        let (Report { lines, mut json, warnings, failed }, error) = match outcome {
            Ok(report) => (report, None),
            Err(Failure { kind, message, diagnostics, changes }) => {
                let mut json = json!({"error": kind.wire().0, "status": kind.wire().1, "message": message});
                let lines = with_changes(&mut json, &changes);
                (Report { lines, json, warnings: diagnostics, failed: Some(kind) }, Some(message))
            }
        };
        if json.get("diagnostics").is_none() {
            json["diagnostics"] = json!(render::json::diagnostics(&warnings));
        }
        if self.view == View::Text {
            // `check --fix` cannot repair a package that was refused, so it is not offered.
            let unfixable = |fault| Diagnostic { settles_safely: false, fix: Vec::new(), ..fault };
            let warnings: Vec<Diagnostic> = warnings.into_iter().map(unfixable).collect();
            Format::Text.print(self.project, &warnings, "");
            render::print(&lines.iter().map(|line| format!("{}\n", printable(line))).collect::<String>());
            match error.filter(|_| !is_last || failed != Some(Kind::Other)) {
                Some(_) if warnings.iter().any(Diagnostic::is_error) => render::note("Nothing was changed"),
                Some(message) => render::note(&format!("error: {}", printable(&message))),
                None => {}
            }
        }
        (json, failed)
    }
}

fn report(lines: Vec<String>, json: Value) -> Report {
    Report { lines, json, ..Report::default() }
}

/// Adds any `changes` to the JSON view, and gives their lines for the text view.
fn with_changes(json: &mut Value, changes: &[diff::Change]) -> Vec<String> {
    if changes.is_empty() {
        return Vec::new();
    }
    json["changes"] = json!(changes);
    diff::text(changes).lines().map(str::to_owned).collect()
}

pub fn unchanged(name: &str) -> Report {
    report(vec![format!("{name} is up to date")], json!({"name": name, "change": "unchanged"}))
}

pub fn installation(installation: Installation) -> Report {
    let Installation { change, plugin, enabled, entry, warnings, skipped, other_errors, widening } =
        installation;
    let (name, folder) = (plugin.name.value.to_string(), plugin.folder.clone());
    let manifest = Manifest::masked(&Project { plugins: vec![plugin], skipped, ..Project::default() });
    let version =
        entry.version.as_deref().map(|version| format!(" {}", shortened(version, 40))).unwrap_or_default();
    let (change, heading) = match change {
        Change::Added => ("added", format!("Installed {name}{version} into {folder}, from {}", entry.source)),
        Change::Replaced => {
            ("replaced", format!("Replaced {folder} with {name}{version}, from {}", entry.source))
        }
        Change::Unchanged => ("unchanged", format!("{name} is up to date")),
    };
    let Manifest { skills, servers, skipped, plugins: _, env: _, header: _, policy: _ } = &*manifest;
    let mut lines: Vec<String> = skills.iter().map(|skill| format!("  skill    {}", skill.name)).collect();
    let (graph, mut commands) = (manifest.graph(), Vec::new());
    for server in servers {
        let target = server.connection.target();
        let is_local = graph.reaches(&server.id, graph::Kind::Command);
        commands.extend(is_local.then(|| target.clone()));
        let action = if is_local { "would run:" } else { "would connect to" };
        lines.push(format!("  server   {} {action} {target}", server.id));
        if server.sharing.scope_from == ScopeFrom::Data {
            lines.push(
                "           it keeps data, so one process serves every user; `scope` changes that".to_owned(),
            );
        }
    }
    lines.extend(skipped.iter().map(|it| format!("  skipped  {}: {}", it.path, it.reason)));
    lines.push(match (enabled, other_errors) {
        (false, _) => "agentbake.toml keeps it out of builds for now".to_owned(),
        (true, 0) => "Run `agentbake build` to give it to the agent".to_owned(),
        (true, count) => {
            format!("The project has {} of its own; see `agentbake check`", counted(count, "error"))
        }
    });
    lines.truncate(if change == "unchanged" { 0 } else { lines.len() });
    lines.insert(0, heading);
    let mut json = json!({
        "name": name, "version": entry.version, "folder": folder, "digest": entry.digest, "change": change,
        "enabled": enabled, "skills": skills.iter().map(|skill| &skill.name).collect::<Vec<_>>(),
        "servers": servers.iter().map(|server| &server.id).collect::<Vec<_>>(),
        "commands": commands, "skipped": skipped,
    });
    lines.splice(0..0, with_changes(&mut json, &widening));
    Report { warnings: if change == "unchanged" { Vec::new() } else { warnings }, ..report(lines, json) }
}

pub fn plugins(plugins: &[(State, Installed)]) -> Report {
    let row = |(state, plugin): &(State, Installed)| {
        [
            plugin.name.clone(),
            shortened(plugin.version.as_deref().unwrap_or("-"), 24).into_owned(),
            if plugin.enabled { "enabled" } else { "disabled" }.to_owned(),
            state.name().to_owned(),
            plugin.lock.as_ref().map_or(plugin.folder.clone(), |entry| entry.source.to_string()),
        ]
    };
    let entry = |(state, plugin): &(State, Installed)| {
        let mut entry = json!(plugin);
        entry["state"] = state.name().into();
        entry
    };
    let mut lines = render::columns(plugins.iter().map(row), usize::MAX);
    lines.extend(plugins.is_empty().then(|| "The project has no plugins".to_owned()));
    report(lines, json!({"plugins": plugins.iter().map(entry).collect::<Vec<_>>()}))
}

pub fn files(name: &str, files: &[File]) -> Report {
    let entries = Vec::from_iter(files.iter().map(agentbake_backends::artifact::files::Entry::new));
    report(files.iter().map(|file| file.path.clone()).collect(), json!({"name": name, "files": entries}))
}

pub fn removal(plugin: &Installed, has_settings: bool) -> Report {
    let mut lines = vec![format!("Removed {}", plugin.folder)];
    lines.extend(has_settings.then(|| {
        format!("agentbake.toml still has tables for `{}`; delete them unless it is coming back", plugin.name)
    }));
    report(lines, json!({"name": plugin.name, "folder": plugin.folder, "change": "removed"}))
}

pub fn switch(name: &str, enabled: bool, changed: bool) -> Report {
    let state = if enabled { "enabled" } else { "disabled" };
    let line = if changed {
        format!("{name} is {state} from the next build")
    } else {
        format!("{name} is {state} already")
    };
    report(vec![line], json!({"name": name, "enabled": enabled}))
}

pub fn archive(Archive { name, path, files, digest, left_out, warnings }: Archive) -> Report {
    let path = path.display().to_string();
    let heading = format!("Wrote {name} to {path}: {}", counted(files, "file"));
    let lines = std::iter::once(heading).chain(left_out.iter().map(|note| format!("  {note}"))).collect();
    let json = json!({"name": name, "path": path, "files": files, "digest": digest, "left_out": left_out});
    Report { warnings, ..report(lines, json) }
}

pub fn attachment(Attached { plugins, warnings }: Attached) -> Report {
    Report { warnings, ..report(Vec::new(), json!({"plugins": plugins})) }
}
