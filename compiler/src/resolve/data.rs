//! Whether a local server keeps data in `PLUGIN_DATA`, and so must not run in several copies.

use agentbake_ir::{Anchor, Connection, Part, Server};

use crate::source::{Entry, Tree};

/// Also the end of `CLAUDE_PLUGIN_DATA` and its kin.
const VARIABLE: &str = "PLUGIN_DATA";
const PROSE: [&str; 4] = [".md", ".mdx", ".rst", ".txt"];

pub fn is_declared(connection: &Connection) -> bool {
    // Literal text counts too: `sh -c` and `python -c` read the variable themselves.
    let names = |part: &Part| match part {
        Part::Literal(text) => text.contains(VARIABLE),
        other => *other == Part::Anchor(Anchor::PluginData),
    };
    matches!(connection, Connection::Stdio(_))
        && connection.values().any(|value| value.value.parts().iter().any(names))
}

/// Whether only its plugin's code can say that `server` keeps data.
pub fn is_open(server: &Server) -> bool {
    matches!(server.connection, Connection::Stdio(_)) && !server.keeps_data && server.policy.scope.is_none()
}

/// Whether a plugin's file is code that names the variable. It has no `held` bytes if it is large.
pub fn is_named_in(tree: &Tree<'_>, entry: &Entry, held: Option<&[u8]>, is_program: bool) -> bool {
    // Hooks are never run.
    if entry.path.starts_with("hooks/") || PROSE.iter().any(|end| entry.path.ends_with(end)) {
        return false;
    }
    match held {
        Some(bytes) => memchr::memmem::find(bytes, VARIABLE.as_bytes()).is_some(),
        None => tree.contains(entry, VARIABLE, is_program),
    }
}
