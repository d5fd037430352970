//! Running an artifact's loader in the project's Python.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use agentbake_backends::artifact::BOOTSTRAP;
use agentbake_compiler::{During, Error, Result, platform};

use crate::commands::{Outcome, Verdict};
use crate::relay::Relay;
use crate::render;

/// The arguments of the commands that run the loader of a project, or of an artifact.
#[derive(clap::Args)]
pub struct Target {
    /// The project's folder, or an artifact
    #[arg(value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// Where the artifact is [default: `out` in agentbake.toml, or DIR/baked]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub python: Python,
}

#[derive(clap::Args)]
pub struct Python {
    /// The Python, or virtual environment, that has the agent's requirements [default: the active
    /// virtual environment, else the project's, else the Python on PATH]
    #[arg(long, value_name = "PYTHON")]
    python: Option<PathBuf>,
}

impl Python {
    /// Starts one of the commands of `python -m baked`. Its stdout is piped, and its stderr, which
    /// its servers share, is relayed.
    pub fn start(&self, project: &Path, artifact: &Path, arguments: &[OsString]) -> Result<(Child, Relay)> {
        let interpreter = self.interpreter(project)?;
        let package = std::path::absolute(artifact).during("resolve", artifact)?;
        let mut command = Command::new(&interpreter);
        command.args(["-B", "-c", BOOTSTRAP]).arg(package).args(arguments);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        // As if the environment were active, so that a server's `python` is the same one.
        if let Some(programs) =
            interpreter.parent().filter(|folder| folder.parent().is_some_and(is_environment))
        {
            let path = std::env::var_os("PATH").unwrap_or_default();
            let folders = std::iter::once(programs.to_owned()).chain(std::env::split_paths(&path));
            command.env("PATH", std::env::join_paths(folders).unwrap_or_else(|_| path.clone()));
        }
        let mut child = command.spawn().map_err(|error| {
            let shown = interpreter.display();
            Error::Usage(format!("cannot run `{shown}`: {error}; name the project's Python with --python"))
        })?;
        let is_login = arguments.first().is_some_and(|command| command == "login");
        let show = if is_login { render::note_or_sign_in_link } else { render::note };
        let relay = Relay::new(child.stderr.take().expect("it is piped"), show);
        Ok((child, relay))
    }

    /// Runs a command that speaks to the user itself.
    pub fn run(&self, project: &Path, artifact: &Path, arguments: &[OsString]) -> Outcome {
        let (mut child, notes) = self.start(project, artifact, arguments)?;
        let lines =
            Relay::new(child.stdout.take().expect("it is piped"), |line| render::print(&format!("{line}\n")));
        let status = child.wait().during("run", artifact)?;
        drop((lines, notes));
        match status.code() {
            Some(0) => Ok(Verdict::Fine),
            Some(1) => Ok(Verdict::Faults),
            // Wrong usage, which it has explained.
            Some(2) => std::process::exit(2),
            _ => Err(Error::Usage(format!("the loader ended with {status}"))),
        }
    }

    pub fn interpreter(&self, project: &Path) -> Result<PathBuf> {
        let active =
            || std::env::var_os("VIRTUAL_ENV").map(PathBuf::from).filter(|folder| is_environment(folder));
        let chosen = match self.python.clone().or_else(active).or_else(|| own_environment(project)) {
            Some(folder) if folder.is_dir() => folder.join(platform::ENVIRONMENT_PYTHON),
            Some(program) if program.components().count() > 1 => program,
            on_path => return Ok(on_path.unwrap_or_else(|| platform::PYTHON.into())),
        };
        // Resolving links would lead out of a virtual environment.
        std::path::absolute(&chosen).during("resolve", &chosen)
    }
}

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

/// An agent is often one folder of a repository, so the search goes up as far as that one's root.
fn own_environment(project: &Path) -> Option<PathBuf> {
    let project = project.canonicalize().ok()?;
    let is_root = |folder: &Path| [".git", "pyproject.toml"].iter().any(|mark| folder.join(mark).exists());
    let folders = project.ancestors().take(project.ancestors().position(is_root).unwrap_or(0) + 1);
    folders
        .flat_map(|folder| [".venv", "venv"].map(|name| folder.join(name)))
        .find(|folder| is_environment(folder))
}
