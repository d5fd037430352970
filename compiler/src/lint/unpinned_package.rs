//! `npx`, `uvx` or `docker run` with a package that may be other code tomorrow.

use agentbake_ir::{Code, Connection, Diagnostic, Spanned, Template};

use crate::runner::{self, Registry};

/// Options that take a value which is not the package.
const VALUED: [&str; 13] = [
    "--python",
    "--with",
    "-w",
    "--with-requirements",
    "--index",
    "--index-url",
    "--default-index",
    "--extra-index-url",
    "--env-file",
    "--directory",
    "--registry",
    "--cache",
    "--prefix",
];
/// The options of `docker run` that take no value.
const SWITCHES: [&str; 10] =
    ["-i", "-t", "-it", "-q", "--rm", "--init", "--interactive", "--quiet", "--read-only", "--privileged"];
/// With these, nothing new is fetched.
const SETTLED: [&str; 4] = ["--no", "--no-install", "--offline", "--exclude-newer"];

pub fn check(id: &str, connection: &Connection) -> Option<Diagnostic> {
    let (word, example) = match runner::fetched(connection)? {
        (Registry::Npm, words) => (package(words, false)?, "name@1.2.3"),
        (Registry::Python, words) => (package(words, true)?, "name==1.2.3"),
        (Registry::Images, words) => (image(words)?, "image:1.2.3"),
    };
    let message = format!("server `{id}` runs whichever version of its package is newest");
    let help = format!("write it like `{example}`, so that the agent runs the code that you tested");
    Some(Diagnostic::new(Code::UnpinnedPackage, message).label(&word.span, "no exact version").help(help))
}

/// The image among the arguments of `docker run`, if it comes from a registry and has no version.
fn image(words: &[Spanned<Template>]) -> Option<&Spanned<Template>> {
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.value.as_literal()? {
            option if option.starts_with('-') && (option.contains('=') || SWITCHES.contains(&option)) => {}
            option if option.starts_with('-') => _ = words.next(),
            image => {
                let name = image.rsplit_once('/')?.1;
                return (!name.contains(':') || name.ends_with(":latest")).then_some(word);
            }
        }
    }
    None
}

/// The package, if it has no exact version and no variable hides it.
fn package(words: &[Spanned<Template>], is_python: bool) -> Option<&Spanned<Template>> {
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let text = word.value.as_literal()?;
        let (option, value) =
            text.split_once('=').map_or((text, None), |(option, value)| (option, Some(value)));
        match (option, value) {
            _ if SETTLED.contains(&option) => return None,
            ("--package" | "--from" | "--spec", Some(value)) => {
                return (!is_pinned(value, is_python)).then_some(word);
            }
            (_, None) if VALUED.contains(&option) || (option == "-p" && is_python) => _ = words.next(),
            _ if option.starts_with('-') => {}
            _ => return (!is_pinned(text, is_python)).then_some(word),
        }
    }
    None
}

fn is_pinned(package: &str, is_python: bool) -> bool {
    let is_local = package.starts_with(['.', '/']) || package.starts_with("file:");
    let is_archive = [".tgz", ".tar.gz", ".whl"].iter().any(|extension| package.ends_with(extension));
    let version = package
        .rsplit_once("==")
        .or_else(|| package.rsplit_once(['@', '#']))
        .map_or("", |(_, version)| version);
    let numbers = version
        .trim_start_matches('v')
        .split('.')
        .take_while(|part| part.starts_with(|c: char| c.is_ascii_digit()));
    let is_commit = version.len() >= 7 && version.bytes().all(|byte| byte.is_ascii_hexdigit());
    // To npm, `1.2` is a range.
    is_local
        || is_archive
        || is_commit
        || (numbers.count() >= if is_python { 1 } else { 3 } && !version.contains('*'))
}
