//! Writes each diagnostic's settings as `agentbake.toml` lines.
//!
//! TOML allows a table only once, so all the suggestions of a run must be pasteable together: the
//! first diagnostic to need a key gives its whole value, and later ones refer to that.

use std::collections::{BTreeMap, BTreeSet};

use agentbake_ir::{Diagnostic, Setting};
use toml_edit::{DocumentMut, Item, Key};

use crate::config::Config;
use crate::syntax::toml::quoted;

/// A table of the file, such as `("plugins", "acme")`; `None` is the top of the file.
type Table<'a> = Option<(&'static str, &'a str)>;

/// The value that a setting puts under a key of a table.
fn parts(setting: &Setting) -> (Table<'_>, &'static str, &str) {
    match setting {
        Setting::Exclude { path } => (None, "exclude", path),
        Setting::ExcludeSkill { plugin, skill } => (Some(("plugins", plugin)), "exclude-skills", skill),
        Setting::ExcludeServer { plugin, server } => (Some(("plugins", plugin)), "exclude-servers", server),
        Setting::AllowEnv { plugin, variable } => (Some(("plugins", plugin)), "allow-env", variable),
        Setting::Prefix { server, prefix } => (Some(("servers", server)), "prefix", prefix),
    }
}

pub fn write_help(diagnostics: &mut [Diagnostic], config: &Config) {
    let settings: Vec<Vec<Setting>> =
        diagnostics.iter().map(|diagnostic| diagnostic.settings.clone()).collect();
    if settings.iter().all(Vec::is_empty) {
        return;
    }
    let file = config.file.as_ref().and_then(|span| span.source.text.parse().ok()).unwrap_or_default();
    let mut lines = Lines { file, due: BTreeMap::new(), opened: BTreeSet::new() };
    settings.iter().flatten().for_each(|setting| lines.add(setting));
    for (diagnostic, settings) in
        diagnostics.iter_mut().zip(&settings).filter(|(_, settings)| !settings.is_empty())
    {
        let lead = diagnostic.help.take().unwrap_or_default();
        diagnostic.help = Some(format!("{lead} in agentbake.toml:\n{}", lines.take(settings).join("\n")));
    }
}

struct Lines<'a> {
    /// `agentbake.toml` as the user wrote it.
    file: DocumentMut,
    /// The keys that no diagnostic has given yet, each with all its values as TOML strings.
    due: BTreeMap<Table<'a>, BTreeMap<&'static str, BTreeSet<String>>>,
    /// The tables whose header a diagnostic has given.
    opened: BTreeSet<Table<'a>>,
}

impl<'a> Lines<'a> {
    fn written(&self, table: Table<'_>) -> Option<&Item> {
        table.map_or(Some(self.file.as_item()), |(group, name)| self.file.get(group)?.get(name))
    }

    fn add(&mut self, setting: &'a Setting) {
        let (table, key, value) = parts(setting);
        let is_first = self.due.get(&table).is_none_or(|keys| !keys.contains_key(key));
        let listed = self.written(table).filter(|_| is_first).and_then(|table| table.get(key)?.as_array());
        let listed = listed.into_iter().flatten().filter_map(toml_edit::Value::as_str);
        let values: Vec<String> = listed.chain([value]).map(quoted).collect();
        self.due.entry(table).or_default().entry(key).or_default().extend(values);
    }

    /// The lines for one diagnostic's `settings`, then a note for each that another has given.
    fn take(&mut self, settings: &'a [Setting]) -> Vec<String> {
        let (mut lines, mut notes, mut own) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (table, key, value) in settings.iter().map(parts) {
            let keys = self.due.entry(table).or_default();
            if keys.contains_key(key) {
                // Granting a variable is a decision of its own, and never rides along with a conflict.
                let along = |other: &&str, _: &mut _| (*other == "allow-env") == (key == "allow-env");
                let assignments: Vec<String> = keys.extract_if(.., along).map(assignment).collect();
                lines.push(self.heading(table));
                lines.extend(assignments);
                own.insert(table);
            } else if !own.contains(&table) {
                let under = table.map(|table| format!(" under `[{}]`", dotted(table))).unwrap_or_default();
                notes.push(format!(
                    "`{value}` goes in `{key}`{under}; the lines given for another fault include it"
                ));
            }
        }
        [lines, notes].concat()
    }

    /// The header of `table`, or where the file could not take one, a comment that says where lines go.
    fn heading(&mut self, table: Table<'a>) -> String {
        let Some((group, _)) = table else {
            let place = if self.file.contains_key("exclude") {
                "in place of the line that is there"
            } else {
                "above the first table"
            };
            return format!("  # {place}:");
        };
        let (name, is_new) = (table.map(dotted).unwrap_or_default(), self.opened.insert(table));
        let place = match self.written(table) {
            _ if self.file.get(group).is_some_and(Item::is_inline_table) => {
                format!("inside the value of `{group}`, for `{name}`")
            }
            Some(Item::Value(_)) => format!("inside the braces of `{name}`"),
            Some(Item::Table(written)) if written.is_dotted() => {
                format!("beside the other keys of `{name}`, and dotted like them")
            }
            // `[plugins.acme.rename-skills]` alone leaves `[plugins.acme]` free to be opened.
            Some(Item::Table(written)) if !written.is_implicit() => format!("under [{name}]"),
            _ if is_new => return format!("  [{name}]"),
            _ => format!("under [{name}]"),
        };
        format!("  # {place}, in place of any line with the same key:")
    }
}

fn dotted((group, name): (&str, &str)) -> String {
    format!("{group}.{}", Key::new(name))
}

fn assignment((key, values): (&str, BTreeSet<String>)) -> String {
    let values = Vec::from_iter(values).join(", ");
    if key == "prefix" { format!("  {key} = {values}") } else { format!("  {key} = [{values}]") }
}
