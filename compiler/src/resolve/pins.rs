//! Giving each server the tools that `tools.lock` has for it.

use agentbake_ir::{Code, Diagnostic, Server, Tool, secret};

use super::Resolved;
use crate::findings::Findings;
use crate::frontend::credentials;
use crate::pins::lock::Lock;
use crate::pins::{FILE, fingerprint::fingerprint, scrub::Scrubber};
use crate::source::Folder;

pub fn attach(
    folder: &Folder<'_>,
    Resolved { project, declared, .. }: &mut Resolved,
    findings: &mut Findings,
) {
    let Lock(mut pins) =
        match folder.miscased(FILE).map_or_else(|| Lock::read(folder), |fault| Err(vec![fault])) {
            Ok(lock) => lock,
            Err(faults) => return findings.diagnostics.extend(faults),
        };
    // The file can be edited, and an earlier release knew fewer shapes.
    let has_credential =
        pins.values().next().is_some_and(|pin| secret::in_file(&pin.key.source.text).next().is_some());
    let plugins =
        project.plugins.iter_mut().map(|plugin| (Some(plugin.name.value.as_str()), &mut plugin.contents));
    for (plugin, contents) in std::iter::once((None, &mut project.own)).chain(plugins) {
        for server in &mut contents.servers {
            let id = Server::id(plugin, &server.name.value);
            let Some(mut pin) = pins.remove(&id) else { continue };
            if pin.connection.value == fingerprint(server) {
                findings.diagnostics.extend(redact(server, &mut pin.tools, has_credential));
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
    // A server that is only excluded or skipped keeps its pin, which holds again once it is back.
    for (id, pin) in pins.iter().filter(|(id, _)| declared.lacks_server(id)) {
        findings.report(
            Diagnostic::new(Code::UnusedPin, format!("`{id}` is pinned, but there is no such server"))
                .label(&pin.key, "this pin has no effect")
                .help("run `agentbake pin`: it drops this pin, and pins a renamed server under its new name"),
        );
    }
}

/// Redacts `tools` as `pin` would have. The fault is of one whose name cannot be redacted.
fn redact(server: &Server, tools: &mut Vec<Tool>, has_credential: bool) -> Option<Diagnostic> {
    let pasted = |tool: &Tool| credentials::pasted(&tool.name.value, &tool.name.span);
    if let Some(fault) = tools.iter().find_map(pasted) {
        // Later checks would quote the name as the model gets it, which no mask knows.
        tools.retain(|tool| pasted(tool).is_none());
        return Some(fault);
    }
    let scrubber = has_credential.then(|| Scrubber::new(server, |_| None))?;
    tools.iter_mut().find_map(|tool| {
        let fault = Diagnostic::new(Code::EmbeddedSecret, scrubber.tool(&mut tool.definition).err()?);
        Some(fault.label(&tool.name.span, "this tool would be baked with it").help("run `agentbake pin`"))
    })
}
