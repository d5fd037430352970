//! What tools and systems leave in a folder. It is never baked, installed, packed or exported.

use std::path::Path;

use super::{FileSystem, gitignore};
use crate::paths;

pub const BYTECODE: &str = "__pycache__";
const NAMES: [&str; 20] = [
    ".DS_Store",
    ".Spotlight-V100",
    ".Trashes",
    ".cache",
    ".envrc",
    // Deploy tools obey it, and would drop the baked files that it matches.
    gitignore::FILE,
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
    BYTECODE,
    "desktop.ini",
];

/// A file with one of these extensions is about an environment, and holds none.
const DOCUMENTS: [&str; 10] = ["adoc", "gif", "html", "jpg", "md", "mdx", "pdf", "png", "rst", "svg"];

/// A folder that holds this file is a virtual environment, whatever its name.
const VIRTUAL_ENVIRONMENT_MARK: &str = "pyvenv.cfg";
/// Why such a folder is left out.
pub const VIRTUAL_ENVIRONMENT: &str = "it is a virtual environment";

/// Whether a file or folder with this name is left out.
pub fn is_litter(name: &str, is_folder: bool) -> bool {
    NAMES.contains(&name)
        || name.eq_ignore_ascii_case(".git")
        || ["._", ".#"].iter().any(|start| name.starts_with(start))
        || [".pyc", ".swp", ".swo", "~", ":Zone.Identifier"].iter().any(|end| name.ends_with(end))
        || is_env(name, is_folder)
}

/// Whether `path`, or a folder above it, is litter.
pub fn is_in_litter(path: &str, is_folder: bool) -> bool {
    path.rsplit('/').enumerate().any(|(index, name)| is_litter(name, is_folder || index > 0))
}

pub fn is_virtual_environment(fs: &dyn FileSystem, folder: &Path) -> bool {
    fs.exists(&folder.join(VIRTUAL_ENVIRONMENT_MARK))
}

/// The folder that the file at `path` marks as a virtual environment, for a source that only lists its files.
pub fn environment_of(path: &str) -> Option<&str> {
    path.strip_suffix(VIRTUAL_ENVIRONMENT_MARK)?.strip_suffix('/')
}

/// What `venv`, `virtualenv` and `uv` write with no record of it.
pub fn is_scaffolding(path: &str) -> bool {
    let (folder, name) = paths::split(path);
    let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let is_usual = match folder {
        "" => [VIRTUAL_ENVIRONMENT_MARK, ".gitignore", ".lock", "CACHEDIR.TAG", "lib64"].contains(&name),
        "bin" | "Scripts" => ["activate", "activate_this", "deactivate", "pydoc", "python", "pythonw", "pip"]
            .contains(&stem.trim_end_matches(|c: char| c.is_ascii_digit())),
        _ => folder.ends_with("/site-packages") && (stem == "_virtualenv" || name.ends_with(".virtualenv")),
    };
    is_usual || is_remade(name, false)
}

/// `Some` if what lies at `location`, and at `path` in its tree, is litter, with its [`reason`].
pub fn judge(
    fs: &dyn FileSystem,
    path: &str,
    location: &Path,
    is_folder: bool,
) -> Option<Option<&'static str>> {
    if is_litter(paths::split(path).1, is_folder) {
        return Some(reason(path, is_folder));
    }
    (is_folder && is_virtual_environment(fs, location)).then_some(Some(VIRTUAL_ENVIRONMENT))
}

/// The outermost litter that the file at `path` is or lies in, if it has a [`reason`].
pub fn outermost(path: &str) -> Option<(String, &'static str)> {
    let steps = std::iter::once((path, false)).chain(paths::ancestors(path).map(|above| (above, true)));
    let (top, is_folder) =
        steps.filter(|(step, is_folder)| is_litter(paths::split(step).1, *is_folder)).last()?;
    Some((top.to_owned(), reason(top, is_folder)?))
}

/// Whether a tool or the system makes this again by itself, so that nothing is lost with it.
pub fn is_remade(name: &str, is_folder: bool) -> bool {
    let name = name.to_ascii_lowercase();
    if is_folder {
        let caches = [".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", BYTECODE];
        return caches.iter().chain(&[".nox", ".tox", "__macosx"]).any(|known| *known == name);
    }
    [".ds_store", "desktop.ini", "thumbs.db"].contains(&name.as_str())
        || name.starts_with("._")
        || [".pyc", ":zone.identifier"].iter().any(|end| name.ends_with(end))
}

/// Why the litter at `path` is left out, if its author may have meant it as a resource.
pub(super) fn reason(path: &str, is_folder: bool) -> Option<&'static str> {
    match paths::split(path) {
        (_, name) if is_env(name, is_folder) || name == ".envrc" => {
            Some("`.env` files may hold credentials; name a sample like `.env.example`")
        }
        ("", gitignore::FILE) => None,
        (_, gitignore::FILE) => Some("deploy tools would obey it, and drop baked files"),
        (_, name) if name == ".git" || (is_remade(name, is_folder) && name != ".cache") => None,
        _ => Some("it has the name of a tool's or an editor's own file"),
    }
}

fn is_env(name: &str, is_folder: bool) -> bool {
    looks_like_env(name)
        && match is_folder {
            true => name.starts_with('.'),
            false => !DOCUMENTS.iter().any(|it| extension(name).eq_ignore_ascii_case(it)),
        }
}

/// Version 0.1.0 left out every such name, and the digests in its locks count on that.
pub(super) fn looks_like_env(name: &str) -> bool {
    let words = || name.split(['.', '-', '_']);
    let is_env = |word: &str| word.eq_ignore_ascii_case("env");
    ((name.starts_with('.') && words().nth(1).is_some_and(is_env)) || is_env(extension(name)))
        && !words().any(|word| ["example", "sample", "template", "dist"].contains(&word))
}

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Whether clients read MCP servers, and so perhaps credentials, from a file with this name.
pub fn is_declaration(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["mcp.json", "mcp.jsonc", "mcp_config.json", "mcp-servers.json"].contains(&name.as_str())
        || name.ends_with(".mcp.json")
}
