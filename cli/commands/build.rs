use std::path::PathBuf;
use std::time::SystemTime;

use agentbake_compiler::{Built, Mode, Options, Result, build};
use agentbake_ir::Backend;
use agentbake_ir::text::counted;

use super::{Input, Outcome, Verdict, census, one_of, watch};

/// Compile a project into a Python package that its agent imports
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Emit wiring for this framework only; may be repeated
    #[arg(long, value_parser = one_of(Backend::ALL.map(|it| (it.name(), it))))]
    backend: Vec<Backend>,
    /// Where to write the artifact [default: `out` in agentbake.toml, or DIR/baked]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write nothing, and fail if the artifact differs from its sources
    #[arg(long, conflicts_with = "watch")]
    check: bool,
    /// Build again whenever a source changes
    #[arg(long)]
    watch: bool,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Skip a plugin whose manifest is rejected, and build the rest
    #[arg(long)]
    keep_going: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        if !self.watch {
            let (verdict, built) = self.once(None)?;
            // The process is about to end, which frees a large project sooner than dropping it.
            std::mem::forget(built);
            return Ok(verdict);
        }
        let mut verified = None;
        watch::run(&self.input.folder, || {
            let (verdict, built) = self.once(verified)?;
            verified = (verdict == Verdict::Fine).then(SystemTime::now).or(verified);
            Ok(built.compilation.sources)
        })
    }

    fn once(&self, verified: Option<SystemTime>) -> Result<(Verdict, Built)> {
        let options = Options {
            backends: self.backend.clone(),
            out: self.out.clone(),
            strict: self.strict,
            keep_going: self.keep_going,
            verified,
            ..Options::default()
        };
        let built = build(&self.input.folder, &options, if self.check { Mode::Check } else { Mode::Write })?;
        let (census, out) = (census(&built.compilation.project), &built.compilation.out);
        let out = out.strip_prefix(".").unwrap_or(out).display();
        let summary = match (built.written, built.removed) {
            (0, 0) if built.stray > 0 => format!("Nothing to write into {out} for {census}"),
            (0, 0) => format!("{out} is up to date with {census}"),
            (written, 0) => format!("Baked {census} into {out}: wrote {}", counted(written, "file")),
            (written, removed) => {
                format!("Baked {census} into {out}: wrote {}, removed {removed}", counted(written, "file"))
            }
        };
        Ok((self.input.report(&built.compilation, &summary), built))
    }
}
