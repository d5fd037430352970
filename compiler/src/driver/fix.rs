//! `check --fix`: applying the mechanical repairs that diagnostics carry.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use agentbake_ir::{Code, Diagnostic, Edit};

use crate::config;
use crate::driver::edit::Editor;
use crate::driver::{artifact, atomic};
use crate::pipeline::{Purpose, run};
use crate::source::{Disk, FileSystem, Folder};
use crate::{Compilation, During, Error, Options, Result, lock, paths, platform};

/// One repair can uncover the next, since a parser stops at its first fault.
const MAX_PASSES: usize = 32;

pub struct Fixed {
    /// What is left afterwards.
    pub compilation: Compilation,
    /// Each file that changed, and the codes that were repaired in it.
    pub repaired: BTreeMap<String, BTreeSet<Code>>,
    /// Each file that has a repair but was left as it is, with why and what to do.
    pub left: BTreeMap<String, &'static str>,
}

pub fn fix(folder: &Path, options: &Options) -> Result<Fixed> {
    let _turn = platform::take_turn(folder).during("open", folder)?;
    let project = Folder::open(&Disk, folder)?;
    let packages = lock::locked_folders(&project).into_iter().map(|it| artifact::resolve(&folder.join(it)));
    let mut pass = Pass {
        folder,
        home: artifact::resolve(folder)?,
        packages: packages.collect::<Result<_>>()?,
        repaired: Vec::new(),
        left: BTreeMap::new(),
    };
    let mut compilation = run(folder, options, Purpose::Fix)?;
    for _ in 0..MAX_PASSES {
        let before = pass.repaired.len();
        pass.apply(&compilation.diagnostics)?;
        if pass.repaired.len() == before {
            break;
        }
        compilation = run(folder, options, Purpose::Fix)?;
    }
    // A repair may have renamed a file, so the folder is listed again.
    lock::withdraw_repairs(&Folder::open(&Disk, folder)?, &mut compilation.diagnostics);
    let mut repaired: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    pass.repaired.into_iter().for_each(|(path, code)| _ = repaired.entry(path).or_default().insert(code));
    Ok(Fixed { compilation, repaired, left: pass.left })
}

struct Pass<'a> {
    folder: &'a Path,
    home: PathBuf,
    /// Where the locked plugins really are. An edit there would set one apart from its source.
    packages: Vec<PathBuf>,
    repaired: Vec<(String, Code)>,
    left: BTreeMap<String, &'static str>,
}

impl Pass<'_> {
    /// Makes one kind of repair, because each kind changes what the next would find.
    fn apply(&mut self, diagnostics: &[Diagnostic]) -> Result<()> {
        let mut files: BTreeMap<&str, Vec<(&Edit, Code)>> = BTreeMap::new();
        for diagnostic in diagnostics {
            for edit in &diagnostic.fix {
                files.entry(edit.span.path()).or_default().push((edit, diagnostic.code));
            }
        }
        let before = self.repaired.len();
        for (path, edits) in &files {
            if let (edit, Code::LetterCase) = edits[0] {
                self.rename(path, &edit.text)?;
            }
        }
        if self.repaired.len() == before {
            for (path, edits) in files.into_iter().filter(|(_, edits)| edits[0].1 != Code::LetterCase) {
                self.edit(path, edits)?;
            }
        }
        if self.repaired.len() == before { self.settle(diagnostics) } else { Ok(()) }
    }

    /// Whether `place` is really in the folder, and the user's own. If not, `path` is noted as left alone.
    fn reaches(&mut self, place: &str, path: &str) -> Result<bool> {
        let real = artifact::resolve(&self.folder.join(place))?;
        let why = if !real.starts_with(&self.home) {
            "it lies behind a link, so run `check --fix` where it really is"
        } else if self.packages.iter().any(|package| real.starts_with(package)) {
            "it belongs to an installed package, so run `check --fix` on the package's source, and update it"
        } else {
            return Ok(true);
        };
        self.left.insert(path.to_owned(), why);
        Ok(false)
    }

    fn rename(&mut self, path: &str, name: &str) -> Result<()> {
        let (parent, old) = paths::split(path);
        let location = self.folder.join(parent);
        // Only a listing tells letter case apart on every file system.
        let names = Disk.names(&location).unwrap_or_default();
        let has = |wanted: &str| names.iter().any(|name| name == wanted);
        if has(old) && !has(name) && self.reaches(parent, path)? {
            fs::rename(location.join(old), location.join(name)).during("rename", &location.join(old))?;
            self.repaired.push((paths::join(parent, name), Code::LetterCase));
        }
        Ok(())
    }

    fn edit(&mut self, path: &str, mut edits: Vec<(&Edit, Code)>) -> Result<()> {
        if !self.reaches(path, path)? {
            return Ok(());
        }
        let location = self.folder.join(path);
        let old = fs::read_to_string(&location).during("read", &location)?;
        let text = old.strip_prefix('\u{FEFF}').unwrap_or(&old);
        // The file has changed since it was read, perhaps just now under another name.
        if !text.starts_with(&edits[0].0.span.source.text) {
            return Ok(());
        }
        edits.sort_by_key(|(edit, _)| edit.span.range().start);
        let mut new = old[..old.len() - text.len()].to_owned();
        let (mut done, mut last, line_end) = (0, None, super::line_end(text));
        for (edit, code) in edits {
            let range = edit.span.range();
            // An edit that overlaps another waits for the next pass.
            if range.start >= done && last.replace(range.start) != Some(range.start) {
                new += text.get(done..range.start).ok_or_else(|| Error::Changed(location.clone()))?;
                new += &edit.text.replace('\n', line_end);
                done = range.end;
                self.repaired.push((path.to_owned(), code));
            }
        }
        new += text.get(done..).ok_or_else(|| Error::Changed(location.clone()))?;
        atomic::write(&location, new.as_bytes())
    }

    fn settle(&mut self, diagnostics: &[Diagnostic]) -> Result<()> {
        let conflicts: Vec<_> = diagnostics.iter().filter(|diagnostic| diagnostic.settles_safely).collect();
        let is_config_sound = diagnostics.iter().all(|diagnostic| diagnostic.code != Code::InvalidConfig);
        if conflicts.is_empty() || !is_config_sound || !self.reaches(config::FILE, config::FILE)? {
            return Ok(());
        }
        let mut editor = Editor::open(self.folder)?;
        conflicts
            .iter()
            .flat_map(|conflict| &conflict.settings)
            .try_for_each(|setting| editor.apply(setting))?;
        if editor.save()? {
            self.repaired.extend(conflicts.iter().map(|conflict| (config::FILE.to_owned(), conflict.code)));
        }
        Ok(())
    }
}
