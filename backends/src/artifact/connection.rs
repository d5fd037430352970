//! How a server is started or reached, in the manifest and in each framework's file.

use std::collections::BTreeMap;

use agentbake_ir::{self as ir, Anchor, Part, Template, WithPlugin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// It may hold a credential, so it has no `Display`: `review/shown.rs` has what may be shown.
/// A literal string, in which nothing is expanded, or parts to resolve and join when connecting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Text {
    Literal(String),
    Parts(Vec<TextPart>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum TextPart {
    Literal(String),
    Variable {
        env: String,
        /// Stands in when the variable is unset or empty. Without it the variable is required.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        default: Option<String>,
    },
    Anchor {
        #[serde(rename = "ref")]
        anchor: Anchor,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Connection {
    Local { command: Text, args: Vec<Text>, env: BTreeMap<String, Text>, cwd: Text },
    Remote { url: Text, headers: BTreeMap<String, Text> },
}

impl From<&Template> for Text {
    fn from(template: &Template) -> Self {
        if let Some(text) = template.as_literal() {
            return Self::Literal(text.to_owned());
        }
        let part = |part: &Part| match part.clone() {
            Part::Literal(text) => TextPart::Literal(text),
            Part::Variable { name, default } => TextPart::Variable { env: name, default },
            Part::Anchor(anchor) => TextPart::Anchor { anchor },
        };
        Self::Parts(template.parts().iter().map(part).collect())
    }
}

impl From<&Text> for Template {
    fn from(text: &Text) -> Self {
        let part = |part: &TextPart| match part.clone() {
            TextPart::Literal(text) => Part::Literal(text),
            TextPart::Variable { env, default } => Part::Variable { name: env, default },
            TextPart::Anchor { anchor } => Part::Anchor(anchor),
        };
        match text {
            Text::Literal(text) => Self::literal(text),
            Text::Parts(parts) => parts.iter().map(part).collect(),
        }
    }
}

impl Connection {
    /// Every value that may hold a reference, with the command or the URL first.
    pub(crate) fn values(&self) -> Vec<Template> {
        let texts: Vec<&Text> = match self {
            Self::Local { command, args, env, cwd } => {
                [command, cwd].into_iter().chain(args).chain(env.values()).collect()
            }
            Self::Remote { url, headers } => std::iter::once(url).chain(headers.values()).collect(),
        };
        texts.into_iter().map(Template::from).collect()
    }

    pub fn new(server: WithPlugin<'_, ir::Server>) -> Self {
        let text = |value: &ir::Spanned<Template>| Text::from(&value.value);
        let connection = &server.item.connection;
        let pairs = connection.pairs().iter().map(|(name, value)| (name.clone(), text(value))).collect();
        let ir::Connection::Stdio(local) = connection else {
            return Self::Remote { url: text(connection.target()), headers: pairs };
        };
        let home = if server.plugin.is_some() { Anchor::PluginRoot } else { Anchor::ProjectRoot };
        Self::Local {
            command: text(&local.command),
            args: local.args.iter().map(text).collect(),
            env: pairs,
            cwd: local.cwd.as_ref().map_or_else(|| Text::from(&Template::under(home, "")), text),
        }
    }
}
