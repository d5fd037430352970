//! Arguments, rendering and progress. The rules live in the library crates.
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::dbg_macro)]

mod commands;
mod python;
mod relay;
mod render;

use std::process::ExitCode;

use agentbake_ir::secret;
use agentbake_ir::text::printable;
use clap::{Parser, Subcommand};

/// Compiles an agent's plugins, MCP servers and skills for Google ADK and LangGraph.
#[derive(Parser)]
#[command(name = "agentbake", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Build(commands::build::Args),
    Check(commands::check::Args),
    List(commands::list::Args),
    Graph(commands::graph::Args),
    Report(commands::report::Args),
    Diff(commands::diff::Args),
    Plugins(commands::plugins::Args),
    #[command(hide = true)]
    Attach(commands::plugins::Attach),
    Pin(commands::pin::Args),
    Doctor(commands::doctor::Args),
    Login(commands::login::Args),
    Init(commands::init::Args),
    Explain(commands::explain::Args),
    Completions(commands::completions::Args),
}

fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return refuse(&error),
    };
    let outcome = match command {
        Command::Build(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::List(args) => args.run(),
        Command::Graph(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Diff(args) => args.run(),
        Command::Plugins(args) => args.run(),
        Command::Attach(args) => args.run(),
        Command::Pin(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Login(args) => args.run(),
        Command::Init(args) => args.run(),
        Command::Explain(args) => args.run(),
        Command::Completions(args) => args.run(),
    };
    match outcome {
        Ok(commands::Verdict::Fine) => ExitCode::SUCCESS,
        Ok(commands::Verdict::Faults) => ExitCode::from(1),
        Err(error) => {
            render::note(&format!("error: {}", printable(&error.to_string())));
            ExitCode::from(2)
        }
    }
}

/// The parser quotes an argument that it cannot place, which may be a URL with its token.
fn refuse(error: &clap::Error) -> ExitCode {
    let text = error.to_string();
    if !error.use_stderr() || secret::prose(&text) == text {
        error.exit();
    }
    render::note(text.trim_end());
    ExitCode::from(2)
}
