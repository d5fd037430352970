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
    let name = Tool::accepted(name);
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name } else { format!("_{name}") }
}

#[cfg(test)]
mod tests {
    use agentbake_ir::{Connection, Policy, Remote, Span, Template};

    use super::*;

    /// The names of the tools of `servers`, each an id, a prefix and the tools' own names.
    fn names(servers: &[(&str, &str, &[&str])]) -> Vec<String> {
        let span = Span::of_path("");
        let text = |text: &str| span.with(text.to_owned());
        let tool = |name: &&str| Tool { name: text(name), definition: serde_json::Value::Null };
        let remote = Remote { url: span.with(Template::default()), headers: BTreeMap::new() };
        let mut project = Project::default();
        project.own.servers.extend(servers.iter().map(|(id, prefix, tools)| Server {
            name: text(id),
            connection: Connection::Sse(remote.clone()),
            policy: Policy { prefix: Some(text(prefix)), ..Policy::default() },
            allow_env: Vec::new(),
            pin: Some(tools.iter().map(tool).collect()),
            keeps_data: false,
        }));
        let outcomes =
            |it: &Claim<'_>| Vec::from_iter(it.rivals.iter().map(|(s, tool)| it.outcome(*s, tool)));
        claims(&project).iter().flat_map(outcomes).collect()
    }

    #[test]
    fn a_free_name_is_kept_in_characters_that_providers_accept() {
        assert_eq!(names(&[("a", "my.db", &["get row", "naïve-1"])]), ["my_db_get_row", "my_db_na_ve-1"]);
        assert_eq!(names(&[("a", "", &["3d", "-x"])]), ["_-x", "_3d"]);
    }

    #[test]
    fn a_reserved_or_contested_name_gets_a_hash_of_the_server_and_the_tool() {
        assert_eq!(names(&[("a", "", &["load_skill"])]), ["load_skill_7812cf17"]);
        assert_eq!(names(&[("a", "", &["x"]), ("b", "", &["x"])]), ["x_8b86bced", "x_e1707ddf"]);
    }

    #[test]
    fn within_a_server_the_tool_that_needs_no_change_keeps_its_name() {
        assert_eq!(names(&[("a", "", &["x.y", "x_y"])]), ["x_y_7ace4eaa", "x_y"]);
    }

    #[test]
    fn only_a_name_over_the_limit_is_cut() {
        let (longest, over) = ("x".repeat(64), "x".repeat(65));
        let cut = format!("{}_668941a1", "x".repeat(55));
        assert_eq!(names(&[("a", "", &[&longest, &over])]), [longest, cut]);
    }
}
