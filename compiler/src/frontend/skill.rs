//! Finding and reading `SKILL.md`.

use std::collections::BTreeSet;

use agentbake_ir::text::shortened;
use agentbake_ir::{Code, Diagnostic, Skill, SkillName, Span, Spanned};

use super::{DeclaredSkill, Scope, codex};
use crate::findings::Findings;
use crate::source::{self, Tree};
use crate::syntax::Fields;
use crate::syntax::frontmatter::{self, Frontmatter, Item};
use crate::{limits, lint, paths, suggest};

pub const FILE: &str = "SKILL.md";
const HIDING_KEY: &str = "disable-model-invocation";
const MAX_DESCRIPTION: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Rules {
    /// The Agent Skills specification.
    #[default]
    Strict,
    /// As Claude Code, Codex and Cursor load them: any name or none, and any length of description.
    Lenient,
}

/// The folders at or below `start` that hold a `SKILL.md`, in any letter case and readable or
/// not. What lies below such a folder is its resources.
pub fn search(tree: &Tree<'_>, start: &str) -> Vec<String> {
    let refused = tree.refused.iter().map(|(path, _)| path).filter(|path| paths::is_within(path, start));
    let files =
        tree.below(start).iter().map(|entry| &entry.path).chain(refused).map(|path| paths::split(path));
    let (exact, miscased): (Vec<_>, Vec<_>) =
        files.filter(|(_, name)| name.eq_ignore_ascii_case(FILE)).partition(|(_, name)| *name == FILE);
    let mut folders: BTreeSet<&str> = exact.into_iter().map(|(folder, _)| folder).collect();
    // A `skill.md` in a folder that groups real skills is only a document.
    let groups: BTreeSet<&str> = folders.iter().flat_map(|folder| paths::ancestors(folder)).collect();
    folders.extend(miscased.into_iter().map(|(folder, _)| folder).filter(|folder| !groups.contains(folder)));
    // A file directly in `skills/` must not hide the skills beside it.
    let hides = |above: &str| folders.contains(above) && above != "skills";
    folders.iter().copied().filter(|folder| !paths::ancestors(folder).any(hides)).map(str::to_owned).collect()
}

/// The skills in the places where most formats look: `skills/`, and the root.
pub fn in_usual_places(tree: &Tree<'_>) -> impl Iterator<Item = String> {
    search(tree, "skills").into_iter().chain(tree.get(FILE).map(|_| String::new()))
}

/// [`search`], with a fault if `start` is there but is no folder.
pub(super) fn search_in(scope: &Scope<'_>, start: &str, findings: &mut Findings) -> Vec<String> {
    let tree = scope.tree;
    let not_a_folder = || {
        Diagnostic::about(Code::InvalidSkill, &tree.shown(start), "is not a folder")
            .help("put each skill in skills/NAME/SKILL.md")
    };
    let fault = tree.get(start).map(|_| not_a_folder()).or_else(|| tree.miscased(start));
    scope.reject(findings, &tree.shown(start), "the plugin's skills", Vec::from_iter(fault));
    search(tree, start)
}

pub(super) fn read(scope: &Scope<'_>, folder: String, rules: Rules) -> DeclaredSkill {
    let tree = scope.tree;
    let path = paths::join(&folder, FILE);
    let shown = tree.shown(&path);
    let folder_name = tree.name_of(&folder);
    let mut advice = Vec::new();
    let skill = match tree.get(&path) {
        Some(entry) => {
            let read = |text: &str| {
                advice = scope.owner().text(&path, Some(&folder), text);
                frontmatter::parse(&shown, text)
            };
            tree.with_text(entry, limits::PARSED_BYTES, read).flatten()
        }
        None => Err(tree.obstacle(&path).unwrap_or_else(|| source::not_a_file(&shown))),
    };
    let mut skill = skill
        .map_err(|fault| vec![fault])
        .and_then(|front| lower(&front, &folder, &folder_name, rules, &mut advice));
    if let Ok(skill) = &mut skill {
        skill.hidden |= rules == Rules::Lenient && codex::is_explicit_only(scope, &folder, &mut advice);
        advice.extend(lint::hidden_in_description(scope.owner(), &skill.description));
    }
    advice.retain(|it| scope.owner().is_user || ![Code::CutValue, Code::IgnoredKey].contains(&it.code));
    let name = skill.as_ref().map_or(folder_name, |skill| skill.name.value.to_string());
    DeclaredSkill { name, folder, skill, advice }
}

fn lower(
    front: &Frontmatter,
    folder: &str,
    folder_name: &str,
    rules: Rules,
    advice: &mut Vec<Diagnostic>,
) -> Result<Skill, Vec<Diagnostic>> {
    let mut fields = Fields::new(Code::InvalidSkill);
    let name = name(front, folder_name, rules, &mut fields);
    let description = description(front, rules, &mut fields, advice);
    let hidden = is_hidden(front, &mut fields, advice);
    let (name, description) = fields.finish(name.zip(description))?;
    Ok(Skill {
        declared_name: name.value.clone(),
        name,
        description,
        folder: folder.to_owned(),
        hidden,
        scripts: false,
    })
}

/// Whether the skill stays out of the catalogue. A slip in the key or its value would leave it in.
fn is_hidden(front: &Frontmatter, fields: &mut Fields, advice: &mut Vec<Diagnostic>) -> bool {
    let mut ignore = |span: &Span, what: String, help: String| {
        let fault = Diagnostic::new(Code::IgnoredKey, format!("{what}; it is ignored"));
        advice.push(fault.label(span, "the model will still be offered this skill").help(help));
    };
    for (key, _) in &front.entries {
        if &*key.value != HIDING_KEY && suggest::nearest(&key.value, [HIDING_KEY]).is_some() {
            ignore(
                &key.span,
                format!("unknown key `{}`", key.value),
                format!("did you mean `{HIDING_KEY}`?"),
            );
        }
    }
    let Some((flag, _)) = scalar(front, HIDING_KEY, fields) else { return false };
    match flag.value.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => return true,
        "false" | "no" | "off" | "0" | "" => {}
        _ => ignore(
            &flag.span,
            format!("`{HIDING_KEY}` is neither true nor false"),
            "write `true` or `false`".to_owned(),
        ),
    }
    false
}

/// The text under `key` unless there is none, and whether it was written without quotes.
fn scalar(front: &Frontmatter, key: &str, fields: &mut Fields) -> Option<(Spanned<String>, bool)> {
    let entries: Vec<_> = front.entries.iter().filter(|(name, _)| &*name.value == key).collect();
    let keys: Vec<_> = entries.iter().map(|(name, _)| name.span.with(key.to_owned())).collect();
    fields.distinct(keys.iter(), str::to_owned);
    let (name, item) = entries.first()?;
    match &item.value {
        Item::Scalar { text, plain }
            if text.trim().is_empty() || (*plain && ["~", "null"].contains(&&**text) && key != "name") =>
        {
            None
        }
        Item::Scalar { text, plain } => Some((item.span.with(text.trim().to_owned()), *plain)),
        Item::Collection => {
            let help = "put the value in double quotes if it starts with `[` or `{`, or holds `: `";
            fields.fault(
                &name.span,
                format!("`{key}` must be text"),
                "YAML reads its value as a list or a table",
                help,
            );
            Some((item.span.with(String::new()), false))
        }
    }
}

fn missing(front: &Frontmatter, key: &str, example: &str, fields: &mut Fields) {
    let near = front.entries.iter().find(|(name, _)| suggest::nearest(&name.value, [key]).is_some());
    match near.map(|(name, _)| name) {
        Some(name) if &*name.value == key => {
            fields.refuse(&name.span, format!("`{key}` is empty"), format!("write `{key}: {example}`"))
        }
        Some(name) => {
            fields.refuse(&name.span, format!("`{key}` is missing"), format!("did you mean `{key}`?"));
            if name.value.eq_ignore_ascii_case(key) {
                fields.fix(&name.span, key);
            }
        }
        None => fields.fault(
            &front.opening,
            format!("`{key}` is missing"),
            "in this frontmatter",
            format!("add `{key}: {example}`"),
        ),
    }
}

fn name(
    front: &Frontmatter,
    folder_name: &str,
    rules: Rules,
    fields: &mut Fields,
) -> Option<Spanned<SkillName>> {
    let written = scalar(front, "name", fields).map(|(name, _)| name);
    if rules == Rules::Lenient {
        let span = written.as_ref().map_or(&front.opening, |name| &name.span);
        let text = written.as_ref().map_or("", |name| &name.value);
        if let Some(name) = SkillName::new(text)
            .ok()
            .or_else(|| SkillName::nearest(folder_name))
            .or_else(|| SkillName::nearest(text))
        {
            return Some(span.with(name));
        }
    }
    let Some(Spanned { value: text, span }) = written else {
        missing(front, "name", folder_name, fields);
        let is_absent =
            fields.faults.last().is_some_and(|fault| fault.labels[0].span.range() == front.opening.range());
        // A line can be added only to a block of keys at the left margin.
        let first = front.entries.first().map(|(key, _)| &key.span).filter(|key| key.start().column == 1);
        if let Some(first) = first.filter(|_| is_absent && SkillName::new(folder_name).is_ok()) {
            let start = first.range().start;
            fields.fix(&first.source.span(start..start), format!("name: {folder_name}\n"));
        }
        return None;
    };
    let shown = shortened(&text, 70);
    let message = match SkillName::new(&text) {
        Ok(name) if text == folder_name => return Some(span.with(name)),
        Ok(_) => format!("the name `{shown}` differs from its folder, `{folder_name}`"),
        Err(_) if text.is_empty() => return None,
        Err(why) => format!("the name `{shown}` {why}"),
    };
    let help = match SkillName::nearest(folder_name) {
        Some(valid) if valid.as_str() == folder_name => {
            format!("write `name: {folder_name}`, or rename the folder with it")
        }
        valid => format!(
            "name both the skill and its folder like `{}`",
            valid.as_ref().map_or("my-skill", SkillName::as_str)
        ),
    };
    fields.refuse(&span, message, help);
    // Only another spelling of the folder's name: of two real names, either may be the one meant.
    if SkillName::nearest(&text).is_some_and(|near| near.as_str() == folder_name)
        && !span.text().contains('\n')
    {
        fields.fix(&span, folder_name);
    }
    None
}

fn description(
    front: &Frontmatter,
    rules: Rules,
    fields: &mut Fields,
    advice: &mut Vec<Diagnostic>,
) -> Option<Spanned<String>> {
    let Some((description, plain)) = scalar(front, "description", fields) else {
        missing(front, "description", "what it does, and when to use it", fields);
        return None;
    };
    let length = description.value.chars().count();
    if length > MAX_DESCRIPTION && rules == Rules::Strict {
        let message = format!("the description has {length} characters, and the limit is 1,024");
        fields.fault(
            &description.span,
            message,
            "too long",
            "say only what it does and when to use it; the rest belongs in the body",
        );
    }
    advice.extend(plain.then(|| cut_at_hash(&description.span)).flatten());
    Some(description)
}

/// A plain YAML value ends at ` #`, which surprises whoever wrote `ticket #7`.
fn cut_at_hash(value: &Span) -> Option<Diagnostic> {
    let (source, range) = (&value.source, value.range());
    let rest = frontmatter::before_comment(source.text[range.end..].lines().next()?);
    rest.trim_start().strip_prefix('#').filter(|cut| !cut.starts_with(' ') && !cut.is_empty())?;
    let end = range.end + rest.len();
    let fault = Diagnostic::new(Code::CutValue, "YAML cuts the description at `#`")
        .label(&source.span(end - rest.trim_start().len()..end), "this is read as a comment")
        .help("put the description in double quotes");
    Some(frontmatter::quote(fault, &source.span(range.start..end)))
}
