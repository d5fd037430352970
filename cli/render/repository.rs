//! Paths as a code host wants them: from the root of the checkout, not from the project.

use std::path::{Path, PathBuf};

use agentbake_compiler::paths;

/// The project's folder, from GitHub's checkout or else the working folder; absolute if it is in neither.
pub fn folder(project: &Path) -> String {
    let real = project.canonicalize().unwrap_or_else(|_| project.to_owned());
    let roots = std::env::var_os("GITHUB_WORKSPACE").map(PathBuf::from).into_iter().chain([".".into()]);
    let inside = roots.filter_map(|root| real.strip_prefix(root.canonicalize().ok()?).ok()).next();
    paths::portable(inside.unwrap_or(&real)).unwrap_or_default()
}
