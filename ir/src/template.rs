use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A string whose references are resolved when the agent connects, never by a build.
///
/// Neighbouring literals are always joined, so equal meanings compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Literal(String),
    Variable { name: String, default: Option<String> },
    Anchor(Anchor),
}

/// A path that is known only where the artifact runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    PluginRoot,
    PluginData,
    ProjectRoot,
    /// The interpreter that runs the agent.
    Python,
}

impl Template {
    pub fn literal(text: impl Into<String>) -> Self {
        Self::from_iter([Part::Literal(text.into())])
    }

    /// `path` below `anchor`; the anchor itself if `path` is empty.
    pub fn under(anchor: Anchor, path: &str) -> Self {
        let tail = if path.is_empty() { String::new() } else { format!("/{path}") };
        Self::from_iter([Part::Anchor(anchor), Part::Literal(tail)])
    }

    pub fn push(&mut self, part: Part) {
        match (self.0.last_mut(), part) {
            (_, Part::Literal(text)) if text.is_empty() => {}
            (Some(Part::Literal(last)), Part::Literal(text)) => last.push_str(&text),
            (_, part) => self.0.push(part),
        }
    }

    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    pub fn as_literal(&self) -> Option<&str> {
        match self.parts() {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// The path below `anchor`, if that is all that this is.
    pub fn as_under(&self, anchor: Anchor) -> Option<&str> {
        match self.parts() {
            [Part::Anchor(first)] if *first == anchor => Some(""),
            [Part::Anchor(first), Part::Literal(tail)] if *first == anchor => tail.strip_prefix('/'),
            _ => None,
        }
    }

    /// Each variable's name, and whether it lacks a default.
    pub fn variables(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.iter().filter_map(|part| match part {
            Part::Variable { name, default } => Some((name.as_str(), default.is_none())),
            _ => None,
        })
    }

    pub fn uses(&self, anchor: Anchor) -> bool {
        self.0.contains(&Part::Anchor(anchor))
    }
}

impl FromIterator<Part> for Template {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let mut template = Self::default();
        template.extend(parts);
        template
    }
}

impl Extend<Part> for Template {
    fn extend<I: IntoIterator<Item = Part>>(&mut self, parts: I) {
        parts.into_iter().for_each(|part| self.push(part));
    }
}

/// The form that a person would type.
impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Literal(text) => f.write_str(text),
            Part::Variable { name, default: None } => write!(f, "${{{name}}}"),
            Part::Variable { name, default: Some(default) } => write!(f, "${{{name}:-{default}}}"),
            Part::Anchor(Anchor::PluginRoot) => f.write_str("${PLUGIN_ROOT}"),
            Part::Anchor(Anchor::PluginData) => f.write_str("${PLUGIN_DATA}"),
            Part::Anchor(Anchor::ProjectRoot) => f.write_str("${PROJECT_ROOT}"),
            Part::Anchor(Anchor::Python) => f.write_str("${PYTHON_EXECUTABLE}"),
        })
    }
}
