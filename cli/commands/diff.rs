use std::path::PathBuf;

use agentbake_backends::review::diff::{self, Risk};
use agentbake_compiler::driver::baked;

use super::{Outcome, Verdict, one_of};
use crate::render;

/// Show what came, went or changed between two artifacts, the riskiest first
#[derive(clap::Args)]
pub struct Args {
    /// The earlier artifact
    old: PathBuf,
    /// The later artifact
    new: PathBuf,
    /// How to print the changes
    #[arg(long, value_enum, default_value = "text")]
    format: View,
    /// Exit with 1 if a change has this risk or a higher one
    #[arg(long, value_name = "RISK")]
    #[arg(value_parser = one_of([("low", Risk::Low), ("medium", Risk::Medium), ("high", Risk::High)]))]
    fail_on: Option<Risk>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

impl Args {
    pub fn run(self) -> Outcome {
        let changes = diff::changes(&baked::read_checked(&self.old)?, &baked::read_checked(&self.new)?);
        match self.format {
            View::Text => render::print(&diff::text(&changes)),
            View::Markdown => render::print(&diff::markdown(&changes)),
            View::Json => render::print_json(&serde_json::json!({ "changes": changes })),
        }
        let fails =
            self.fail_on.is_some_and(|threshold| changes.iter().any(|change| change.risk >= threshold));
        Ok(if fails { Verdict::Faults } else { Verdict::Fine })
    }
}
