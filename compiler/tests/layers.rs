//! Imports point one way, and only the source layer and the driver touch files.
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "it reads the sources")]

use std::path::Path;
use std::sync::LazyLock;

use agentbake_compiler::paths::portable;

/// Each top-level module may import only those before it.
const ORDER: [&str; 21] = [
    "error", "layout", "limits", "paths", "platform", "rules", "runner", "suggest", "findings", "source",
    "syntax", "lint", "frontend", "config", "report", "lock", "pins", "resolve", "check", "pipeline",
    "driver",
];
/// These are handed what they judge. Of the modules that can read, they see only a finished listing.
const PURE: [&str; 4] = ["syntax", "lint", "check", "report"];
const READERS: [&str; 5] = ["platform", "source", "lock", "pins", "resolve"];
/// The files that may lift the bans of `clippy.toml`.
const DOORS: [&str; 3] = ["driver/mod.rs", "platform.rs", "source/disk.rs"];

/// The path and the code of each file but `lib.rs`, without comments and unit tests.
static FILES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let code = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
        lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
    };
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let files = files.filter(|path| path.is_file() && *path != root.join("lib.rs"));
    files.map(|path| (portable(path.strip_prefix(&root).unwrap()).unwrap(), code(&path))).collect()
});

fn module(path: &str) -> &str {
    path.split(['/', '.', ':']).next().unwrap()
}

/// What follows each `crate::`, with a group such as `{a, b::{c, d}}` taken apart into `a` and `b::`.
fn imports(code: &str) -> Vec<&str> {
    let path = |text| str::split(text, |c: char| !c.is_alphanumeric() && !"_:".contains(c)).next().unwrap();
    let mut found = Vec::new();
    for rest in code.split("crate::").skip(1) {
        found.push(path(rest));
        let mut depth = 0;
        for (at, c) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => found.push(path(rest[at + 1..].trim_start())),
                _ => {}
            }
        }
    }
    found.retain(|path| !path.is_empty());
    found
}

#[test]
fn groups_of_imports_are_taken_apart() {
    let code = "use crate::{a, b::{c, d},\n e::f};\nlet x = crate::g::h(1, 2);";
    assert_eq!(imports(code), ["a", "b::", "e::f", "g::h"]);
}

#[test]
fn a_module_imports_only_those_before_it() {
    let rank = |module| ORDER.iter().position(|known| *known == module);
    let mut faults = Vec::new();
    for (path, code) in FILES.iter() {
        let own = rank(module(path)).unwrap_or_else(|| panic!("give `{path}` a place in `ORDER`"));
        for import in imports(code) {
            // Of what the root exports, the rest is the pipeline's or the driver's.
            let is_error = ["During", "Error", "Result"].contains(&module(import));
            if !is_error && rank(module(import)).unwrap_or(ORDER.len() - 1) > own {
                faults.push(format!("{path} imports `{import}`"));
            }
        }
        let depth = Path::new(path.trim_end_matches("/mod.rs")).components().count();
        if code.lines().any(|line| line.starts_with(&format!("use {}", "super::".repeat(depth)))) {
            faults.push(format!("{path} leaves its module by `super`, and not by `crate`"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn checks_and_lints_have_no_way_to_read() {
    for (path, code) in FILES.iter().filter(|(path, _)| PURE.contains(&module(path))) {
        for import in imports(code).into_iter().filter(|import| READERS.contains(&module(import))) {
            assert!(import.starts_with("source::listing::"), "{path} imports `{import}`");
        }
    }
}

#[test]
fn only_the_disk_and_the_driver_may_touch_files() {
    let lifting = FILES.iter().filter(|(_, code)| code.contains("clippy::disallowed"));
    let mut lifting: Vec<&str> = lifting.map(|(path, _)| path.as_str()).collect();
    lifting.sort();
    assert_eq!(lifting, DOORS);
    for (path, code) in FILES.iter() {
        // Lifting the ban on files lifts the one on these too.
        assert!(!code.contains("stdout()") && !code.contains("stderr()"), "{path} writes past the mask");
        let is_door = ["source", "driver", "platform"].contains(&module(path));
        assert!(is_door || !code.contains("platform"), "{path} reaches files through `platform`");
    }
}
