use std::path::{Path, PathBuf};

use agentbake_backends::artifact::requirements_path;
use agentbake_backends::frameworks::Framework;
use agentbake_compiler::driver::init::{AGENT, Started, init};
use agentbake_compiler::{Options, compile};
use agentbake_ir::Backend;
use agentbake_ir::text::printable;

use super::{Outcome, Verdict, one_of};
use crate::render;

/// Start a project, or add what an existing one lacks; no file is overwritten
#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, which is created if it is missing
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The agent's framework
    #[arg(long, value_parser = one_of(Backend::ALL.map(|it| (it.name(), it))))]
    backend: Backend,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Started { created, kept } = init(&self.folder, self.backend)?;
        let mut lines = Vec::from_iter(created.iter().map(|path| format!("Created {path}")));
        lines.extend(kept.iter().map(|path| format!("Kept    {path}")));
        let place = if self.folder == Path::new(".") {
            String::new()
        } else {
            format!(", in {}", self.folder.display())
        };
        lines.push(format!("\nNext{}:\n  agentbake build", printable(&place)));
        let own = format!("baked/{}", requirements_path(self.backend));
        lines.push(format!(
            "  pip install -r {}",
            if created.contains(&"requirements.txt") { "requirements.txt" } else { &own }
        ));
        let framework = Framework::of(self.backend);
        lines.push(match created.contains(&AGENT) {
            true => format!("  {}", framework.starter_command),
            false => format!("\nIn your agent:\n  {}", framework.usage.join("\n  ")),
        });
        let backends = compile(&self.folder, &Options::default())?.project.backends;
        if !backends.contains(&self.backend) {
            lines.push(format!("\nFirst add \"{}\" to `backends` in agentbake.toml.", self.backend.name()));
        }
        let home = self.folder.canonicalize().unwrap_or_default();
        let name = home.file_name().unwrap_or_default().to_string_lossy();
        let is_module = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if let Some(rule) = framework.folder_rule.filter(|_| !is_module) {
            lines.push(format!("\nRename the folder first: {rule}."));
        }
        render::note(&lines.join("\n"));
        Ok(Verdict::Fine)
    }
}
