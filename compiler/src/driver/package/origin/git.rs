//! A package in a git repository, fetched by the user's own `git` with the user's own sign-in.
//!
//! Nothing is checked out. The bytes come straight from the commit's objects, so no filter, hook
//! or line-end setting has a say in them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use super::Staged;
use crate::driver::package::listing::{Listing, Member, Progress, not_regular, refusal};
use crate::driver::package::{Failure, Kind, Outcome};
use crate::source::GITIGNORE;
use crate::{During, limits, paths, secret};

/// Inside a git hook, these would send our commands to the user's repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
const SETTINGS: [&str; 4] =
    ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false", "protocol.ext.allow=never"];
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// Git's own rule: a colon before the first slash makes a URL, unless it follows a drive letter.
pub fn is_url(source: &str) -> bool {
    source.find(':').is_some_and(|colon| colon > 1 && !source[..colon].contains(['/', '\\']))
}

/// `url` without anything that could be a credential. Over HTTP even the user name can be one.
pub fn public(url: &str) -> String {
    private_parts(url).into_iter().fold(url.to_owned(), |url, part| url.replacen(part, "", 1))
}

/// Refuses a URL that cannot be recorded without its credential.
pub fn check_recordable(url: &str) -> Outcome<()> {
    match agentbake_ir::Template::literal(public(url)).credential(None) {
        Some(secret::Evidence::Shape(kind)) => Err(Kind::Invalid.because(format_args!(
            "{kind} would be written into agentbake.lock; give the URL without it, and let git's `url.BASE.insteadOf` add it"
        ))),
        _ => Ok(()),
    }
}

fn private_parts(url: &str) -> Vec<&str> {
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| *scheme != "file") else {
        return Vec::new();
    };
    // A password that was typed with a `/` or `?` in it still ends at the `@`.
    let has_password = rest.split('/').next().is_some_and(|authority| {
        authority
            .split_once(':')
            .is_some_and(|(host, port)| !host.starts_with('[') && port.parse::<u16>().is_err())
    });
    let authority = if has_password { rest } else { rest.split('/').next().unwrap_or(rest) };
    let (user, place) = rest.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let user = match user.find(':') {
        _ if !scheme.contains("ssh") => user,
        Some(colon) => &user[colon..user.len() - 1],
        None => "",
    };
    let query = place.find('?').map_or("", |at| &place[at..]);
    [user, query].into_iter().filter(|part| !part.is_empty()).collect()
}

pub fn stage(
    url: &str,
    rev: Option<&str>,
    path: Option<&str>,
    root: &Path,
    progress: &dyn Progress,
) -> Outcome<Staged> {
    let rev = rev.unwrap_or("HEAD");
    if url.starts_with('-') {
        return Err(Kind::Invalid.because("a git URL cannot start with `-`"));
    } else if rev.is_empty() || rev.starts_with(['-', '+', '^']) || rev.contains([':', '*', ' ', '\n']) {
        return Err(Kind::Invalid.because("the revision must name one branch, tag or commit"));
    } else if url.ends_with(".zip") {
        return Err(Kind::Other.because("only git URLs are fetched; download the ZIP, and install the file"));
    }
    let git = Git { folder: root.with_file_name("git"), url };
    progress.fetching(&public(url));
    let commit = git.fetch(rev)?;
    let tree = format!("{commit}:{}", path.unwrap_or_default());
    if git.run(&["cat-file", "-t", &tree]).ok().as_deref() != Some("tree") {
        return Err(refusal(path.unwrap_or_default(), &format!("is no folder of the repository at `{rev}`")));
    }
    let listing = git.list(&tree)?;
    let objects = Mutex::new(git.spawn(&["cat-file", "--batch"])?);
    let litter = listing.write(root, progress, |member, target| {
        let is_pointer = objects
            .lock()
            .expect("no writer panics")
            .copy(member, target)
            .during("fetch", Path::new(&member.path))?;
        match is_pointer {
            true => {
                Err(refusal(&member.path, "is kept in Git LFS; clone the repository, and install the folder"))
            }
            false => Ok(()),
        }
    })?;
    let public = public(url);
    let last = path.map_or_else(
        || public.trim_end_matches('/').rsplit(['/', ':']).next(),
        |path| Some(paths::split(path).1),
    );
    let folder_name = last.unwrap_or_default().trim_end_matches(".git").to_owned();
    Ok(Staged { folder_name, commit: Some(commit), enabled: None, litter })
}

/// A bare repository of our own, and the URL that it fetches from.
struct Git<'a> {
    folder: PathBuf,
    url: &'a str,
}

impl Git<'_> {
    /// Gives the commit that `rev` names.
    fn fetch(&self, rev: &str) -> Outcome<String> {
        self.run(&["init", "--quiet", "--bare", "--template="])?;
        let fetch = |options: &[&str], what: &[&str]| {
            self.run(
                &[
                    &["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"],
                    options,
                    &["--", self.url],
                    what,
                ]
                .concat(),
            )
        };
        let is_hash = rev.len() >= 4 && rev.bytes().all(|byte| byte.is_ascii_hexdigit());
        let fetched = match fetch(&["--depth=1"], &[rev]) {
            Ok(_) => "FETCH_HEAD",
            // No server knows a shortened hash, and some give out only what a branch or tag names.
            Err(_) if is_hash => {
                fetch(&[], &["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"]).map(|_| rev)?
            }
            Err(failure) if failure.message.contains("shallow") => {
                fetch(&[], &[rev]).map(|_| "FETCH_HEAD")?
            }
            Err(failure) => return Err(failure),
        };
        self.run(&["rev-parse", "--quiet", "--verify", &format!("{fetched}^{{commit}}")])
            .map_err(|_| Kind::Other.because(format_args!("`{}` has no commit `{rev}`", public(self.url))))
    }

    fn list(&self, tree: &str) -> Outcome<Listing<String>> {
        let mut git = self.spawn(&["ls-tree", "-r", "-z", "--long", tree])?;
        let mut listing = Listing::new(limits::LOCAL);
        for record in (&mut git.output).split(0) {
            let record = record.during("read", &self.folder)?;
            let mut halves = record.splitn(2, |byte| *byte == b'\t');
            let (head, path) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
            match String::from_utf8_lossy(head).split_whitespace().collect::<Vec<_>>()[..] {
                ["120000", ..] => return Err(not_regular(path, "a link")),
                // Git ignores no file of a commit: its author has published a `dist/` that is there.
                _ if path.rsplit(|byte| *byte == b'/').next() == Some(GITIGNORE.as_bytes()) => {
                    listing.leave_out(&String::from_utf8_lossy(path))
                }
                [mode, "blob", id, size] => {
                    listing.add(path, size.parse().unwrap_or(u64::MAX), mode == "100755", id.to_owned())?
                }
                _ => return Err(not_regular(path, "a submodule")),
            }
        }
        match git.child.wait().during("run", Path::new("git"))?.success() {
            true => Ok(listing),
            false => Err(Kind::Other.because("git cannot list the commit's files")),
        }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command.arg("--no-replace-objects").arg("--git-dir").arg(&self.folder).args(args);
        command
    }

    /// Runs to the end, and gives the one line that git printed.
    fn run(&self, args: &[&str]) -> Outcome<String> {
        let output = self.command(args).output().during("run", Path::new("git"))?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
            false => Err(self.failure(&String::from_utf8_lossy(&output.stderr))),
        }
    }

    fn failure(&self, stderr: &str) -> Failure {
        let secrets =
            private_parts(self.url).into_iter().flat_map(|part| part.split(['@', ':', '/', '?', '&', '=']));
        let repeated = secrets.filter(|word| word.len() > 3).flat_map(|word| stderr.match_indices(word));
        let said = secret::cover(stderr, repeated.map(|(at, word)| at..at + word.len()), secret::COVER);
        let said: Vec<&str> = said.lines().take_while(|line| !line.is_empty()).collect();
        Kind::Other.because(format_args!("cannot fetch `{}`; git says: {}", public(self.url), said.join(" ")))
    }

    fn spawn(&self, args: &[&str]) -> Outcome<Running> {
        let mut command = self.command(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().during("run", Path::new("git"))?;
        let output = BufReader::with_capacity(1 << 16, child.stdout.take().expect("it is piped"));
        Ok(Running { child, output })
    }
}

/// A git process, which ends when this is dropped.
struct Running {
    child: Child,
    output: BufReader<std::process::ChildStdout>,
}

impl Running {
    /// Asks `cat-file --batch` for one file, and says whether it only points into Git LFS.
    fn copy(&mut self, member: &Member<String>, target: &mut impl Write) -> io::Result<bool> {
        writeln!(self.child.stdin.as_ref().expect("it is piped"), "{}", member.handle)?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        if header != format!("{} blob {}\n", member.handle, member.size) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let (mut blob, mut start) = ((&mut self.output).take(member.size), Vec::new());
        (&mut blob).take(LFS_POINTER.len() as u64).read_to_end(&mut start)?;
        target.write_all(&start)?;
        io::copy(&mut blob, target)?;
        self.output.read_exact(&mut [0])?;
        Ok(start == LFS_POINTER)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
