//! From a declared server to a wired one: the user's settings, the variables that a package may
//! read, containment and credentials.

use std::collections::BTreeMap;

use agentbake_ir::text::listed;
use agentbake_ir::variables::AMBIENT;
use agentbake_ir::{Anchor, Code, Connection, Diagnostic, Part, Server, Setting, Span, Template};
use itertools::Itertools;

use super::{Resolver, data};
use crate::config::ServerConfig;
use crate::findings::Findings;
use crate::frontend::{DeclaredServer, Scope, credentials, values};
use crate::paths;
use crate::syntax::Fields;

pub fn wire_all(
    resolver: &Resolver<'_>,
    declared: &[DeclaredServer],
    findings: &mut Findings,
) -> Vec<Server> {
    let mut by_name: BTreeMap<&str, Vec<&DeclaredServer>> = BTreeMap::new();
    declared.iter().for_each(|server| by_name.entry(&server.name.value).or_default().push(server));
    let mut servers = Vec::new();
    for (name, declarations) in by_name {
        let (path, what) = (declarations[0].name.span.path(), format!("server `{name}`"));
        if resolver.lists(|settings| &settings.exclude_servers, name) {
            findings.skip(path, Code::Excluded, format!("{what} is in `exclude-servers`"));
            continue;
        }
        let server = if declarations.len() > 1 {
            let message = format!("{} servers are named `{name}`", declarations.len());
            let fault = Diagnostic::new(Code::DuplicateServer, message)
                .label_each(declarations.iter().map(|it| (&it.name.span, "declared here")));
            Err(vec![fault.help(format!("rename or remove the one in `{path}`"))])
        } else {
            wire(resolver, declarations[0], findings)
        };
        servers.extend(server.unwrap_or_else(|faults| {
            resolver.scope.reject(findings, path, &what, faults);
            None
        }));
    }
    servers
}

/// `None` for a server that its own file switches off.
fn wire(
    resolver: &Resolver<'_>,
    declared: &DeclaredServer,
    findings: &mut Findings,
) -> Result<Option<Server>, Vec<Diagnostic>> {
    let (scope, name) = (&resolver.scope, declared.name.clone());
    let id = Server::id(scope.plugin, &name.value);
    let (table, none) = (resolver.config.servers.get(&id), ServerConfig::default());
    let (settings, key) = table.map_or((&none, &name.span), |it| (&it.value, &it.span));
    let mut fields = Fields::new(Code::InvalidServer);
    fields.faults.clone_from(&declared.faults);
    if scope.plugin.is_none() && name.value.contains('/') {
        fields.refuse(
            &name.span,
            "the name of a project's own server cannot hold `/`",
            "rename it: `plugin/name` is how a plugin's servers are known",
        );
    }
    if declared.disabled {
        findings.skip(
            name.span.path(),
            Code::Excluded,
            format!("server `{}` is switched off in its own file", name.value),
        );
        return Ok(None);
    }
    let Some(mut connection) = declared.connection.clone() else { return Err(fields.faults) };

    // What the user overrides is not judged: it will not be used.
    remove_overridden(&mut connection, settings);
    if !matches!(connection, Connection::Stdio(_)) && settings.url.is_none() {
        values::check_url(&mut fields, connection.target());
    }
    check_containment(scope, &connection, &mut fields);
    let policy = declared.policy.clone().overridden_by(settings.policy.clone());
    if policy.approval_message.is_some() && policy.approve.is_none() {
        findings.report(nobody_asked(&id, declared.approval_message.as_ref().unwrap_or(key)));
    }
    if let (Some(span), None) = (&declared.disabled_tools, &policy.tools) {
        // A build cannot know the rest, and to wire them all would expose what the package disabled.
        let table = format!("[servers.{}]", toml_edit::Key::new(&id));
        let help =
            format!("list the tools that the agent may use as `tools` under `{table}` in agentbake.toml");
        fields.fault(
            span,
            "it disables some tools, and no list names the others",
            "these would be exposed",
            help,
        );
    }
    findings.diagnostics.extend(scope.owner().server(&id, &connection));
    let mut secrets = credentials::in_connection(&connection);
    secrets.extend(credentials::in_policy(&name, &policy));
    if scope.is_package {
        fields.faults.extend(
            secrets.iter().filter(|found| found.has_known_shape()).map(|found| found.in_package(&id)),
        );
        match withhold_variables(resolver, &mut connection) {
            Some(fault) => fields.faults.push(fault),
            None => fields.faults.extend(credentials::laid_bare(
                &secrets,
                &connection,
                scope.plugin.unwrap_or_default(),
            )),
        }
    } else {
        fields.faults.extend(secrets.iter().map(credentials::Found::in_own_file));
    }
    let mut connection = fields.finish(Some(connection))?;

    findings.diagnostics.extend(secrets.iter().map(|found| found.in_package(&id)));
    if !declared.not_wired.is_empty() {
        let reason = format!(
            "server `{}` is wired without {}, which only its own client reads",
            name.value,
            listed(&declared.not_wired, "and")
        );
        findings.not_wired(name.span.path(), reason);
    }
    findings.diagnostics.extend(add_overrides(&mut connection, settings, &id));
    if scope.plugin.is_none() {
        root_in_project(&mut connection);
    }
    let allow_env = passed_variables(resolver, &connection);
    let keeps_data = data::is_declared(&connection);
    Ok(Some(Server { name, connection, policy, allow_env, pin: None, keeps_data }))
}

fn nobody_asked(id: &str, span: &Span) -> Diagnostic {
    Diagnostic::new(Code::InvalidConfig, format!("server `{id}` has `approval-message`, but no `approve`"))
        .label(span, "its tools would run without a question")
        .help("set `approve` to `true`, or to a list of tools")
}

/// For the project's own servers, `${PLUGIN_ROOT}` is the project's folder.
fn root_in_project(connection: &mut Connection) {
    let in_project = |part: &Part| match part {
        Part::Anchor(Anchor::PluginRoot) => Part::Anchor(Anchor::ProjectRoot),
        other => other.clone(),
    };
    for value in connection.values_mut() {
        value.value = value.value.parts().iter().map(in_project).collect();
    }
}

/// The plugin's `allow-env`, sorted, if `connection` starts a process to receive it.
fn passed_variables(resolver: &Resolver<'_>, connection: &Connection) -> Vec<String> {
    let (Some(settings), Connection::Stdio(_)) = (resolver.settings, connection) else { return Vec::new() };
    settings.allow_env.iter().map(|name| name.value.clone()).dedup().collect()
}

/// Takes out the values that `settings` replaces.
fn remove_overridden(connection: &mut Connection, settings: &ServerConfig) {
    match connection {
        Connection::Stdio(local) => local.env.retain(|name, _| !settings.env.contains_key(name)),
        Connection::StreamableHttp(remote) | Connection::Sse(remote) => {
            remote
                .headers
                .retain(|name, _| !settings.headers.keys().any(|other| other.eq_ignore_ascii_case(name)));
            if settings.url.is_some() {
                remote.url.value = Template::default();
            }
        }
    }
}

fn add_overrides(connection: &mut Connection, settings: &ServerConfig, id: &str) -> Option<Diagnostic> {
    let (misplaced, kind, help) = match connection {
        Connection::Stdio(local) => {
            local.env.extend(settings.env.clone());
            (
                settings.url.iter().chain(settings.headers.values()).next(),
                "local",
                "it takes `env`, not `url` or `headers`",
            )
        }
        Connection::StreamableHttp(remote) | Connection::Sse(remote) => {
            remote.headers.extend(settings.headers.clone());
            settings.url.iter().for_each(|url| remote.url.clone_from(url));
            (settings.env.values().next(), "remote", "it takes `url` and `headers`, not `env`")
        }
    };
    let fault = Diagnostic::new(Code::InvalidConfig, format!("`{id}` is a {kind} server"));
    Some(fault.label(&misplaced?.span, "this would have no effect").help(help))
}

/// A plugin's command and working folder must stay inside it, or they would miss in the artifact.
fn check_containment(scope: &Scope<'_>, connection: &Connection, fields: &mut Fields) {
    let values: Vec<_> = match scope.is_package {
        true => std::iter::once(connection.target()).chain(connection.cwd()).collect(),
        false => connection.values().collect(),
    };
    for value in values {
        let root = value.value.as_under(Anchor::PluginRoot).filter(|_| scope.plugin.is_some());
        let Some(tail) = root.or(value.value.as_under(Anchor::PluginData)) else { continue };
        let refused = |path: &String| root.is_some() && scope.tree.refusal(path).is_some();
        if paths::normalize(tail.trim_start_matches('/')).is_none_or(|path| refused(&path)) {
            fields.fault(
                &value.span,
                "a path leads out of the plugin",
                "by `..` or by a link",
                "keep what the server runs inside the plugin's folder",
            );
        }
    }
}

/// Gives each variable outside the plugin's `allow-env` its default, or else reports it.
fn withhold_variables(resolver: &Resolver<'_>, connection: &mut Connection) -> Option<Diagnostic> {
    let is_local = matches!(connection, Connection::Stdio(_));
    let allowed = |name: &str| {
        (is_local && AMBIENT.contains(&name)) || resolver.lists(|settings| &settings.allow_env, name)
    };
    let mut needed = BTreeMap::new();
    for value in connection.values_mut() {
        let parts = value.value.parts().iter().map(|part| match part {
            Part::Variable { name, default } if !allowed(name) => {
                Part::Literal(default.clone().unwrap_or_else(|| {
                    needed.entry(name.clone()).or_insert_with(|| value.span.clone());
                    String::new()
                }))
            }
            part => part.clone(),
        });
        value.value = parts.collect();
    }
    if let Connection::StreamableHttp(remote) | Connection::Sse(remote) = connection {
        // `Bearer ${KEY:-}` without its key means "send nothing".
        remote.headers.retain(|_, value| {
            !value.span.text().contains("${") || !matches!(value.value.as_literal(), Some("" | "Bearer "))
        });
    }
    let plugin = resolver.scope.plugin.filter(|_| !needed.is_empty())?;
    let mut fault = Diagnostic::new(
        Code::EnvNotAllowed,
        format!("it reads {} from the host", listed(needed.keys(), "and")),
    );
    for (variable, span) in needed {
        fault = fault
            .label(&span, format!("needs `{variable}`"))
            .setting(Setting::AllowEnv { plugin: plugin.to_owned(), variable });
    }
    Some(fault.help("if you trust the plugin with that, allow it"))
}
