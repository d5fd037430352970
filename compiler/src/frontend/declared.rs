//! What the files say, before any setting: every skill and server, sound or not.

use std::collections::BTreeSet;

use agentbake_ir::{Connection, Diagnostic, Policy, Skill, Span, Spanned};

/// The project's own package and those of its plugins, sorted by name.
#[derive(Default)]
pub struct Declared(pub Vec<Package>);

/// One plugin's folder, or the project's `skills/` and `mcp/`.
#[derive(Default)]
pub struct Package {
    /// `None` for the project's own. Without a sound manifest, a plugin goes by its folder's name.
    pub name: Option<String>,
    /// `None` if its files could not even be listed.
    pub skills: Option<Vec<DeclaredSkill>>,
    pub servers: Vec<DeclaredServer>,
    /// False if a file that may declare more servers could not be read.
    pub has_all_servers: bool,
    /// The files that declare servers. They are compiled, and never baked.
    pub declarations: BTreeSet<String>,
}

pub struct DeclaredSkill {
    /// Its folder's name, if it has faults.
    pub name: String,
    pub folder: String,
    pub skill: Result<Skill, Vec<Diagnostic>>,
    /// What the lints say of the files that were read for it.
    pub advice: Vec<Diagnostic>,
}

pub struct DeclaredServer {
    pub name: Spanned<String>,
    pub faults: Vec<Diagnostic>,
    /// `None` only with a fault.
    pub connection: Option<Connection>,
    pub policy: Policy,
    /// Its own file switches it off.
    pub disabled: bool,
    /// Keys of another client's that have no effect here.
    pub not_wired: Vec<String>,
    /// Where it has the key `approval-message`, and where it lists tools that Codex switches off.
    pub approval_message: Option<Span>,
    pub disabled_tools: Option<Span>,
}

impl DeclaredServer {
    pub fn new(name: &Spanned<String>, faults: Vec<Diagnostic>) -> Self {
        let (name, policy, not_wired) = (name.clone(), Policy::default(), Vec::new());
        Self {
            name,
            faults,
            connection: None,
            policy,
            disabled: false,
            not_wired,
            approval_message: None,
            disabled_tools: None,
        }
    }
}

impl Declared {
    /// More than one is a conflict, which a check reports.
    pub fn named(&self, name: Option<&str>) -> &[Package] {
        let rest = &self.0[self.0.partition_point(|package| package.name.as_deref() < name)..];
        &rest[..rest.partition_point(|package| package.name.as_deref() == name)]
    }

    /// Whether there is surely no server with this id. One that is excluded or skipped is still there.
    pub fn lacks_server(&self, id: &str) -> bool {
        let (plugin, name) = id.split_once('/').map_or((None, id), |(plugin, name)| (Some(plugin), name));
        self.named(plugin).iter().all(|it| it.has_all_servers && it.server_names().all(|other| other != name))
    }
}

impl Package {
    pub fn skill_names(&self) -> impl Iterator<Item = &str> {
        self.skills.iter().flatten().map(|skill| skill.name.as_str())
    }

    pub fn server_names(&self) -> impl Iterator<Item = &str> {
        self.servers.iter().map(|server| server.name.value.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(name: Option<&str>, server: &str, has_all_servers: bool) -> Package {
        let server = DeclaredServer::new(&Span::of_path("mcp.json").with(server.to_owned()), Vec::new());
        Package {
            name: name.map(str::to_owned),
            servers: vec![server],
            has_all_servers,
            ..Package::default()
        }
    }

    #[test]
    fn a_server_is_lacking_only_where_every_file_was_read() {
        let declared = Declared(vec![
            package(None, "own", true),
            package(Some("acme"), "db", true),
            package(Some("acme"), "mail", true),
            package(Some("torn"), "db", false),
        ]);
        assert_eq!(declared.named(Some("acme")).len(), 2);
        for id in ["own", "acme/db", "acme/mail", "torn/other"] {
            assert!(!declared.lacks_server(id), "{id}");
        }
        for id in ["db", "acme/own", "absent/db"] {
            assert!(declared.lacks_server(id), "{id}");
        }
    }
}
