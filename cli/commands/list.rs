use std::collections::BTreeSet;

use agentbake_backends::cost::PromptCost;
use agentbake_backends::manifest::{Manifest, Server};
use agentbake_backends::wiring::{Approve, Connection};
use agentbake_compiler::{Options, compile};
use agentbake_ir::text::{printable, shortened};
use serde_json::json;

use super::{Input, Outcome, Verdict};
use crate::render::{self, Format};

/// Show what the agent will and will not have, and what it needs to run
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

impl Args {
    pub fn run(self) -> Outcome {
        let compilation = compile(&self.input.folder, &Options::default())?;
        if !compilation.is_ok() {
            return Ok(self.input.report(&compilation, ""));
        }
        let manifest = Manifest::new(&compilation.project, "");
        let cost = PromptCost::of(&compilation.project);
        let commands: BTreeSet<String> = manifest
            .servers
            .iter()
            .filter_map(|server| match &server.connection {
                Connection::Local { command, .. } => Some(command.to_string()),
                Connection::Remote { .. } => None,
            })
            .collect();
        if self.input.format == Format::Json {
            let Manifest { plugins, skills, servers, env, skipped, .. } = manifest;
            let diagnostics = render::json::diagnostics(&compilation.diagnostics);
            render::print_json(&json!({
                "plugins": plugins, "skills": skills, "servers": servers, "env": env, "commands": commands,
                "skipped": skipped, "prompt": cost, "diagnostics": diagnostics,
            }));
            return Ok(Verdict::Fine);
        }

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
            table("Commands", commands.into_iter().map(|command| [command])),
            table("Skipped", skipped),
        ];
        render::print(&format!("{}Prompt cost\n  {cost}\n", sections.concat()));
        Ok(self.input.report(&compilation, ""))
    }
}

fn describe(server: &Server) -> String {
    let mut notes = vec![match &server.connection {
        Connection::Local { command, args, .. } => {
            std::iter::once(command).chain(args).map(ToString::to_string).collect::<Vec<_>>().join(" ")
        }
        Connection::Remote { url, .. } => url.to_string(),
    }];
    notes[0] = agentbake_compiler::secret::masked(&notes[0]);
    notes.push(if server.prefix.is_empty() {
        "no prefix".to_owned()
    } else {
        format!("prefix {}", server.prefix)
    });
    notes.extend(server.tools.as_ref().map(|tools| format!("only [{}]", tools.join(", "))));
    notes.extend(match &server.approve {
        Approve::All(all) => all.then(|| "approve all".to_owned()),
        Approve::Tools(tools) => Some(format!("approve [{}]", tools.join(", "))),
    });
    notes.extend(
        [(server.required, "required"), (server.pinned, "pinned")]
            .into_iter()
            .filter(|(set, _)| *set)
            .map(|(_, note)| note.to_owned()),
    );
    notes.join("; ")
}

fn table<const N: usize>(title: &str, rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> =
        rows.map(|row| row.map(|cell| printable(&shortened(&cell, 300)).into_owned())).collect();
    if rows.is_empty() {
        return String::new();
    }
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).filter(|width| *width <= 48).max().unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
        format!("{}\n", cells.trim_end())
    };
    format!("{title} ({})\n{}\n", rows.len(), rows.iter().map(line).collect::<String>())
}
