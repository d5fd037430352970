use agentbake_backends::artifact::manifest::{Manifest, Server};
use agentbake_backends::review::cost::PromptCost;
use agentbake_compiler::{Options, compile};
use agentbake_ir::graph::Kind;
use agentbake_ir::secret::Masked;
use agentbake_ir::text::{printable, shortened};
use agentbake_ir::{Diagnostic, Project};
use serde_json::{Value, json};

use super::{Input, Outcome, Verdict};
use crate::render::{self, Format};

/// Show what the agent will and will not have, and what it needs to run
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Skip a plugin whose manifest is rejected, as `build --keep-going` does
    #[arg(long)]
    keep_going: bool,
}

impl Args {
    /// With errors, it lists what could be read: that is when one most wants to see it.
    pub fn run(self) -> Outcome {
        let options = Options { keep_going: self.keep_going, ..Options::default() };
        let compilation = compile(&self.input.folder, &options)?;
        let listing = Listing::of(&compilation.project);
        match self.input.format {
            Format::Json => {
                render::print_json(&listing.json(&compilation.diagnostics));
                return Ok(Verdict::of(&compilation));
            }
            Format::Text => render::print(&listing.text()),
            // These have a place for diagnostics alone.
            Format::Sarif | Format::Github => {}
        }
        Ok(self.input.report(&compilation, ""))
    }
}

struct Listing {
    manifest: Masked<Manifest>,
    commands: Vec<String>,
    cost: PromptCost,
}

impl Listing {
    fn of(project: &Project) -> Self {
        let manifest = Manifest::masked(project);
        let commands = manifest.graph().reached(Kind::Command).map(str::to_owned).collect();
        Self { commands, cost: PromptCost::of(project), manifest }
    }

    fn json(&self, diagnostics: &[Diagnostic]) -> Value {
        let Manifest { plugins, skills, servers, env, skipped, header: _, policy: _ } = &*self.manifest;
        json!({
            "plugins": plugins, "skills": skills, "servers": servers, "env": env, "commands": self.commands,
            "skipped": skipped, "prompt": self.cost, "diagnostics": render::json::diagnostics(diagnostics),
        })
    }

    fn text(&self) -> String {
        let Self { manifest, commands, cost } = self;
        let origin = |plugin: &Option<String>| plugin.clone().unwrap_or_else(|| "(project)".to_owned());
        let plugins = manifest.plugins.iter().map(|plugin| {
            [
                plugin.name.clone(),
                plugin.version.clone().unwrap_or_default(),
                plugin.format.title().to_owned(),
            ]
        });
        let skills = manifest.skills.iter().map(|skill| {
            let marks = [(skill.hidden, "[by name only] "), (skill.scripts, "[runs scripts] ")]
                .map(|(set, mark)| if set { mark } else { "" });
            let summary = skill.description.lines().next().unwrap_or_default();
            [skill.name.clone(), origin(&skill.plugin), marks.concat() + &shortened(summary, 64)]
        });
        let servers = manifest
            .servers
            .iter()
            .map(|server| [server.id.clone(), server.transport.name().to_owned(), describe(server)]);
        let variables = manifest.env.iter().map(|variable| {
            [variable.name.clone(), if variable.required { "required" } else { "optional" }.to_owned()]
        });
        let skipped = manifest
            .skipped
            .iter()
            .map(|skipped| [skipped.path.clone(), skipped.code.clone(), skipped.reason.clone()]);
        let sections = [
            table("Plugins", plugins),
            table("Skills", skills),
            table("Servers", servers),
            table("Variables", variables),
            table("Commands", commands.iter().map(|command| [command.clone()])),
            table("Skipped", skipped),
        ]
        .concat();
        if sections.is_empty() { sections } else { format!("{sections}Prompt cost\n  {cost}\n") }
    }
}

fn describe(server: &Server) -> String {
    let mut notes = vec![server.connection.target().to_string()];
    notes.push(if server.prefix.is_empty() {
        "no prefix".to_owned()
    } else {
        format!("prefix {}", server.prefix)
    });
    notes.extend(server.tools.as_ref().map(|tools| format!("only [{}]", tools.join(", "))));
    notes.push(format!("scope {}", server.sharing.title()));
    notes.extend(server.approval_title().map(|title| format!("approve {title}")));
    notes.extend(
        [(server.required, "required"), (server.pinned, "pinned")]
            .into_iter()
            .filter(|(set, _)| *set)
            .map(|(_, note)| note.to_owned()),
    );
    notes.join("; ")
}

fn table<const N: usize>(title: &str, rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = rows.map(|row| row.map(|cell| printable(&shortened(&cell, 300)).into_owned()));
    let rows = render::columns(rows, 48);
    let lines: String = rows.iter().map(|row| format!("  {row}\n")).collect();
    if rows.is_empty() { lines } else { format!("{title} ({})\n{lines}\n", rows.len()) }
}
