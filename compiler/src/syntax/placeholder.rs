//! `${…}` in a server's values.

use agentbake_ir::{Anchor, Part, Template};

/// Agent Plugins' rule: two exact placeholders, and all else is literal.
pub fn parse_portable(mut text: &str) -> Template {
    let anchors = [("${PLUGIN_ROOT}", Anchor::PluginRoot), ("${PLUGIN_DATA}", Anchor::PluginData)];
    let mut template = Template::default();
    while let Some(at) = text.find("${") {
        let anchor = anchors.iter().find(|(written, _)| text[at..].starts_with(written));
        template.push(Part::Literal(text[..if anchor.is_some() { at } else { at + 2 }].to_owned()));
        template.extend(anchor.map(|(_, anchor)| Part::Anchor(*anchor)));
        text = &text[at + anchor.map_or(2, |(written, _)| written.len())..];
    }
    template.push(Part::Literal(text.to_owned()));
    template
}

/// `${NAME}` and `${NAME:-default}`, with `$${` for a literal `${`. `special` gives the names
/// that are no host variable their meaning. The error is the cause, without the text.
pub fn parse(mut text: &str, special: impl Fn(&str) -> Option<Part>) -> Result<Template, &'static str> {
    let mut template = Template::default();
    while let Some((before, after)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            template.push(Part::Literal(format!("{before}${{")));
            text = after;
            continue;
        }
        let (inside, rest) = after.split_once('}').ok_or("a `${` is never closed")?;
        if inside.contains("${") {
            return Err("one `${…}` stands inside another");
        }
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        // Cursor and VS Code write `${env:NAME}`.
        let variable = name.strip_prefix("env:").unwrap_or(name);
        template.push(Part::Literal(before.to_owned()));
        template.push(match special(name) {
            Some(Part::Variable { name, default: None }) => {
                Part::Variable { name, default: default.map(str::to_owned) }
            }
            Some(part) => part,
            None if is_variable_name(variable) => {
                Part::Variable { name: variable.to_owned(), default: default.map(str::to_owned) }
            }
            None => return Err("a `${…}` does not name an environment variable"),
        });
        text = rest;
    }
    template.push(Part::Literal(text.to_owned()));
    Ok(template)
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
