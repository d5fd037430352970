//! What is never baked, packed or exported.

const NAMES: [&str; 21] = [
    ".DS_Store",
    ".Spotlight-V100",
    ".Trashes",
    ".cache",
    ".envrc",
    ".git",
    // Deploy tools obey it, and would drop the baked files that it matches.
    ".gitignore",
    ".hg",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".nox",
    ".pytest_cache",
    ".ruff_cache",
    ".svn",
    ".tox",
    ".venv",
    "Desktop.ini",
    "Thumbs.db",
    "__MACOSX",
    "__pycache__",
    "desktop.ini",
];

/// A folder that holds this file is a virtual environment, whatever its name.
pub const VIRTUAL_ENVIRONMENT_MARK: &str = "pyvenv.cfg";

/// Whether a file or folder with this name is left out.
pub fn is_litter(name: &str) -> bool {
    NAMES.contains(&name)
        || is_env_file(name)
        || ["._", ".#"].iter().any(|start| name.starts_with(start))
        || [".pyc", ".swp", ".swo", "~", ":Zone.Identifier"].iter().any(|end| name.ends_with(end))
}

fn is_env_file(name: &str) -> bool {
    let words = || name.split(['.', '-', '_']);
    let is_env = |word: &str| word.eq_ignore_ascii_case("env");
    let env = (name.starts_with('.') && words().nth(1).is_some_and(is_env))
        || name.rsplit_once('.').is_some_and(|(_, extension)| is_env(extension));
    env && !words().any(|word| ["example", "sample", "template", "dist"].contains(&word))
}

/// Whether clients read MCP servers, and so perhaps credentials, from a file with this name.
pub fn is_declaration(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["mcp.json", "mcp.jsonc", "mcp_config.json", "mcp-servers.json"].contains(&name.as_str())
        || name.ends_with(".mcp.json")
}
