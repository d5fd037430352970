//! Pinned tools: what each server offered when `agentbake pin` last asked it.

mod fingerprint;
mod lock;
mod scrub;
mod update;

use std::collections::BTreeMap;
use std::path::Path;

use agentbake_ir::{Code, Diagnostic, Server, secret};

use self::fingerprint::fingerprint;
pub use self::lock::FILE;
use self::lock::{Lock, Pin};
pub use self::update::{Answer, Pinning, Standing};
use crate::findings::Findings;
use crate::frontend::{Roster, Survey, credentials};
use crate::source;

/// Gives each server its pin. `names` are the entries of `folder`.
pub(crate) fn attach(folder: &Path, names: &[String], survey: &mut Survey, findings: &mut Findings) {
    let Some(name) = names.iter().rfind(|name| name.eq_ignore_ascii_case(FILE)) else { return };
    let read = if name == FILE { Lock::read(folder) } else { Err(vec![source::letter_case(name, FILE)]) };
    let Lock(mut pins) = match read {
        Ok(lock) => lock,
        Err(faults) => return findings.diagnostics.extend(faults),
    };
    findings.diagnostics.extend(credential(&pins));
    let project = &mut survey.project;
    let plugins =
        project.plugins.iter_mut().map(|plugin| (Some(plugin.name.value.as_str()), &mut plugin.contents));
    for (plugin, contents) in std::iter::once((None, &mut project.own)).chain(plugins) {
        for server in &mut contents.servers {
            let id = Server::id(plugin, &server.name.value);
            let Some(pin) = pins.remove(&id) else { continue };
            if pin.connection.value == fingerprint(server) {
                server.pin = Some(pin.tools);
                continue;
            }
            findings.report(
                Diagnostic::new(
                    Code::StalePin,
                    format!("the connection of `{id}` has changed since it was pinned"),
                )
                .label(server.connection.span(), "this may be another server now")
                .label(&pin.key, "its tools were pinned here")
                .help(format!("run `agentbake pin {id}`, and review what changes in {FILE}")),
            );
        }
    }
    for (id, pin) in pins.iter().filter(|(id, _)| is_gone(&survey.rosters, id)) {
        findings.report(
            Diagnostic::new(Code::UnusedPin, format!("`{id}` is pinned, but there is no such server"))
                .label(&pin.key, "this pin has no effect")
                .help("run `agentbake pin`: it drops this pin, and pins a renamed server under its new name"),
        );
    }
}

/// `pin` leaves credentials out, but the file can be edited.
fn credential(pins: &BTreeMap<String, Pin>) -> Option<Diagnostic> {
    let file = &pins.values().next()?.key.source;
    let mut names = pins.values().flat_map(|pin| &pin.tools).map(|tool| &tool.name);
    let named = names.find(|name| credentials::in_name(&name.value, &name.span).is_some());
    let span = named
        .map(|name| name.span.clone())
        .or_else(|| Some(file.span(secret::in_file(&file.text).next()?.range)))?;
    let fault = Diagnostic::new(Code::EmbeddedSecret, format!("a credential is written into {FILE}"));
    Some(
        fault
            .label(&span, "this would be baked into the artifact")
            .help("run `agentbake pin`, which leaves it out; if the file was shared, replace the credential"),
    )
}

/// A server that is only excluded or skipped keeps its pin, which holds again once it is back.
fn is_gone(rosters: &BTreeMap<Option<String>, Roster>, id: &str) -> bool {
    let (plugin, name) =
        id.split_once('/').map_or((None, id), |(plugin, name)| (Some(plugin.to_owned()), name));
    rosters.get(&plugin).is_none_or(|roster| !roster.partial && !roster.servers.contains(name))
}
