//! Relative paths as the IR keeps them: with `/`, and empty for the root.

pub fn join(folder: &str, path: &str) -> String {
    match (folder, path) {
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("{folder}/{path}"),
    }
}

/// The folder and the last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether `path` is `folder` or lies below it.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether `path`, or a folder above it, is one of `places`.
pub fn is_among<T>(path: &str, places: &std::collections::HashSet<T>) -> bool
where
    T: std::borrow::Borrow<str> + Eq + std::hash::Hash,
{
    upward(path).any(|step| places.contains(step))
}

/// The folders above `path`, nearest first, ending with the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    upward(path).skip(1)
}

/// `path`, and then its [`ancestors`].
pub fn upward(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| split(path).0))
}

/// `path` without `.` and `..`; `None` if it is absolute, is a URL or climbs out of its root.
pub fn normalize(path: &str) -> Option<String> {
    if path.starts_with(['/', '\\']) || path.contains("://") {
        return None;
    }
    let mut names = Vec::new();
    for name in path.split(['/', '\\']) {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            name => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// Matches paths by `patterns` in the syntax of `.gitignore`. One that is not valid matches nothing.
pub fn matcher<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Option<ignore::gitignore::Gitignore> {
    let mut builder = ignore::gitignore::GitignoreBuilder::new("");
    patterns.into_iter().for_each(|pattern| _ = builder.add_line(None, pattern));
    builder.build().ok()
}

/// A relative path of this system in the IR's form; `None` if it is not UTF-8.
pub fn portable(path: &std::path::Path) -> Option<String> {
    Some(path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}
