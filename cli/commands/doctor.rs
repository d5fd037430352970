use agentbake_compiler::driver::baked;
use agentbake_compiler::{Mode, Options, build};

use super::{Outcome, Verdict};
use crate::python::Target;
use crate::render::Format;

/// Check that the artifact is current and can run here: packages, variables, commands, servers
#[derive(clap::Args)]
pub struct Args {
    /// Also start or connect to each server
    #[arg(long)]
    connect: bool,
    #[command(flatten)]
    target: Target,
}

impl Args {
    /// Reports an artifact that is missing or stale, and runs the doctor of any that is there.
    pub fn run(self) -> Outcome {
        let Target { ref folder, out, python } = self.target;
        let mut arguments = vec!["doctor".into()];
        arguments.extend(self.connect.then(|| "--connect".into()));
        if baked::is_artifact(folder) {
            return python.run(folder, folder, &arguments);
        }
        // `--backend` and `--keep-going` make an artifact that is current all the same.
        let mut options = Options { out, keep_going: true, ..Options::default() };
        let mut compilation = build(folder, &options, Mode::Check)?.compilation;
        if !compilation.is_ok()
            && let Ok(built) = baked::read(&compilation.out)
        {
            options.backends = built.manifest.header.backends;
            compilation = build(folder, &options, Mode::Check)?.compilation;
        }
        compilation.diagnostics.retain(|diagnostic| diagnostic.is_error());
        Format::Text.print(folder, &compilation.diagnostics, "");
        let verdict = match baked::is_artifact(&compilation.out) {
            true => python.run(folder, &compilation.out, &arguments)?,
            false => Verdict::Faults,
        };
        Ok(if compilation.is_ok() { verdict } else { Verdict::Faults })
    }
}
