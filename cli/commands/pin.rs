use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use agentbake_compiler::driver::is_project;
use agentbake_compiler::driver::pin::{Answer, Pinning, Standing};
use agentbake_compiler::pins::FILE;
use agentbake_compiler::{During, Error, Result};
use agentbake_ir::text::{counted, listed, printable, shortened};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Outcome, Verdict};
use crate::python::Python;
use crate::render::{self, Format};

/// Record each server's tools in tools.lock, so that the agent starts without connecting
#[derive(clap::Args)]
#[command(override_usage = "agentbake pin [OPTIONS] [DIR] [SERVER]...")]
pub struct Args {
    /// The project's folder [default: .], then servers or plugins [default: all]
    #[arg(value_name = "DIR|SERVER")]
    words: Vec<OsString>,
    /// Write nothing, and fail if a server differs from its pin or has none
    #[arg(long)]
    check: bool,
    /// Drop the named servers' pins, so that their tools are discovered live
    #[arg(long, conflicts_with = "check", requires = "words")]
    remove: bool,
    #[command(flatten)]
    python: Python,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (folder, names) = self.subjects();
        let Some(mut pinning) = open(&folder)? else { return Ok(Verdict::Faults) };
        let (servers, dropped) = match (self.remove, names.is_empty()) {
            (true, true) => return Err(Error::Usage("name the servers to unpin".to_owned())),
            (true, false) => (BTreeSet::new(), Vec::from_iter(pinning.pinned(&names)?)),
            (false, all) => (pinning.servers(&names)?, if all { pinning.orphans() } else { Vec::new() }),
        };
        let failed = if servers.is_empty() { 0 } else { self.ask(&folder, &mut pinning, servers.clone())? };
        for id in &dropped {
            pinning.unpin(id);
            let why = if self.remove { "" } else { ": there is no such server" };
            render::note(&row(if self.check { "unused" } else { "unpinned" }, &format!("{id}{why}")));
        }

        let changed = pinning.has_changes();
        let outcome = match (changed, self.check) {
            (true, true) => format!("{FILE} is out of date: run `agentbake pin`, and review what changes"),
            (true, false) => {
                pinning.save()?;
                format!("Wrote {FILE}: run `agentbake build` to check and bake it")
            }
            (false, _) if servers.is_empty() => "There is no server to pin".to_owned(),
            (false, _) if failed > 0 => format!("{FILE} is unchanged"),
            (false, _) => format!("{FILE} is up to date with {}", counted(servers.len(), "server")),
        };
        render::note(&match failed {
            0 => outcome,
            _ => format!(
                "{failed} of {} failed; any old pin is kept. {outcome}",
                counted(servers.len(), "server")
            ),
        });
        Ok(if failed > 0 || (changed && self.check) { Verdict::Faults } else { Verdict::Fine })
    }

    /// A server may share its name with a folder of the project, so the first word is DIR only if
    /// a project is there, or none is here.
    fn subjects(&self) -> (PathBuf, Vec<String>) {
        let (folder, names) = match self.words.split_first() {
            Some((first, rest)) if is_project(first.as_ref()) || !is_project(".".as_ref()) => {
                (first.into(), rest)
            }
            _ => (".".into(), &self.words[..]),
        };
        (folder, names.iter().map(|name| name.to_string_lossy().into_owned()).collect())
    }

    /// Asks each server for its tools, reports each answer as it comes, and counts the failures.
    fn ask(&self, folder: &Path, pinning: &mut Pinning, mut waiting: BTreeSet<String>) -> Result<usize> {
        let (artifact, location) = pinning.bake(&waiting)?;
        let mut arguments = vec!["tools".into(), "--location".into(), location.into(), "--".into()];
        arguments.extend(waiting.iter().map(OsString::from));
        let (mut loader, notes) = self.python.start(folder, &artifact, &arguments)?;

        let style = ProgressStyle::with_template("{spinner} {pos}/{len} waiting for {wide_msg}");
        let progress =
            ProgressBar::new(waiting.len() as u64).with_style(style.expect("the template is valid"));
        let show = |waiting: &BTreeSet<String>| {
            progress.set_message(printable(&listed(waiting, "and")).into_owned())
        };
        show(&waiting);
        progress.enable_steady_tick(Duration::from_millis(100));
        let mut failed = 0;
        for line in BufReader::new(loader.stdout.take().expect("it is piped")).split(b'\n') {
            let answer = serde_json::from_slice::<Answer>(&line.during("read from", &artifact)?);
            let Some(answer) = answer.ok().filter(|answer| waiting.remove(&answer.server)) else { continue };
            let id = answer.server.clone();
            let report = pinning.record(answer).map(|standing| self.describe(&id, &standing));
            failed += usize::from(report.is_err());
            progress.suspend(|| {
                render::note(&report.unwrap_or_else(|why| row("failed", &format!("{id}: {why}"))))
            });
            if waiting.is_empty() {
                progress.finish_and_clear();
            }
            progress.inc(1);
            show(&waiting);
        }
        progress.finish_and_clear();
        loader.wait().during("run", &artifact)?;
        drop(notes);
        let python = self.python.interpreter(folder)?;
        for id in &waiting {
            render::note(&row(
                "failed",
                &format!("{id}: no readable answer from the loader in `{}`", python.display()),
            ));
        }
        Ok(failed + waiting.len())
    }

    fn describe(&self, id: &str, standing: &Standing) -> String {
        let word = match (standing.was_pinned, standing.drift.is_empty(), self.check) {
            (true, true, _) => "same",
            (true, false, true) => "drifted",
            (true, false, false) => "updated",
            (false, _, true) => "no pin",
            (false, _, false) => "pinned",
        };
        let redacted = standing
            .redacted
            .iter()
            .map(|tool| format!("put a credential in `{tool}`; the pin leaves it out"));
        let details =
            standing.drift.iter().cloned().chain(redacted).map(|detail| row("", &format!("  {detail}")));
        let heading = row(word, &format!("{id}: {}", counted(standing.tools, "tool")));
        Vec::from_iter(std::iter::once(heading).chain(details)).join("\n")
    }
}

/// Prints the faults if there are any.
pub fn open(folder: &Path) -> Result<Option<Pinning>> {
    Ok(Pinning::open(folder)?.map_err(|faults| Format::Text.print(folder, &faults, "")).ok())
}

fn row(word: &str, text: &str) -> String {
    format!("{word:>8}  {}", printable(&shortened(text, 1000)))
}
