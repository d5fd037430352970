//! The names that the model knows pinned tools by. The loader gives them when it runs, and
//! this must agree with it.

use std::collections::BTreeMap;

use agentbake_ir::{Project, Server, Tool, WithPlugin};
use sha2::{Digest, Sha256};

use super::policy::{RESERVED_TOOLS, TOOL_NAME_CHARACTERS};

/// The exposed tools that want one name.
pub struct Claim<'a> {
    /// In characters that model providers accept.
    pub name: String,
    pub rivals: Vec<(WithPlugin<'a, Server>, &'a Tool)>,
}

/// Sorted by name.
pub fn claims(project: &Project) -> Vec<Claim<'_>> {
    let mut claims: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for server in project.servers() {
        for tool in server.item.exposed_tools() {
            claims.entry(valid(&wanted(server.item, tool))).or_default().push((server, tool));
        }
    }
    claims.into_iter().map(|(name, rivals)| Claim { name, rivals }).collect()
}

impl Claim<'_> {
    pub fn is_reserved(&self) -> bool {
        RESERVED_TOOLS.contains(&self.name.as_str())
    }

    pub fn is_too_long(&self) -> bool {
        self.name.len() > TOOL_NAME_CHARACTERS
    }

    /// Whether more than one server wants it.
    pub fn is_contested(&self) -> bool {
        self.rivals.iter().any(|(server, _)| !std::ptr::eq(server.item, self.rivals[0].0.item))
    }

    /// What one of the rivals ends up being called: the name, or else the name with a hash.
    pub fn outcome(&self, server: WithPlugin<'_, Server>, tool: &Tool) -> String {
        let is_free = !self.is_too_long() && !self.is_reserved() && !self.is_contested();
        if is_free && (self.rivals.len() == 1 || wanted(server.item, tool) == self.name) {
            return self.name.clone();
        }
        let hash = format!("{:x}", Sha256::digest(format!("{}\0{}", server.id(), tool.name.value)));
        format!("{}_{}", &self.name[..self.name.len().min(TOOL_NAME_CHARACTERS - 9)], &hash[..8])
    }
}

fn wanted(server: &Server, tool: &Tool) -> String {
    match server.prefix() {
        prefix if prefix.is_empty() => tool.name.value.clone(),
        prefix => format!("{prefix}_{}", tool.name.value),
    }
}

fn valid(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name } else { format!("_{name}") }
}
