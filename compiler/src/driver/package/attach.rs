//! Untrusted packages for one agent session: checked like any other, held to narrower limits, and
//! written as an artifact that holds only data.
//!
//! The request is JSON lines, so that one package at a time is in memory: `{"format": 1, "count":
//! N}`, and then N packages in the form that `baked.attach` takes.

use std::collections::HashSet;
use std::hash::Hash;
use std::io::{BufRead, Read};
use std::path::Path;

use agentbake_backends::artifact::connection::Connection;
use agentbake_backends::artifact::manifest::{self, Manifest};
use agentbake_ir::{Code, Contents, Diagnostic, Format, Plugin, PluginName, Policy, Severity, Transport};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::listing::{Litter, over, quoted};
use super::origin::{sieve, upload, zip};
use super::review::empty_package;
use super::{Failure, Kind, Outcome};
use crate::check::{Identity, plugin_key, prefix_key};
use crate::driver::artifact;
use crate::frontend::identify;
use crate::lock::folder_of;
use crate::{During, Options, compile, limits, paths};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: u32,
    count: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Inline {
    #[serde(rename = "type")]
    kind: String,
    name: String,
    sha256: Option<String>,
    source: Data,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    #[serde(rename = "type")]
    kind: String,
    media_type: String,
    data: String,
}

#[derive(Serialize)]
pub struct Metadata {
    pub name: String,
    pub sha256: String,
}

pub struct Attached {
    pub plugins: Vec<Metadata>,
    pub warnings: Vec<Diagnostic>,
}

/// Checks the request against the artifact in `baked`, and writes `work/artifact`. `work` is an
/// empty folder, which the caller removes.
pub fn attach(mut request: impl BufRead, baked: &Path, work: &Path) -> Outcome<Attached> {
    let Header { format, count } = line(&mut request, "the request")?;
    if format != FORMAT {
        return Err(
            Kind::Other.because("this agentbake is not the release that built the artifact; use one version")
        );
    } else if count > limits::ATTACHED_PLUGINS {
        return Err(over("the request", &format!("{} plugins", limits::ATTACHED_PLUGINS)));
    }
    let project = work.join("project");
    // It is deleted afterwards, so it must be new.
    std::fs::create_dir_all(work)
        .and_then(|()| std::fs::create_dir(&project))
        .and_then(|()| std::fs::create_dir(project.join(folder_of(""))))
        .during("create", &project)?;
    let (mut plugins, mut warnings) = (Vec::new(), Vec::new());
    for number in 1..=count {
        let (metadata, litter) = stage(line(&mut request, &format!("plugin {number}"))?, &project, &plugins)?;
        let folder = folder_of(&metadata.name);
        let sifted = sieve::sift(&project.join(&folder), &folder, &litter, None, &Default::default(), None)?;
        warnings.extend(sifted.warnings.into_iter().map(|warning| Diagnostic { help: None, ..warning }));
        // Whoever attaches sees no list of what was skipped.
        warnings.extend(litter.iter().map(|(path, reason)| {
            let path = paths::join(&folder, path);
            Diagnostic::about(Code::NotBaked, &path, format_args!("is left out: {reason}"))
                .severity(Severity::Warning)
        }));
        plugins.push(metadata);
    }

    let mut compilation = compile(&project, &Options::default())?;
    // Nobody here can edit an agentbake.toml, and an empty set is no fault.
    compilation.diagnostics.retain(|fault| fault.code != Code::NothingToCompile);
    compilation
        .diagnostics
        .iter_mut()
        .filter(|fault| !fault.settings.is_empty())
        .for_each(|fault| fault.help = None);
    Failure::among(&compilation.diagnostics)?;
    if let Some(fault) = compilation.diagnostics.iter().find(|fault| fault.code == Code::EnvNotAllowed) {
        return Err(
            Kind::Invalid.because(format_args!("an attached plugin gets no variables ({})", fault.message))
        );
    }
    compilation.project.plugins.iter_mut().try_for_each(confine)?;

    let mut path = baked.to_owned();
    let baked = manifest::read(|name| {
        path.push(name);
        std::fs::read(&path)
    });
    refuse_clashes(&baked.during("read", &path)?, &Manifest::new(&compilation.project, ""))?;
    compilation.project.backends.clear();
    let mut plan = agentbake_backends::artifact::attachment_plan(&compilation.project);
    plan.iter_mut().for_each(|file| file.executable = false);
    artifact::write_new(&work.join("artifact"), &plan)?;
    std::fs::remove_dir_all(&project).during("remove", &project)?;
    warnings.extend(compilation.diagnostics);
    Ok(Attached { plugins, warnings })
}

fn line<T: serde::de::DeserializeOwned>(request: &mut impl BufRead, what: &str) -> Outcome<T> {
    let mut line = Vec::with_capacity(limits::ATTACHED_LINE_BYTES as usize + 1);
    request.take(limits::ATTACHED_LINE_BYTES).read_until(b'\n', &mut line).during("read", Path::new("-"))?;
    if line.len() as u64 == limits::ATTACHED_LINE_BYTES {
        return Err(too_large(what));
    }
    serde_json::from_slice(&line).map_err(|error| Failure::of_json(what, &error))
}

fn too_large(what: &str) -> Failure {
    over(what, &format!("{} zipped", limits::size(limits::ATTACHED_ZIP_BYTES)))
}

fn stage(plugin: Inline, project: &Path, earlier: &[Metadata]) -> Outcome<(Metadata, Litter)> {
    let Inline { kind, name, sha256, source } = plugin;
    let what = format!("plugin {}", quoted(&name));
    let invalid = |predicate: &str| Kind::Invalid.because(format_args!("{what} {predicate}"));
    if [kind, source.kind, source.media_type] != ["inline", "base64", "application/zip"] {
        return Err(invalid(
            "must be `inline`, with a `base64` source of `application/zip`; no URL is fetched",
        ));
    } else if PluginName::new(&name).is_none() {
        return Err(invalid(&format!("has a name that is not valid: {}", PluginName::RULE)));
    } else if earlier.iter().any(|other| plugin_key(&other.name) == plugin_key(&name)) {
        return Err(Kind::Conflict.because(format_args!("{what} is attached twice")));
    }
    let bytes = upload::decode(source.data).ok_or_else(|| invalid("has `data` that is not base64"))?;
    let size = bytes.len() as u64;
    if size > limits::ATTACHED_ZIP_BYTES {
        return Err(too_large(&what));
    }
    let computed = format!("{:x}", Sha256::digest(&bytes));
    if sha256.is_some_and(|given| given != computed) {
        return Err(invalid(&format!("has a `sha256` that is not that of its ZIP, {computed}")));
    }

    let (folder, about) =
        (folder_of(&name), |it: Failure| Failure { message: format!("{what}: {}", it.message), ..it });
    let root = project.join(&folder);
    let (_, litter) = zip::stage(bytes, size, limits::ATTACHED, &root, &()).map_err(about)?;
    let manifest = identify(&root, &folder)?.ok_or_else(|| about(empty_package()))?;
    if manifest.format == Format::Folder {
        Err(invalid("has no `plugin.json` at the root of its ZIP"))
    } else if manifest.name.value.as_str() != name {
        Err(invalid(&format!("is named `{}` in its manifest", manifest.name.value)))
    } else {
        Ok((Metadata { name, sha256: computed }, litter))
    }
}

/// An attached server may be remote only, names nothing of the host, and cannot hold up a turn
/// for longer than the loader's defaults.
fn confine(plugin: &mut Plugin) -> Outcome<()> {
    let Contents { servers, skills: _, files: _, withheld: _ } = &mut plugin.contents;
    for server in servers {
        let fault = if server.connection.transport() == Transport::Stdio {
            "is a stdio server, and an attached plugin may start no process"
        } else if server.connection.values().any(|value| value.value.as_literal().is_none()) {
            "has a placeholder, and an attached plugin learns nothing of the host"
        } else {
            server.policy = Policy { tools: server.policy.tools.take(), ..Policy::default() };
            continue;
        };
        return Err(
            Kind::Invalid.because(format_args!("`{}/{}` {fault}", plugin.name.value, server.name.value))
        );
    }
    Ok(())
}

/// The artifact's sources are not at hand, so its manifest is held to the keys of the compiler's checks.
fn refuse_clashes(baked: &Manifest, attached: &Manifest) -> Outcome<()> {
    let Manifest { plugins, skills, servers, env: _, skipped: _, header: _, policy: _ } = attached;
    refuse("a plugin named", &baked.plugins, plugins, |it| (&it.name, Some(plugin_key(&it.name))))?;
    refuse("a skill named", &baked.skills, skills, |it| (&it.name, Some(&it.name)))?;
    refuse("tools with the prefix", &baked.servers, servers, |it| {
        (&it.prefix, Some(prefix_key(&it.prefix)))
    })?;
    refuse("the same connection as", &baked.servers, servers, |server| {
        let Connection::Remote { url, headers } = &server.connection else { return (&server.id, None) };
        let headers = headers.iter().map(|(name, value)| (name, value.into()));
        (&server.id, Some(Identity::new(server.transport, url.into(), headers)))
    })
}

/// `claim` gives an item's name, and what no other may have.
fn refuse<'a, T, K: Eq + Hash>(
    what: &str,
    baked: &'a [T],
    attached: &'a [T],
    claim: impl Fn(&'a T) -> (&'a String, Option<K>),
) -> Outcome<()> {
    let taken: HashSet<K> = baked.iter().filter_map(|item| claim(item).1).collect();
    match attached.iter().map(claim).find(|(_, key)| key.as_ref().is_some_and(|key| taken.contains(key))) {
        Some((name, _)) => Err(Kind::Conflict.because(format_args!("the agent already has {what} `{name}`"))),
        None => Ok(()),
    }
}
