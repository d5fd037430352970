//! What tools and systems leave in a folder. It is never baked, installed, packed or exported.

use std::path::Path;

use super::{FileSystem, gitignore};
use crate::paths;

pub const BYTECODE: &str = "__pycache__";
/// The folders, files and endings of files that a tool or the system makes again by itself.
const CACHES: [&str; 8] =
    [".cache", ".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache", ".tox", "__MACOSX", BYTECODE];
const SYSTEM_FILES: [&str; 4] = [".DS_Store", "Desktop.ini", "Thumbs.db", "desktop.ini"];
const REMADE_ENDS: [&str; 2] = [".pyc", ":Zone.Identifier"];
/// These may hold someone's work.
const OTHERS: [&str; 7] =
    [".Spotlight-V100", ".Trashes", ".envrc", ".hg", ".ipynb_checkpoints", ".svn", ".venv"];

/// A file with one of these extensions is about an environment, and holds none.
const DOCUMENTS: [&str; 10] = ["adoc", "gif", "html", "jpg", "md", "mdx", "pdf", "png", "rst", "svg"];

/// A folder that holds this file is a virtual environment, whatever its name.
const VIRTUAL_ENVIRONMENT_MARK: &str = "pyvenv.cfg";
/// Why such a folder is left out.
pub const VIRTUAL_ENVIRONMENT: &str = "it is a virtual environment";

/// Whether a file or folder with this name is left out.
pub fn is_litter(name: &str, is_folder: bool) -> bool {
    [&CACHES[..], &SYSTEM_FILES, &OTHERS].iter().any(|names| names.contains(&name))
        // Deploy tools obey it, and would drop the baked files that it matches.
        || name == gitignore::FILE
        || name.eq_ignore_ascii_case(".git")
        || ["._", ".#"].iter().any(|start| name.starts_with(start))
        || REMADE_ENDS.iter().chain(&[".swp", ".swo", "~"]).any(|end| name.ends_with(end))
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
    let is_among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let has_end = |end: &&str| name.to_ascii_lowercase().ends_with(&end.to_ascii_lowercase());
    match is_folder {
        true => is_among(&CACHES),
        false => is_among(&SYSTEM_FILES) || name.starts_with("._") || REMADE_ENDS.iter().any(has_end),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outermost_litter_is_named_and_a_cache_needs_no_reason() {
        assert_eq!(outermost("a/.venv/lib/.env").unwrap().0, "a/.venv");
        assert!(is_in_litter("a/__pycache__/b", false) && outermost("a/__pycache__/b").is_none());
        assert!(!is_in_litter("a/cache/notes.md", false));
    }

    #[test]
    fn an_env_file_is_litter_and_a_sample_or_a_page_about_one_is_not() {
        for name in [".env", ".env.local", "prod.env", ".ENV"] {
            assert!(is_litter(name, false) && !is_remade(name, false), "{name}");
        }
        for name in [".env.example", ".env.md", "env.py", "environment"] {
            assert!(!is_litter(name, false), "{name}");
        }
        assert!(!is_litter("prod.env", true));
    }

    #[test]
    fn what_is_remade_is_litter_too() {
        assert!(CACHES.iter().all(|name| is_litter(name, true) && is_remade(name, true)));
        for name in ["Thumbs.db", "._notes", "a.pyc", "a.pdf:Zone.Identifier"] {
            assert!(is_litter(name, false) && is_remade(name, false), "{name}");
        }
    }
}
