use std::path::PathBuf;

use agentbake_compiler::Error;
use agentbake_compiler::driver::baked;
use agentbake_ir::text::listed;

use super::{Outcome, Verdict, pin};
use crate::python::Python;

/// Sign in to a remote server in a browser, and keep its tokens outside the project
#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Args {
    /// The project's folder, or an artifact
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The server's id: `plugin/name`, or `name` for one of the project's own
    server: String,
    /// Where the artifact is [default: `out` in agentbake.toml, or DIR/baked]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    python: Python,
}

impl Args {
    /// A project signs in as its sources say now: its pin, and so its build, may be waiting for that.
    pub fn run(self) -> Outcome {
        let folder = &self.folder;
        if baked::is_artifact(folder) {
            return self.python.run(folder, folder, &["login".into(), "--".into(), self.server.into()]);
        }
        let Some(mut pinning) = pin::open(folder)? else { return Ok(Verdict::Faults) };
        let servers = pinning.servers(std::slice::from_ref(&self.server))?;
        let (Some(id), 1) = (servers.first(), servers.len()) else {
            return Err(Error::Usage(format!("`{}` may mean {}", self.server, listed(&servers, "or"))));
        };
        let (artifact, usual) = pinning.bake(&servers)?;
        let location = self.out.unwrap_or(usual);
        let arguments = ["login".into(), "--location".into(), location.into(), "--".into(), id.into()];
        self.python.run(folder, &artifact, &arguments)
    }
}
