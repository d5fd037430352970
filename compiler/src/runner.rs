//! Programs that run somebody's code: a package that they fetch, or the project in their working folder.

use agentbake_ir::{Connection, Spanned, Template};

use crate::paths;

#[derive(Clone, Copy, PartialEq)]
pub enum Registry {
    Npm,
    Python,
    Images,
}

#[derive(Clone, Copy)]
enum Runs {
    Package(Registry),
    /// With the file that marks such a project.
    Project(&'static str),
}

/// The programs, the words that must follow them, and what they then run.
const RUNNERS: [(&[&str], &[&str], Runs); 13] = [
    (&["npx", "bunx", "pnpx"], &[], Runs::Package(Registry::Npm)),
    (&["pnpm", "yarn"], &["dlx"], Runs::Package(Registry::Npm)),
    (&["bun"], &["x"], Runs::Package(Registry::Npm)),
    (&["uvx"], &[], Runs::Package(Registry::Python)),
    (&["pipx"], &["run"], Runs::Package(Registry::Python)),
    (&["uv"], &["tool", "run"], Runs::Package(Registry::Python)),
    (&["docker", "podman"], &["run"], Runs::Package(Registry::Images)),
    (&["npm", "pnpm", "yarn", "bun"], &[], Runs::Project("package.json")),
    (&["deno"], &[], Runs::Project("deno.json")),
    (&["uv", "poetry", "pdm", "hatch"], &[], Runs::Project("pyproject.toml")),
    (&["cargo"], &[], Runs::Project("Cargo.toml")),
    (&["go"], &[], Runs::Project("go.mod")),
    (&["make"], &[], Runs::Project("Makefile")),
];

/// The file that the server's program looks for in its working folder, if it is such a program.
pub fn project_file(connection: &Connection) -> Option<&'static str> {
    matching(connection).find_map(|(runs, _)| if let Runs::Project(file) = runs { Some(file) } else { None })
}

/// Where the server's program fetches a package to run, and the arguments among which that is named.
pub fn fetched(connection: &Connection) -> Option<(Registry, &[Spanned<Template>])> {
    matching(connection)
        .find_map(|(runs, rest)| if let Runs::Package(from) = runs { Some((from, rest)) } else { None })
}

fn matching(connection: &Connection) -> impl Iterator<Item = (Runs, &[Spanned<Template>])> {
    let is = |word: &Spanned<Template>, text: &str| word.value.as_literal() == Some(text);
    let (command, args) = match connection.args() {
        [flag, command, args @ ..] if is(connection.target(), "cmd") && is(flag, "/c") => (command, args),
        args => (connection.target(), args),
    };
    let program = paths::split(command.value.as_literal().unwrap_or_default()).1;
    let program = program.trim_end_matches(".cmd").trim_end_matches(".exe");
    RUNNERS.into_iter().filter(move |(programs, ..)| programs.contains(&program)).filter_map(
        move |(_, words, runs)| {
            let (given, rest) = args.split_at_checked(words.len())?;
            given.iter().zip(words).all(|(word, text)| is(word, text)).then_some((runs, rest))
        },
    )
}
