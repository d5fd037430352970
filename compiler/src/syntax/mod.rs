//! Text to values. JSON, TOML and Python all become one spanned [`Node`], so that the checks of
//! their fields exist once.

mod fields;
pub mod frontmatter;
pub mod json;
pub mod placeholder;
pub mod python;
mod slip;
pub mod toml;

use agentbake_ir::{Code, Diagnostic, Span, Spanned, Template};

use crate::limits;

pub use fields::Fields;

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    /// Text that Python built from variables.
    Template(Template),
    List(Vec<Node>),
    /// In the file's order, with any repeated key; [`Fields::table`] reports those.
    Table(Vec<Member>),
}

pub type Member = (Spanned<String>, Node);

impl Node {
    pub fn members(&self) -> &[Member] {
        match &self.value {
            Value::Table(members) => members,
            _ => &[],
        }
    }

    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().find(|(name, _)| name.value == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.member(key).map(|(_, node)| node)
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.value, Value::Table(_))
    }

    /// Its items if it is a list, and otherwise itself: for keys that take one or many.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// "a list", for messages.
    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::Text(_) => "a string",
            Value::Template(_) => "known only when the agent runs",
            Value::List(_) => "a list",
            Value::Table(_) => "a table of keys and values",
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(value) => (*value).into(),
            Value::Number(value) => self.span.text().parse().unwrap_or_else(|_| (*value).into()),
            Value::Text(text) => text.as_str().into(),
            Value::Template(template) => template.unmasked().into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Table(members) => {
                members.iter().map(|(key, node)| (key.value.clone(), node.to_json())).collect()
            }
        }
    }
}

/// The value of a string that is written at `span`. One of several lines is the same on Windows.
fn string(value: &str, span: &Span) -> String {
    if span.text().contains('\r') {
        value.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        value.to_owned()
    }
}

fn invalid(language: &str, span: &Span, reason: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::InvalidSyntax, format!("`{}` is not valid {language}", span.path()))
        .label(span, reason)
}

fn too_deep(span: &Span) -> Diagnostic {
    let message = format!("`{}` is nested deeper than the limit of {} levels", span.path(), limits::DEPTH);
    Diagnostic::new(Code::OverLimit, message).label(span, "too deep").help("flatten it")
}

/// Refuses a list or table that has `depth` others around it, if that is too many.
fn check_depth(depth: usize, span: &Span) -> Result<(), Diagnostic> {
    if depth < limits::DEPTH { Ok(()) } else { Err(too_deep(span)) }
}
