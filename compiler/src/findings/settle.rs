//! Writes each diagnostic's settings as `agentbake.toml` lines.
//!
//! TOML allows a table only once, so all the suggestions of a run must be pasteable together: the
//! first diagnostic to need a key gives its whole value, and later ones refer to that.

use std::collections::{BTreeMap, BTreeSet};

use agentbake_ir::{Diagnostic, Setting, Spanned};

use crate::config::Config;

/// A table's header (empty for the top of the file) and a key in it.
type Place = (String, &'static str);

/// `name` as a TOML key.
pub fn key(name: &str) -> String {
    toml_edit::Key::new(name).to_string()
}

fn string(text: &str) -> String {
    // A JSON string is a valid TOML one, and stays on one line.
    serde_json::Value::from(text).to_string()
}

struct Change<'a> {
    place: Place,
    value: &'a str,
    /// Whether the file has the table, and what it lists under the key.
    has_table: bool,
    listed: &'a [Spanned<String>],
}

fn change<'a>(setting: &'a Setting, config: &'a Config) -> Change<'a> {
    let in_plugin = |name: &str, list, value, listed: fn(&crate::config::PluginConfig) -> &Vec<_>| {
        let table = config.plugins.get(name);
        let place = (format!("[plugins.{}]", key(name)), list);
        Change { place, value, has_table: table.is_some(), listed: table.map_or(&[], |table| listed(table)) }
    };
    match setting {
        Setting::Exclude { path } => Change {
            place: (String::new(), "exclude"),
            value: path,
            has_table: false,
            listed: &config.exclude,
        },
        Setting::ExcludeSkill { plugin, skill } => {
            in_plugin(plugin, "exclude-skills", skill, |table| &table.exclude_skills)
        }
        Setting::ExcludeServer { plugin, server } => {
            in_plugin(plugin, "exclude-servers", server, |table| &table.exclude_servers)
        }
        Setting::AllowEnv { plugin, variable } => {
            in_plugin(plugin, "allow-env", variable, |table| &table.allow_env)
        }
        Setting::Prefix { server, prefix } => Change {
            place: (format!("[servers.{}]", key(server)), "prefix"),
            value: prefix,
            has_table: config.servers.contains_key(server),
            listed: &[],
        },
    }
}

pub fn write_help(diagnostics: &mut [Diagnostic], config: &Config) {
    let mut tables: BTreeMap<String, BTreeMap<&str, BTreeSet<String>>> = BTreeMap::new();
    for change in
        diagnostics.iter().flat_map(|diagnostic| &diagnostic.settings).map(|setting| change(setting, config))
    {
        let values = tables.entry(change.place.0).or_default().entry(change.place.1).or_default();
        values.extend(change.listed.iter().map(|value| string(&value.value)).chain([string(change.value)]));
    }

    let mut opened = BTreeSet::new();
    for diagnostic in diagnostics.iter_mut().filter(|diagnostic| !diagnostic.settings.is_empty()) {
        let (mut lines, mut notes, mut own) = (Vec::new(), Vec::new(), BTreeSet::new());
        for Change { place: (table, name), value, has_table, listed } in
            diagnostic.settings.iter().map(|setting| change(setting, config))
        {
            let keys = tables.get_mut(&table).expect("it was gathered above");
            if !keys.contains_key(name) {
                if !own.contains(&table) {
                    let under = if table.is_empty() { String::new() } else { format!(" under `{table}`") };
                    notes.push(format!(
                        "`{value}` goes in `{name}`{under}; the lines given for another fault include it"
                    ));
                }
                continue;
            }
            // Granting a variable is a decision of its own, and never rides along with a conflict.
            let due = keys.extract_if(.., |other, _| (*other == "allow-env") == (name == "allow-env")).map(
                |(name, values)| {
                    let values = Vec::from_iter(values).join(", ");
                    if name == "prefix" {
                        format!("  {name} = {values}")
                    } else {
                        format!("  {name} = [{values}]")
                    }
                },
            );
            lines.push(match (table.is_empty(), listed.is_empty()) {
                (true, true) => "  # above the first table:".to_owned(),
                (true, false) => "  # in place of the line that is there:".to_owned(),
                _ if has_table || !opened.insert(table.clone()) => {
                    format!("  # under {table}, in place of any line with the same key:")
                }
                _ => format!("  {table}"),
            });
            lines.extend(due);
            own.insert(table);
        }
        let lead = diagnostic.help.take().unwrap_or_default();
        let body: Vec<String> = lines.into_iter().chain(notes).collect();
        diagnostic.help = Some(format!("{lead} in agentbake.toml:\n{}", body.join("\n")));
    }
}
