//! Text that looks like a variable, and will reach the server as it is written.

use agentbake_ir::{Code, Diagnostic, Format, Part, Server, Spanned, Template, WithPlugin};

use crate::{layout, paths};

/// These expand the variables in their own arguments.
const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "dash", "cmd", "powershell", "pwsh"];

pub fn check(server: WithPlugin<'_, Server>) -> Option<Diagnostic> {
    let (connection, id) = (&server.item.connection, server.id());
    let is_shell = |value: &Spanned<Template>| {
        value.value.as_literal().is_some_and(|text| SHELLS.contains(&paths::split(text).1))
    };
    // `mcp-remote` and its like fill in an argument from the `env` that they are given.
    let names_env = |value: &Spanned<Template>| {
        is_between(&value.value.unmasked(), "${", "}", |name| connection.pairs().contains_key(name))
    };
    let args = connection.args().iter().take_while(|arg| !is_shell(connection.target()) && !is_shell(arg));
    let values = std::iter::once(connection.target())
        .chain(args.filter(|arg| !names_env(arg)))
        .chain(connection.pairs().values())
        .chain(connection.cwd());

    let is_portable = server.plugin.is_some_and(|plugin| plugin.format == Format::AgentPlugins);
    let mut fault = Diagnostic::new(
        Code::LiteralPlaceholder,
        format!("server `{id}` gets a placeholder as literal text"),
    );
    let mut is_users = server.plugin.is_none_or(|plugin| plugin.format == Format::Folder);
    for value in values {
        let is_setting = value.span.path() == layout::CONFIG;
        let note = value.value.parts().iter().find_map(|part| match part {
            Part::Literal(text) if is_portable && !is_setting && is_between(text, "${", "}", |_| true) => {
                Some("Agent Plugins does not expand this")
            }
            Part::Literal(text) => has_other_form(text).then_some("nothing expands this form"),
            _ => None,
        });
        if let Some(note) = note {
            fault = fault.label(&value.span, note);
            is_users |= is_setting;
        }
    }
    fault.labels.first()?;
    Some(fault.help(match is_users {
        true => "write `${NAME}`, and set that variable where the agent runs".to_owned(),
        false => format!("to pass a variable, set `env`, `headers` or `url` under `[servers.\"{id}\"]` in agentbake.toml, where `${{NAME}}` is expanded"),
    }))
}

/// `$NAME`, `%NAME%`, `{{NAME}}` or a README's `<YOUR_KEY>`.
fn has_other_form(text: &str) -> bool {
    let is_name_char = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let is_name = |name: &str| {
        name.len() > 2 && name.starts_with(char::is_alphabetic) && name.chars().all(is_name_char)
    };
    let is_blank = |name: &str| is_name(name) || name.to_ascii_lowercase().starts_with("your");
    text.split('$').skip(1).any(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().is_some_and(is_name))
        // Percent-encoding, as in `%C3%A9`, has digits where a name has none.
        || text.split(' ').any(|word| word.strip_prefix('%').and_then(|word| word.split_once('%')).is_some_and(|(name, _)| is_name(name) && !name.contains(char::is_numeric)))
        || is_between(text, "{{", "}}", |name| is_name(name.trim()))
        || is_between(text, "<", ">", is_blank)
}

fn is_between(text: &str, open: &str, close: &str, fits: impl Fn(&str) -> bool) -> bool {
    text.split(open).skip(1).any(|rest| rest.split_once(close).is_some_and(|(name, _)| fits(name)))
}
