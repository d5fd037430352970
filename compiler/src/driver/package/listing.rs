//! What a source says that it holds. Every path and size is judged here, before a byte is written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::Path;

use agentbake_ir::text::shortened;
use rayon::prelude::*;

use super::{Failure, Kind, Outcome};
use crate::limits::{self, NAME_BYTES, PATH_BYTES};
use crate::source::{GITIGNORE, litter};
use crate::{During, paths, platform};

/// Hears how staging goes.
pub trait Progress: Sync {
    /// Git is about to fetch `url`, and may ask for a password on the terminal.
    fn fetching(&self, _url: &str) {}
    fn copying(&self, _total_bytes: u64) {}
    fn copied(&self, _bytes: u64) {}
}

impl Progress for () {}

/// A regular file, and how its source finds its bytes.
pub struct Member<T> {
    pub path: String,
    pub size: u64,
    pub executable: bool,
    pub handle: T,
}

/// The paths that a source holds and that are not copied, each with its reason. Caches are not among them.
pub type Litter = BTreeMap<String, &'static str>;

pub struct Listing<T> {
    limits: limits::Package,
    members: Vec<Member<T>>,
    files: usize,
    folders: usize,
    bytes: u64,
    ignore_bytes: u64,
    litter: Litter,
}

impl<T: Sync> Listing<T> {
    pub fn new(limits: limits::Package) -> Self {
        Self {
            limits,
            members: Vec::new(),
            files: 0,
            folders: 0,
            bytes: 0,
            ignore_bytes: 0,
            litter: Litter::new(),
        }
    }

    pub fn add(&mut self, path: &[u8], size: u64, executable: bool, handle: T) -> Outcome<()> {
        let path = checked(path)?;
        if path.is_empty() {
            return Err(Kind::Invalid.because("a file of the package has no name"));
        }
        self.files += 1;
        if self.files > self.limits.files {
            return Err(over("the package", &format!("{} files", self.limits.files)));
        }
        // A `.gitignore` is staged to say what is private, and goes with that.
        let (folder, name) = paths::split(&path);
        if name == GITIGNORE && !litter::is_in_litter(folder, true) {
            // A pattern costs far more than its bytes.
            let most = self.limits.bytes / 128;
            self.ignore_bytes = self.ignore_bytes.saturating_add(size);
            if self.ignore_bytes > most {
                return Err(over("the package", &format!("{} of `.gitignore` files", limits::size(most))));
            }
        } else if litter::is_in_litter(&path, false) {
            self.leave_out(&path);
            return Ok(());
        }
        if size > self.limits.file_bytes {
            return Err(over(
                &quoted(&path),
                &format!("{} for one file", limits::size(self.limits.file_bytes)),
            ));
        }
        self.bytes += size;
        if self.bytes > self.limits.bytes {
            return Err(over("the package", &limits::size(self.limits.bytes)));
        }
        self.members.push(Member { path, size, executable, handle });
        Ok(())
    }

    /// Notes the litter that the file at `path` is, or lies in.
    pub fn leave_out(&mut self, path: &str) {
        self.litter.extend(litter::outermost(path));
    }

    /// Judges a folder that the source lists. Only folders with a file in them are made.
    pub fn add_folder(&mut self, path: &[u8]) -> Outcome<()> {
        checked(path)?;
        self.folders += 1;
        self.limit_folders(self.folders)
    }

    fn limit_folders(&self, count: usize) -> Outcome<()> {
        let most = 2 * self.limits.files;
        if count > most { Err(over("the package", &format!("{most} folders"))) } else { Ok(()) }
    }

    /// Zipping a folder puts it around the package. Takes that folder off, and gives its name.
    pub fn unwrap_folder(&mut self) -> Option<String> {
        let beside = self.members.iter().position(|member| member.path == GITIGNORE);
        let beside = beside.map(|index| self.members.remove(index));
        let top = self.take_off_top();
        self.members.extend(beside.filter(|_| top.is_none()));
        top
    }

    fn take_off_top(&mut self) -> Option<String> {
        let top = self.members.first()?.path.split_once('/')?.0.to_owned();
        let wraps = !top.starts_with('.')
            && !["skills", "mcp"].contains(&top.as_str())
            && self.members.iter().all(|member| member.path != top && paths::is_within(&member.path, &top));
        wraps.then(|| {
            self.members.iter_mut().for_each(|member| _ = member.path.drain(..=top.len()));
            let inside = |path: &str| path.strip_prefix(&format!("{top}/")).unwrap_or(path).to_owned();
            self.litter = self.litter.iter().map(|(path, reason)| (inside(path), *reason)).collect();
            top
        })
    }

    /// Creates `root`, and in it each file, which `fill` gives its bytes.
    pub fn write(
        mut self,
        root: &Path,
        progress: &dyn Progress,
        fill: impl Fn(&Member<T>, &mut File) -> Outcome<()> + Sync,
    ) -> Outcome<Litter> {
        let marked = self.members.iter().filter_map(|member| litter::environment_of(&member.path));
        let environments: BTreeSet<String> = marked.map(str::to_owned).collect();
        let is_outside = |path: &str| !paths::ancestors(path).any(|above| environments.contains(above));
        self.members.retain(|member| is_outside(&member.path));
        self.litter.extend(environments.iter().map(|path| (path.clone(), litter::VIRTUAL_ENVIRONMENT)));
        self.litter.retain(|path, _| is_outside(path));

        let folders = self.distinct_folders()?;
        for folder in folders.into_iter().map(|folder| root.join(folder)) {
            fs::create_dir(&folder).during("create", &folder)?;
        }
        progress.copying(self.members.iter().map(|member| member.size).sum());
        self.members.par_iter().try_for_each(|member| {
            let path = root.join(&member.path);
            let mut file = File::create_new(&path).during("write", &path)?;
            platform::set_executable(&file, member.executable).during("write", &path)?;
            fill(member, &mut file)?;
            progress.copied(member.size);
            Ok::<_, Failure>(())
        })?;
        Ok(self.litter)
    }

    /// The folders to make, parents first, once no two paths are one on any file system.
    pub fn distinct_folders(&self) -> Outcome<BTreeSet<&str>> {
        let mut folders = BTreeSet::from([""]);
        for member in &self.members {
            paths::ancestors(&member.path).all(|folder| folders.insert(folder));
            self.limit_folders(folders.len() - 1)?;
        }
        let mut seen = HashMap::new();
        for path in folders.iter().copied().chain(self.members.iter().map(|member| member.path.as_str())) {
            let (folder, name) = paths::split(path);
            match seen.insert((folder, name.to_lowercase()), path) {
                Some(other) if other == path => return Err(refusal(path, "is in the package twice")),
                Some(other) => {
                    return Err(refusal(other, &format!("and {} differ only in letter case", quoted(path))));
                }
                None => {}
            }
        }
        Ok(folders)
    }
}

/// `path` in the IR's form, if it stays inside the package on every system.
fn checked(path: &[u8]) -> Outcome<String> {
    let text = String::from_utf8_lossy(path);
    let names: Vec<&str> =
        text.split(['/', '\\']).filter(|name| !["", "."].contains(name)).take(limits::DEPTH + 1).collect();
    let is_drive =
        |name: &&str| matches!(name.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    let fault = if str::from_utf8(path).is_err() {
        "has a name that is not UTF-8"
    } else if text.starts_with(['/', '\\']) || names.iter().any(is_drive) {
        "is an absolute path"
    } else if names.contains(&"..") {
        "has `..` in its path"
    } else if text.contains(char::is_control) {
        "has a control character in its name"
    } else if names.len() > limits::DEPTH {
        return Err(over(&quoted(&text), &format!("{} levels of folders", limits::DEPTH)));
    } else if text.len() > PATH_BYTES || names.iter().any(|name| name.len() > NAME_BYTES) {
        return Err(over(
            &quoted(&text),
            &format!("{PATH_BYTES} bytes for a path and {NAME_BYTES} for a name"),
        ));
    } else {
        return Ok(names.join("/"));
    };
    Err(refusal(&text, fault))
}

pub fn quoted(path: &str) -> String {
    format!("`{}`", shortened(path, 120))
}

pub fn refusal(path: &str, predicate: &str) -> Failure {
    Kind::Invalid.because(format_args!("{} {predicate}", quoted(path)))
}

pub fn not_regular(path: &[u8], kind: &str) -> Failure {
    refusal(&String::from_utf8_lossy(path), &format!("is {kind}, and a package may hold only regular files"))
}

pub fn over(what: &str, limit: &str) -> Failure {
    Kind::TooLarge.because(format_args!("{what} is over the limit of {limit}"))
}
