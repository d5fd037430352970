use std::ffi::OsString;
use std::path::PathBuf;

use super::Outcome;
use super::doctor::Loader;

/// Sign in to a remote server in a browser, and keep its tokens outside the project
#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Args {
    /// The project's folder, or an artifact
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The server's id: `plugin/name`, or `name` for one of the project's own
    server: OsString,
    #[command(flatten)]
    loader: Loader,
}

impl Args {
    pub fn run(self) -> Outcome {
        Ok(self.loader.run(self.folder, &["login".into(), "--".into(), self.server])?.1)
    }
}
