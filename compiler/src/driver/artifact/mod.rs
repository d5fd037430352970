//! The artifact's writer: what the output folder holds, and making it hold a plan.

mod existing;
mod write;

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use agentbake_ir::{Code, Diagnostic, File, Span, Spanned};

pub(super) use self::existing::{Changes, Existing};
pub(super) use self::write::apply;
use crate::{During, Error, Result, paths};

/// The path from the artifact in `out` to the project in `home`. Both are resolved.
pub(crate) fn way_back(home: &Path, out: &Path) -> Result<String> {
    let back = pathdiff::diff_paths(home, out).as_deref().and_then(paths::portable);
    back.ok_or_else(|| Error::Usage("the path from the artifact to the project is not UTF-8".to_owned()))
}

/// Writes `plan` into `out`, which must not exist yet.
pub fn write_new(out: &Path, plan: &[File]) -> Result<()> {
    // When its sources were read is unknown, so each one that is copied is hashed again.
    write::stage(out, &Vec::from_iter(plan), SystemTime::UNIX_EPOCH)
}

/// The fault to report if `out` holds the project, or holds or lies in any of its sources.
pub(crate) fn overlap(
    folder: &Path,
    out: &Path,
    sources: &[PathBuf],
    setting: Option<&Spanned<String>>,
) -> Result<Option<Diagnostic>> {
    let (home, resolved) = (resolve(folder)?, resolve(out)?);
    let fixed = crate::inputs().map(|name| resolve(&home.join(name))).collect::<Result<Vec<_>>>()?;
    let overlaps = home.starts_with(&resolved)
        || fixed
            .iter()
            .chain(sources)
            .any(|source| source.starts_with(&resolved) || resolved.starts_with(source));
    Ok(overlaps.then(|| {
        let shown =
            setting.map_or_else(|| out.to_string_lossy().into_owned(), |setting| setting.value.clone());
        Diagnostic::new(Code::InvalidOut, format!("the output folder `{shown}` overlaps the sources"))
            .label(&setting.map_or_else(|| Span::of_path(&shown), |setting| setting.span.clone()), "")
            .help("use a folder of its own, such as `baked`")
    }))
}

/// `path` without links or `..`, though its end may not exist yet.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).during("resolve", path)?;
    let existing = absolute.ancestors().find_map(|ancestor| Some((ancestor, ancestor.canonicalize().ok()?)));
    let Some((ancestor, mut resolved)) = existing else { return Ok(absolute) };
    for component in absolute.components().skip(ancestor.components().count()) {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}
