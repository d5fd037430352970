//! `build --watch`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use agentbake_compiler::source::{GITIGNORE, litter::is_litter};
use agentbake_compiler::{During, Error, Result, SOURCE_FOLDERS, is_input};
use agentbake_ir::text::printable;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Outcome;
use crate::render;

/// An editor saves in several steps; a build starts once they have paused this long.
const QUIET: Duration = Duration::from_millis(10);
/// A source that never pauses is still built this often.
const PATIENCE: Duration = Duration::from_millis(500);

/// Calls `build` now and after each change. It returns the folders that it read.
pub fn run(folder: &Path, mut build: impl FnMut() -> Result<Vec<PathBuf>>) -> Outcome {
    let project = folder.canonicalize().during("open", folder)?;
    let failed = |error: notify::Error| Error::Usage(format!("cannot watch `{}`: {error}", folder.display()));
    let (sender, changes) = mpsc::channel();
    let root = project.clone();
    let on_event = move |event: notify::Result<Event>| {
        let matters = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name == GITIGNORE
                || if path.parent() == Some(&root) {
                    is_input(&name)
                } else {
                    !is_litter(&name, true) || !is_litter(&name, false)
                }
        };
        match event {
            Ok(event) if !event.need_rescan() && !event.paths.iter().any(matters) => {}
            event => _ = sender.send(event.map(|event| event.paths).unwrap_or_default()),
        }
    };
    // Without the mask, each file that a build reads would raise events of its own.
    let changes_only = Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(on_event, changes_only).map_err(failed)?;
    watcher.watch(&project, RecursiveMode::NonRecursive).map_err(failed)?;

    let mut watched = BTreeSet::new();
    let mut sources = Vec::new();
    let mut announced = false;
    loop {
        // Watching comes before reading, so that no edit falls between the two.
        let mut watch_new = |sources: &[PathBuf]| {
            let fixed = SOURCE_FOLDERS.iter().filter_map(|name| project.join(name).canonicalize().ok());
            let mut any = false;
            for source in fixed.chain(sources.iter().cloned()) {
                if !source.ancestors().any(|above| watched.contains(above)) && source.exists() {
                    watcher.watch(&source, RecursiveMode::Recursive).map_err(failed)?;
                    any = watched.insert(source);
                }
            }
            Ok(any)
        };
        watch_new(&sources)?;
        match build() {
            Ok(read) => sources = read,
            Err(error) => render::note(&format!("error: {}", printable(&error.to_string()))),
        }
        if watch_new(&sources)? {
            continue;
        }
        if !std::mem::replace(&mut announced, true) {
            render::note("Watching for changes; press Ctrl-C to stop");
        }

        let first = changes.recv().map_err(|_| Error::Usage("the file watcher stopped".to_owned()))?;
        let start = Instant::now();
        let more = std::iter::from_fn(|| changes.recv_timeout(QUIET).ok())
            .take_while(|_| start.elapsed() < PATIENCE);
        // A folder that was replaced has lost its watch.
        std::iter::once(first).chain(more).flatten().for_each(|path| _ = watched.remove(&path));
    }
}
