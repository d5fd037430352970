use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_variant::to_variant_name;

use crate::{Span, Spanned, Template};

/// Headers or environment variables, by name.
pub type Pairs = BTreeMap<String, Spanned<Template>>;

#[derive(Clone, Debug)]
pub struct Server {
    pub name: Spanned<String>,
    pub connection: Connection,
    pub policy: Policy,
    /// Host variables that a local server receives when they are set; sorted.
    pub allow_env: Vec<String>,
    /// Every tool that the server offered when it was pinned, sorted by name.
    pub pin: Option<Vec<Tool>>,
    /// Whether it is local, and its declaration or its plugin's code names `PLUGIN_DATA`.
    pub keeps_data: bool,
}

#[derive(Clone, Debug)]
pub enum Connection {
    Stdio(Local),
    StreamableHttp(Remote),
    Sse(Remote),
}

#[derive(Clone, Debug)]
pub struct Local {
    pub command: Spanned<Template>,
    pub args: Vec<Spanned<Template>>,
    pub env: Pairs,
    /// Without one, the server runs in its plugin, or in the project if it has none.
    pub cwd: Option<Spanned<Template>>,
}

#[derive(Clone, Debug)]
pub struct Remote {
    pub url: Spanned<Template>,
    pub headers: Pairs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    Stdio,
    StreamableHttp,
    Sse,
}

/// How the agent uses a server. `None` leaves the choice to the default.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub prefix: Option<Spanned<String>>,
    /// The server's own names of the tools to expose.
    pub tools: Option<Vec<Spanned<String>>>,
    pub approve: Option<Approval>,
    pub approval_message: Option<String>,
    /// In seconds.
    pub timeout: Option<f64>,
    /// How long an event stream may stay silent, in seconds.
    pub read_timeout: Option<f64>,
    pub required: Option<bool>,
    pub scope: Option<Scope>,
    /// The most processes or sessions that one worker holds.
    pub max_connections: Option<u32>,
}

/// Whom one process or session of a server serves, from the fewest people to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Conversation,
    User,
    Shared,
}

#[derive(Clone, Debug)]
pub enum Approval {
    All,
    Tools(Vec<Spanned<String>>),
    /// The tools that their server marks so, and these others.
    Marked(Mark, Vec<Spanned<String>>),
}

/// A kind of tool, going by what its server says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// Marked as destructive, or as needing a person.
    Destructive,
    /// Not marked as read-only, or marked as needing a person.
    Writes,
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: Spanned<String>,
    /// The tool as MCP sends it.
    pub definition: serde_json::Value,
}

impl Tool {
    /// `name` in the characters that model providers accept in a tool's name.
    pub fn accepted(name: &str) -> String {
        name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
    }

    pub fn is_destructive(&self) -> bool {
        Self::marks_destructive(&self.definition)
    }

    /// Only where the server says so: MCP assumes it of a tool without hints, which is most tools.
    pub fn marks_destructive(definition: &serde_json::Value) -> bool {
        let hints = &definition["annotations"];
        hints["destructiveHint"] == true && hints["readOnlyHint"] != true
    }
}

impl Mark {
    /// `definition` is a tool as MCP sends it.
    pub fn fits(self, definition: &serde_json::Value) -> bool {
        definition["_meta"]["anthropic/requiresUserInteraction"] == true
            || match self {
                Self::Destructive => Tool::marks_destructive(definition),
                Self::Writes => definition["annotations"]["readOnlyHint"] != true,
            }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Destructive => "destructive tools",
            Self::Writes => "tools that write",
        }
    }
}

impl Approval {
    /// The tools that it names.
    pub fn names(&self) -> &[Spanned<String>] {
        match self {
            Self::All => &[],
            Self::Tools(names) | Self::Marked(_, names) => names,
        }
    }
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Conversation, Self::User, Self::Shared];

    pub fn name(self) -> &'static str {
        to_variant_name(&self).expect("it is an enum")
    }
}

impl Server {
    pub fn needs_approval(&self, tool: &Tool) -> bool {
        self.policy.waits(&tool.name.value, Some(&tool.definition))
    }

    /// Several copies of a server that keeps data would lose each other's writes.
    pub fn scope(&self) -> Scope {
        self.policy.scope.unwrap_or(if self.keeps_data { Scope::Shared } else { Scope::Conversation })
    }

    /// The pinned tools that pass its filter.
    pub fn exposed_tools(&self) -> impl Iterator<Item = &Tool> {
        self.pin.iter().flatten().filter(|tool| self.policy.exposes(&tool.name.value))
    }

    /// What its tools' names start with.
    pub fn prefix(&self) -> String {
        Tool::accepted(&self.policy.prefix.as_ref().unwrap_or(&self.name).value)
    }
}

impl Policy {
    pub fn exposes(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|names| names.iter().any(|name| name.value == tool))
    }

    pub fn approval(&self) -> &Approval {
        static DEFAULT: Approval = Approval::Marked(Mark::Destructive, Vec::new());
        self.approve.as_ref().unwrap_or(&DEFAULT)
    }

    /// Whether a call waits for a person. `definition` is the tool's pin, if it has one.
    pub fn waits(&self, tool: &str, definition: Option<&serde_json::Value>) -> bool {
        match self.approval() {
            Approval::All => true,
            Approval::Marked(mark, _) if definition.is_some_and(|it| mark.fits(it)) => true,
            other => other.names().iter().any(|name| name.value == tool),
        }
    }

    /// Whether it says which tools are exposed, or which wait for a person.
    pub fn guards(&self) -> bool {
        self.approve.is_some() || self.tools.is_some()
    }

    /// `self`, with whatever `other` sets taking its place.
    pub fn overridden_by(self, other: Self) -> Self {
        Self {
            prefix: other.prefix.or(self.prefix),
            tools: other.tools.or(self.tools),
            approve: other.approve.or(self.approve),
            approval_message: other.approval_message.or(self.approval_message),
            timeout: other.timeout.or(self.timeout),
            read_timeout: other.read_timeout.or(self.read_timeout),
            required: other.required.or(self.required),
            scope: other.scope.or(self.scope),
            max_connections: other.max_connections.or(self.max_connections),
        }
    }
}

impl Transport {
    pub fn name(self) -> &'static str {
        to_variant_name(&self).expect("it is an enum")
    }
}

impl Connection {
    pub fn transport(&self) -> Transport {
        match self {
            Self::Stdio(_) => Transport::Stdio,
            Self::StreamableHttp(_) => Transport::StreamableHttp,
            Self::Sse(_) => Transport::Sse,
        }
    }

    /// The command or the URL.
    pub fn target(&self) -> &Spanned<Template> {
        match self {
            Self::Stdio(local) => &local.command,
            Self::StreamableHttp(remote) | Self::Sse(remote) => &remote.url,
        }
    }

    pub fn span(&self) -> &Span {
        &self.target().span
    }

    /// The environment or the headers.
    pub fn pairs(&self) -> &Pairs {
        match self {
            Self::Stdio(local) => &local.env,
            Self::StreamableHttp(remote) | Self::Sse(remote) => &remote.headers,
        }
    }

    pub fn args(&self) -> &[Spanned<Template>] {
        match self {
            Self::Stdio(local) => &local.args,
            _ => &[],
        }
    }

    pub fn cwd(&self) -> Option<&Spanned<Template>> {
        match self {
            Self::Stdio(local) => local.cwd.as_ref(),
            _ => None,
        }
    }

    /// Every value that may hold a reference.
    pub fn values(&self) -> impl Iterator<Item = &Spanned<Template>> {
        let rest = self.args().iter().chain(self.pairs().values()).chain(self.cwd());
        std::iter::once(self.target()).chain(rest)
    }

    pub fn values_mut(&mut self) -> Vec<&mut Spanned<Template>> {
        match self {
            Self::Stdio(Local { command, args, env, cwd }) => {
                std::iter::once(command).chain(args).chain(env.values_mut()).chain(cwd).collect()
            }
            Self::StreamableHttp(remote) | Self::Sse(remote) => {
                std::iter::once(&mut remote.url).chain(remote.headers.values_mut()).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mark_goes_by_what_the_server_says() {
        let hints = |hints| json!({"annotations": hints});
        let needs_person = json!({"annotations": {"readOnlyHint": true}, "_meta": {"anthropic/requiresUserInteraction": true}});
        for (definition, destructive, writes) in [
            (json!({}), false, true),
            (hints(json!({"readOnlyHint": true})), false, false),
            (hints(json!({"destructiveHint": true})), true, true),
            (hints(json!({"destructiveHint": true, "readOnlyHint": true})), false, false),
            (hints(json!({"destructiveHint": "true", "readOnlyHint": "true"})), false, true),
            (needs_person, true, true),
        ] {
            let fits = [Mark::Destructive, Mark::Writes].map(|mark| mark.fits(&definition));
            assert_eq!(fits, [destructive, writes], "{definition}");
        }
    }

    #[test]
    fn approve_replaces_the_default_of_destructive_tools() {
        let span = Span::of_path("");
        let name = |name: &str| span.with(name.to_owned());
        let tools = [("drop", "destructiveHint"), ("send", "idempotentHint"), ("read", "readOnlyHint")]
            .map(|(tool, hint)| Tool { name: name(tool), definition: json!({"annotations": {hint: true}}) });
        for (approve, expected) in [
            (None, [true, false, false]),
            (Some(Approval::All), [true, true, true]),
            (Some(Approval::Tools(Vec::new())), [false, false, false]),
            (Some(Approval::Tools(vec![name("send")])), [false, true, false]),
            (Some(Approval::Marked(Mark::Writes, Vec::new())), [true, true, false]),
            (Some(Approval::Marked(Mark::Destructive, vec![name("read")])), [true, false, true]),
        ] {
            let server = Server {
                name: name("db"),
                connection: Connection::Sse(Remote {
                    url: span.with(Template::default()),
                    headers: Pairs::new(),
                }),
                policy: Policy { approve, ..Policy::default() },
                allow_env: Vec::new(),
                pin: None,
                keeps_data: false,
            };
            assert_eq!(
                tools.each_ref().map(|tool| server.needs_approval(tool)),
                expected,
                "{:?}",
                server.policy
            );
        }
    }
}
