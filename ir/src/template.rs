use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A string whose references are resolved when the agent connects, never by a build.
///
/// Neighbouring literals are always joined, so equal meanings compare equal. It may hold a
/// credential, so only [`Self::masked`] can be displayed.
#[derive(Clone, derive_more::Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
// Without the name that it stands under, not even a masked form is safe.
#[debug("Template {{ .. }}")]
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

impl Anchor {
    const ALL: [Self; 4] = [Self::PluginRoot, Self::PluginData, Self::ProjectRoot, Self::Python];

    /// What stands between `${` and `}`, both where a server is read and where it is shown.
    fn placeholder(self) -> &'static str {
        match self {
            Self::PluginRoot => "PLUGIN_ROOT",
            Self::PluginData => "PLUGIN_DATA",
            Self::ProjectRoot => "workspaceFolder",
            Self::Python => "sys.executable",
        }
    }

    pub fn from_placeholder(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|anchor| anchor.placeholder() == name)
    }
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

    /// The form that a person would type, with any credential: to compare or check, never to show.
    pub fn unmasked(&self) -> String {
        let written = |part: &Part| match part {
            Part::Literal(text) => text.replace("${", "$${"),
            Part::Variable { name, default } => {
                let scope = if Anchor::from_placeholder(name).is_some() { "env:" } else { "" };
                let default = default.as_ref().map(|text| format!(":-{text}")).unwrap_or_default();
                format!("${{{scope}{name}{default}}}")
            }
            Part::Anchor(anchor) => format!("${{{}}}", anchor.placeholder()),
        };
        self.0.iter().map(written).collect()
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
