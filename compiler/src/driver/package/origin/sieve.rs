//! Taking the private files out of a staged package, before it lies where git would pick them up.

use std::fs;
use std::path::Path;

use agentbake_ir::{Code, Diagnostic, Skipped};

use crate::config::Config;
use crate::driver::package::listing::Litter;
use crate::driver::package::{Failure, Outcome};
use crate::findings::Findings;
use crate::frontend::{ignored, left_out};
use crate::lock::Contents;
use crate::source::gitignore::{self, IgnoreFile};
use crate::source::{Cause, Disk, Reader, Tree};
use crate::{During, paths};

#[derive(Default)]
pub struct Sifted {
    /// What was taken out.
    pub warnings: Vec<Diagnostic>,
    pub skipped: Vec<Skipped>,
    /// It is the package that version 0.1.0 locked, private files and all.
    pub is_as_locked: bool,
}

/// Sifts the package at `root`, which the project will know as `folder`. It has a `home` if its
/// source is a folder inside a project: that project, and the path there. `locked` is the digest
/// that it must have, if it is being restored. `litter` is what its staging left behind.
pub fn sift(
    root: &Path,
    folder: &str,
    litter: &Litter,
    home: Option<(&Path, &str)>,
    config: &Config,
    locked: Option<&str>,
) -> Outcome<Sifted> {
    let failed = |fault| Failure::from(vec![fault]);
    let source = home.map_or(folder, |(_, path)| path);
    let open = |reader| Tree::of_package(reader, root, source).map_err(failed);
    let (reader, first_reader) = (Reader::new(&Disk), Reader::of_first_release(&Disk));
    let mut tree = open(&reader)?;
    let all: Vec<String> = tree.entries.iter().map(|entry| entry.path.clone()).collect();

    // What the project ignores in `plugins/` is safe there. What it ignores at the source may not be.
    let mut outer = Vec::new();
    for (project, above) in
        home.iter().flat_map(|(project, path)| paths::ancestors(path).map(move |it| (project, it)))
    {
        let path = paths::join(above, gitignore::FILE);
        outer.extend(IgnoreFile::read(&Disk, &project.join(&path), &path).map_err(failed)?);
    }
    let named: Vec<String> = config.named_in(folder).map(|path| paths::join(source, path)).collect();
    let named: Vec<&str> = named.iter().map(String::as_str).collect();
    ignored::sift(&mut tree, &Vec::from_iter(&outer), &named).map_err(failed)?;
    folder.clone_into(&mut tree.folder);
    let private: Vec<_> = tree.left_out.iter().filter(|it| it.is_private()).collect();

    if let Some(locked) = locked {
        let first = open(&first_reader)?;
        let unlocked: Vec<&String> = all.iter().filter(|path| first.get(path).is_none()).collect();
        if !(private.is_empty() && unlocked.is_empty())
            && Contents::first_digest(&Disk, root).as_deref() == Some(locked)
        {
            // The digest needs the private files, so a `.gitignore` keeps them out of git and of builds.
            unlocked.into_iter().try_for_each(|path| remove(root, path))?;
            let uncovered = private.iter().filter(|it| match &it.cause {
                Cause::Ignored { line, .. } => !paths::is_within(line.path(), source),
                _ => true,
            });
            let lines: String = uncovered.map(|it| gitignore::line_for(&it.path)).collect();
            let path = root.join(gitignore::FILE);
            if !lines.is_empty() {
                let old = fs::read(&path).unwrap_or_default();
                fs::write(&path, [&old, &b"\n"[..], lines.as_bytes()].concat()).during("write", &path)?;
            } else if private.is_empty() {
                tree.ignore_paths.iter().try_for_each(|path| remove(root, path))?;
            }
            return Ok(Sifted { is_as_locked: true, ..Sifted::default() });
        }
    }
    private.iter().map(|it| &it.path).chain(&tree.ignore_paths).try_for_each(|path| remove(root, path))?;
    let mut findings = Findings::default();
    left_out::report(&tree, tree.left_out.iter(), &config.named_ignored(), "installed", &mut findings);
    litter.iter().for_each(|(path, reason)| findings.skip(tree.shown(path), Code::NotBaked, *reason));
    for fault in findings.diagnostics.iter_mut().filter(|it| it.code == Code::IgnoredFile) {
        fault.help.get_or_insert_default().push_str("\nthen install it again, with `--force`");
    }
    let (warnings, skipped) = findings.finish(config, false);
    Ok(Sifted { warnings, skipped, is_as_locked: false })
}

/// Removes a file or folder, and the folders that held nothing else.
fn remove(root: &Path, path: &str) -> crate::Result<()> {
    let location = root.join(path);
    if location.is_dir() { fs::remove_dir_all(&location) } else { fs::remove_file(&location) }
        .during("remove", &location)?;
    paths::ancestors(path).all(|above| !above.is_empty() && fs::remove_dir(root.join(above)).is_ok());
    Ok(())
}
