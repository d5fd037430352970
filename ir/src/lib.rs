//! What an agent has, whichever format it came in: plugins, skills and servers, each value with
//! the place that it was written. This crate does no I/O.

mod code;
mod diagnostic;
mod file;
pub mod graph;
mod name;
mod project;
pub mod secret;
mod server;
mod span;
mod template;
pub mod text;
pub mod variables;

pub use code::{Code, Level};
pub use diagnostic::{Diagnostic, Edit, Label, Setting, Severity};
pub use file::{Content, File, digest};
pub use name::{PluginName, SkillName};
pub use project::{Backend, Contents, Format, Plugin, Project, Skill, Skipped, WithPlugin};
pub use server::{Approval, Connection, Local, Mark, Pairs, Policy, Remote, Scope, Server, Tool, Transport};
pub use span::{Position, Source, Span, Spanned};
pub use template::{Anchor, Part, Template};
