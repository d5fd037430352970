//! A server's declaration as a person may see it.
//!
//! A package may hold a literal credential and still be baked, and what the commands print gets
//! posted and passed around. So every way from a connection to text masks it.

use agentbake_ir::secret::{self, Mask, Masked};
use agentbake_ir::{Project, Template};

use crate::artifact::connection::{Connection, Text};
use crate::artifact::manifest::Manifest;

impl Connection {
    /// The URL, or the command line with its words quoted where that is needed to tell them apart.
    pub fn target(&self) -> Masked {
        match self {
            Self::Local { command, args, .. } => {
                let quoted = |word: &Masked<Template>| {
                    let word = word.to_string();
                    let is_plain =
                        !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || c == '"');
                    if is_plain { word } else { serde_json::Value::from(word).to_string() }
                };
                let words = std::iter::once(masked(None, command)).chain(arguments(command, args));
                Masked::new(Vec::from_iter(words.map(|word| quoted(&word))).join(" "))
            }
            Self::Remote { url, .. } => line(None, url),
        }
    }
}

/// One value, such as that of the header or variable `name`.
pub(crate) fn line(name: Option<&str>, text: &Text) -> Masked {
    Masked::new(masked(name, text).to_string())
}

fn masked(name: Option<&str>, text: &Text) -> Masked<Template> {
    Template::from(text).masked(name)
}

fn arguments(command: &Text, args: &[Text]) -> Vec<Masked<Template>> {
    let args = Vec::from_iter(args.iter().map(Template::from));
    secret::flags(&command.into(), args.iter())
        .into_iter()
        .zip(&args)
        .map(|(flag, arg)| arg.masked(flag))
        .collect()
}

impl Mask for Connection {
    fn mask(&mut self) {
        let hide = |name: Option<&str>, text: &mut Text| *text = Text::from(&*masked(name, text));
        let pairs = match self {
            Self::Local { command, args, env, cwd } => {
                *args = arguments(command, args).iter().map(|arg| Text::from(&**arg)).collect();
                hide(None, command);
                hide(None, cwd);
                env
            }
            Self::Remote { url, headers } => {
                hide(None, url);
                headers
            }
        };
        pairs.iter_mut().for_each(|(name, value)| hide(Some(name), value));
    }
}

impl Mask for Manifest {
    fn mask(&mut self) {
        let Self { skills, servers, header: _, plugins: _, env: _, skipped: _, policy: _ } = self;
        skills.iter_mut().for_each(|skill| skill.description.mask());
        servers.iter_mut().for_each(|server| server.connection.mask());
    }
}

impl Manifest {
    /// What `project` has, to show and not to build.
    pub fn masked(project: &Project) -> Masked<Self> {
        Masked::new(Self::new(project, ""))
    }
}
