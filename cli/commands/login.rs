use agentbake_compiler::Error;
use agentbake_compiler::driver::baked;
use agentbake_ir::text::listed;

use super::{Outcome, Verdict, pin};
use crate::python::Target;

/// Sign in to a remote server in a browser, and keep its tokens outside the project
#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The server's id: `plugin/name`, or `name` for one of the project's own
    server: String,
}

impl Args {
    /// A project signs in as its sources say now: its pin, and so its build, may be waiting for that.
    pub fn run(self) -> Outcome {
        let Target { ref folder, out, python } = self.target;
        if baked::is_artifact(folder) {
            return python.run(folder, folder, &["login".into(), "--".into(), self.server.into()]);
        }
        let Some(mut pinning) = pin::open(folder)? else { return Ok(Verdict::Faults) };
        let servers = pinning.servers(std::slice::from_ref(&self.server))?;
        let (Some(id), 1) = (servers.first(), servers.len()) else {
            return Err(Error::Usage(format!("`{}` may mean {}", self.server, listed(&servers, "or"))));
        };
        let (artifact, usual) = pinning.bake(&servers)?;
        let location = out.unwrap_or(usual);
        let arguments = ["login".into(), "--location".into(), location.into(), "--".into(), id.into()];
        python.run(folder, &artifact, &arguments)
    }
}
