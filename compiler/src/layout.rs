//! The names that a project's folder gives meaning to.

pub const CONFIG: &str = "agentbake.toml";
/// The key of [`CONFIG`] that names ignored files to bake.
pub const BAKE_IGNORED: &str = "bake-ignored";
pub const PINS: &str = "tools.lock";
pub const LOCK: &str = "agentbake.lock";
pub const PLUGIN_FOLDERS: [&str; 2] = ["plugins", "agent-plugins"];
/// The folders that are read.
pub const SOURCE_FOLDERS: [&str; 4] = ["skills", "mcp", PLUGIN_FOLDERS[0], PLUGIN_FOLDERS[1]];
/// The endings of the files in `mcp/` that declare servers.
pub const SERVER_ENDS: [&str; 3] = [".json", ".py", ".toml"];
/// The files at a plugin's root in which the formats with a manifest declare servers.
pub const SERVER_FILES: [&str; 2] = ["mcp.json", ".mcp.json"];

/// The entries that can change what a build does.
pub fn inputs() -> impl Iterator<Item = &'static str> {
    SOURCE_FOLDERS.into_iter().chain([CONFIG, PINS, LOCK])
}

/// Whether `path` lies in somebody else's package, which the user can neither mend nor move.
pub fn is_dependency(path: &str) -> bool {
    path.contains("node_modules/")
}
