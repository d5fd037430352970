//! Programs that run whatever project lies in their working folder.

use agentbake_ir::Local;

/// The programs, and the file that marks their project.
const RUNNERS: [(&[&str], &str); 6] = [
    (&["npm", "pnpm", "yarn", "bun"], "package.json"),
    (&["deno"], "deno.json"),
    (&["uv", "poetry", "pdm", "hatch"], "pyproject.toml"),
    (&["cargo"], "Cargo.toml"),
    (&["go"], "go.mod"),
    (&["make"], "Makefile"),
];

/// The file that the server's program looks for in its working folder, if it is such a program.
pub fn project_file(local: &Local) -> Option<&'static str> {
    let program = program(local);
    RUNNERS.iter().find(|(programs, _)| programs.contains(&program)).map(|(_, file)| *file)
}

/// Whether it is told to fetch a package and run that, for which it needs no project.
pub fn fetches(local: &Local) -> bool {
    let word =
        |index: usize| local.args.get(index).and_then(|arg| arg.value.as_literal()).unwrap_or_default();
    matches!(
        (program(local), word(0), word(1)),
        ("pnpm" | "yarn", "dlx", _) | ("bun", "x", _) | ("uv", "tool", "run")
    )
}

fn program(local: &Local) -> &str {
    let command = local.command.value.as_literal().unwrap_or_default();
    command.trim_end_matches(".cmd").trim_end_matches(".exe")
}
