//! Edits of `agentbake.toml` that leave the user's comments, order and line ends as they are.

use std::path::{Path, PathBuf};

use agentbake_ir::Setting;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Key, TableLike, Value};

use crate::config::FILE;
use crate::driver::{atomic, if_present};
use crate::{During, Error, Result};

const BOM: &str = "\u{FEFF}";

/// The file of one project, which need not exist yet. Hold [`crate::platform::take_turn`] from
/// [`Self::open`] to [`Self::save`].
pub struct Editor {
    path: PathBuf,
    original: String,
    document: DocumentMut,
    /// How the document printed before any edit.
    unedited: String,
}

impl Editor {
    pub fn open(project: &Path) -> Result<Self> {
        let path = project.join(FILE);
        let original = if_present(std::fs::read_to_string(&path)).during("read", &path)?.unwrap_or_default();
        // The parser's message quotes a line, which may hold a credential.
        let document: DocumentMut =
            original.trim_start_matches(BOM).parse().map_err(|_| refusal("valid TOML"))?;
        Ok(Self { path, original, unedited: document.to_string(), document })
    }

    /// Adds what `setting` asks for, unless it is there.
    pub fn apply(&mut self, setting: &Setting) -> Result<()> {
        match setting {
            Setting::Exclude { path } => list(self.document.as_table_mut(), "exclude", path),
            Setting::ExcludeSkill { plugin, skill } => {
                list(self.table("plugins", plugin)?, "exclude-skills", skill)
            }
            Setting::ExcludeServer { plugin, server } => {
                list(self.table("plugins", plugin)?, "exclude-servers", server)
            }
            Setting::AllowEnv { plugin, variable } => {
                list(self.table("plugins", plugin)?, "allow-env", variable)
            }
            Setting::Prefix { server, prefix } => {
                set(self.table("servers", server)?, "prefix", prefix.into());
                Ok(())
            }
        }
    }

    pub fn set_enabled(&mut self, plugin: &str, enabled: bool) -> Result<()> {
        let written = self.document.get("plugins").and_then(|plugins| plugins.get(plugin)?.get("enabled"));
        if written.map_or(Some(true), Item::as_bool) != Some(enabled) {
            set(self.table("plugins", plugin)?, "enabled", enabled.into());
        }
        Ok(())
    }

    /// Writes the file if an edit changed it, and says whether one did.
    pub fn save(&self) -> Result<bool> {
        let Some(text) = Some(self.document.to_string()).filter(|text| *text != self.unedited) else {
            return Ok(false);
        };
        let crlf = super::line_end(&self.original) == "\r\n";
        let text = if crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
        let text = if self.original.starts_with(BOM) { format!("{BOM}{text}") } else { text };
        atomic::write(&self.path, text.as_bytes()).map(|()| true)
    }

    /// `[group.name]`, which is added at the end of the file if it is missing.
    fn table(&mut self, group: &str, name: &str) -> Result<&mut dyn TableLike> {
        let tables = self.document.get(group);
        if tables.is_none_or(|tables| tables.is_table() && tables.get(name).is_none()) {
            // Added as text, it comes after the file's last comment too.
            let text = self.document.to_string();
            let gap = if text.is_empty() || text.ends_with("\n\n") { "" } else { "\n" };
            let text = format!("{text}{gap}[{group}.{}]\n", Key::new(name));
            self.document = text.parse().map_err(|_| refusal("valid TOML"))?;
        }
        let tables = self.document.get_mut(group).and_then(Item::as_table_like_mut);
        tables
            .and_then(|tables| tables.entry(name).or_insert(InlineTable::new().into()).as_table_like_mut())
            .ok_or_else(|| refusal(&format!("a table under `{group}`")))
    }
}

fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(key, value.into()),
    }
}

fn list(table: &mut dyn TableLike, key: &str, text: &str) -> Result<()> {
    let item = table.entry(key).or_insert(Array::new().into());
    let items = item.as_array_mut().ok_or_else(|| refusal(&format!("a list for `{key}`")))?;
    if items.iter().any(|item| item.as_str() == Some(text)) {
        return Ok(());
    }
    let last = items.iter_mut().last().map(Value::decor_mut);
    let indent =
        last.as_ref().and_then(|last| Some(last.prefix()?.as_str()?.rsplit_once('\n')?.1.to_owned()));
    let (Some(last), Some(indent)) = (last, indent) else {
        items.push(text);
        return Ok(());
    };
    // In a list of one item a line, the comment after the last item must stay on that item's line.
    let mut tail = last.suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default().to_owned();
    last.set_suffix("");
    tail.push_str(items.trailing().as_str().unwrap_or_default());
    let (comment, closing) = tail.rsplit_once('\n').unwrap_or(("", &tail));
    items.push_formatted(Value::from(text).decorated(format!("{comment}\n{indent}"), ""));
    items.set_trailing(format!("\n{closing}"));
    items.set_trailing_comma(true);
    Ok(())
}

fn refusal(expected: &str) -> Error {
    Error::Usage(format!("cannot edit {FILE}: expected {expected}; `agentbake check` shows the fault"))
}
