use derive_more::Display;

const MAX_LENGTH: usize = 64;

/// A name by the Agent Skills rule.
#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SkillName(String);

impl SkillName {
    /// The error completes the sentence "the name …".
    pub fn new(name: &str) -> Result<Self, &'static str> {
        if name.is_empty() {
            Err("is empty")
        } else if name.chars().count() > MAX_LENGTH {
            Err("is longer than 64 characters")
        } else if name.chars().any(char::is_uppercase) {
            Err("has capital letters")
        } else if !name.chars().all(|c| c.is_alphanumeric() || c == '-') {
            Err("has characters other than letters, digits and hyphens")
        } else if name.split('-').any(str::is_empty) {
            Err("has a hyphen at one end, or two in a row")
        } else {
            Ok(Self(name.to_owned()))
        }
    }

    /// The nearest valid name: `PDF Tools` gives `pdf-tools`.
    pub fn nearest(name: &str) -> Option<Self> {
        let lower = name.to_lowercase();
        let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self::new(&words.collect::<Vec<_>>().join("-")).ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A name that is safe as one component of a path. Agent Plugins manifests are held to their
/// specification's narrower rule as well.
#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PluginName(String);

impl PluginName {
    pub const RULE: &str =
        "use up to 64 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";

    pub fn new(name: &str) -> Option<Self> {
        let edge = |c: char| c.is_ascii_alphanumeric();
        let valid = name.len() <= MAX_LENGTH
            && name.starts_with(edge)
            && name.ends_with(edge)
            && name.chars().all(|c| edge(c) || "-_.".contains(c));
        valid.then(|| Self(name.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
