//! Making an Agent Plugins package of the project's own skills and servers, or of any plugin.

use std::collections::BTreeMap;
use std::path::Path;

use agentbake_ir::{Contents, File, Format, Server, Setting, Skill, Skipped};
use serde_json::{Map, Value, json};

use super::pack::{self, Archive, bytes};
use super::review::Review;
use super::workspace::Workspace;
use super::{Failure, Kind, Outcome, portable};
use crate::driver::artifact;
use crate::driver::edit::Editor;
use crate::frontend::identify;
use crate::layout::PLUGIN_FOLDERS;
use crate::syntax::frontmatter;
use crate::{Options, Overlay, compile, driver, paths, secret};

const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";
const DESCRIPTION_CHARACTERS: usize = 1024;

/// What is to be exported.
struct Subject {
    name: String,
    manifest: Map<String, Value>,
    contents: Contents,
    skipped: Vec<Skipped>,
}

/// Exports the plugin `name` as its author wrote it, or without a name the project's own.
pub fn export(workspace: &Workspace, name: Option<&str>, out: Option<&Path>) -> Outcome<Archive> {
    let temporary = driver::temporary()?;
    let Subject { name: written, mut manifest, contents, skipped } = match name {
        Some(name) => plugin(workspace, name)?,
        None => own(&workspace.project)?,
    };
    let package = package_name(&written);
    let mut left_out: Vec<String> = skipped.iter().map(|it| format!("{}: {}", it.path, it.reason)).collect();
    if package != written {
        left_out.push(format!("the name `{written}` is not valid for a package, so it is `{package}`"));
    }

    let Contents { skills, servers, files, withheld: _ } = &contents;
    let servers = entries(servers, name.is_none().then_some(&workspace.project), &mut left_out);
    let mut files = arranged(files, skills, &Value::from(servers.clone()).to_string(), &mut left_out)?;
    if name.is_none() && skills.is_empty() && servers.is_empty() {
        let reasons: String = left_out.iter().map(|reason| format!("; {reason}")).collect();
        return Err(Kind::Invalid
            .because(format_args!("the project has no skill or portable server of its own{reasons}")));
    }
    let mut document = |path: &str, mut value: Value| {
        value["$schema"] = format!("{SCHEMAS}/{}.schema.json", path.trim_end_matches(".json")).into();
        files.insert(path.to_owned(), File::from_bytes(path, format!("{value:#}\n")));
    };
    manifest.insert("name".to_owned(), package.clone().into());
    document("plugin.json", manifest.into());
    if !servers.is_empty() {
        document("mcp.json", json!({"mcpServers": servers}));
    }
    let files = files.into_values().filter_map(|file| without_credentials(file, &mut left_out).transpose());
    let files = files.collect::<Outcome<Vec<File>>>()?;

    // It is held to the rules of whoever installs it, and must lose nothing more to them.
    let overlay = Overlay {
        root: temporary.path().join("package"),
        folder: format!("plugins/{package}"),
        enable: None,
    };
    artifact::write_new(&overlay.root, &files)?;
    let (made, review) = Review::alone(&overlay)?.accepted()?;
    if (made.contents.skills.len(), made.contents.servers.len()) != (skills.len(), servers.len()) {
        let failure =
            Kind::Invalid.because("a skill or server cannot be written by the rules of Agent Plugins");
        return Err(Failure { diagnostics: review.diagnostics, ..failure });
    }
    Ok(Archive { left_out, warnings: review.diagnostics, ..pack::write(workspace, &package, &files, out)? })
}

fn own(project: &Path) -> Outcome<Subject> {
    let compilation = compile(project, &Options { ignore_pins: true, ..Options::default() })?;
    let is_own = |path: &str| !PLUGIN_FOLDERS.contains(&path.split_once('/').unwrap_or_default().0);
    let mut faults = compilation.diagnostics;
    faults.retain(|fault| fault.labels.iter().all(|label| is_own(label.span.path())));
    Failure::among(&faults).map_err(|failure| Failure { kind: Kind::Invalid, ..failure })?;
    let mut compiled = compilation.project;
    compiled.skipped.retain(|skipped| is_own(&skipped.path));
    let folder = artifact::resolve(project)?.file_name().unwrap_or_default().display().to_string();
    Ok(Subject {
        name: compiled.name.unwrap_or(folder),
        manifest: Map::new(),
        contents: compiled.own,
        skipped: compiled.skipped,
    })
}

fn plugin(workspace: &Workspace, name: &str) -> Outcome<Subject> {
    let (installed, root) = workspace.find_present(name)?;
    let bare = pack::bare_project(workspace, &installed.folder)?;
    let (blank, overlay) = (bare.path(), Overlay { root, folder: installed.folder, enable: None });
    // A server that wants a variable is still exported, without it, so every variable is allowed.
    let mut review = Review::of(blank, &overlay)?;
    let mut editor = Editor::open(blank)?;
    let settings = review.diagnostics.iter().flat_map(|fault| &fault.settings);
    settings
        .filter(|setting| matches!(setting, Setting::AllowEnv { .. }))
        .try_for_each(|it| editor.apply(it))?;
    if editor.save()? {
        review = Review::of(blank, &overlay)?;
    }
    let (plugin, review) = review.accepted()?;

    let documents = identify(&overlay.root, &overlay.folder)?.map(|it| it.documents);
    let written =
        documents.iter().flatten().next().map(|(_, document)| document.to_json()).unwrap_or_default();
    let mut manifest = written.as_object().cloned().unwrap_or_default();
    if let Some(author) = manifest.get_mut("author").and_then(Value::as_object_mut) {
        author.retain(|key, value| ["name", "email", "url"].contains(&key.as_str()) && value.is_string());
    }
    manifest.retain(|key, value| match key.as_str() {
        "version" | "description" | "homepage" | "repository" | "license" => value.is_string(),
        "keywords" => value.as_array().is_some_and(|words| words.iter().all(Value::is_string)),
        "author" => value.is_object(),
        "extensions" => plugin.format == Format::AgentPlugins && !value.to_string().contains("mcpServers"),
        _ => false,
    });
    Ok(Subject {
        name: plugin.name.value.to_string(),
        manifest,
        contents: plugin.contents,
        skipped: review.skipped,
    })
}

/// The nearest name that Agent Plugins allows.
fn package_name(name: &str) -> String {
    let mut name = Vec::from_iter(name.split('.').map(driver::slug).filter(|it| !it.is_empty())).join(".");
    name.truncate(64);
    if name.is_empty() { "project".to_owned() } else { name.trim_end_matches(['-', '.']).to_owned() }
}

fn entries(declared: &[Server], project: Option<&Path>, left_out: &mut Vec<String>) -> Map<String, Value> {
    let mut servers = Map::new();
    for server in declared {
        let name = &server.name.value;
        let entry = portable::entry(server, project).and_then(|(entry, notes)| {
            match servers.iter().find(|(_, other)| **other == entry) {
                Some((twin, _)) => Err(format!("would be the same as `{twin}`")),
                None => Ok((entry, notes)),
            }
        });
        match entry {
            Ok((entry, notes)) => {
                left_out.extend(notes.iter().map(|note| format!("server `{name}` {note}")));
                servers.insert(name.clone(), entry);
            }
            Err(why) => left_out.push(format!("server `{name}` is left out: it {why}")),
        }
    }
    servers
}

/// The files by their paths in the package, where each skill lies in `skills/<name>`.
fn arranged(
    given: &[File],
    skills: &[Skill],
    servers: &str,
    left_out: &mut Vec<String>,
) -> Outcome<BTreeMap<String, File>> {
    let skills: BTreeMap<&str, &Skill> = skills.iter().map(|skill| (skill.folder.as_str(), skill)).collect();
    let (mut files, mut moved) = (BTreeMap::new(), Vec::new());
    let is_manifest = |path: &str| {
        path == "plugin.json" || (path.starts_with('.') && paths::split(path).0.ends_with("-plugin"))
    };
    for file in given.iter().filter(|file| !is_manifest(&file.path)) {
        let skill = paths::ancestors(&file.path).find_map(|folder| skills.get(folder));
        let is_skill_file = paths::split(&file.path).1 == "SKILL.md";
        // A server still finds its files where they were, and no skill appears that was not wired.
        let is_run = |skill: &Skill| servers.contains("\"stdio\"") && servers.contains(&skill.folder);
        if skill.is_none_or(|skill| is_run(skill)) && !is_skill_file {
            files.insert(file.path.clone(), file.clone());
        }
        let Some(skill) = skill else { continue };
        let (home, inner) =
            (format!("skills/{}", skill.name.value), file.path[skill.folder.len()..].trim_start_matches('/'));
        let mut file = File { path: paths::join(&home, inner), ..file.clone() };
        if inner == "SKILL.md" {
            let text = String::from_utf8_lossy(&bytes(&file)?).into_owned();
            if paths::split(&skill.folder).0 != "skills" && text.contains("../") {
                left_out
                    .push(format!("`{}` is now `{home}`, so its paths with `../` need a look", skill.folder));
            }
            file = File::from_bytes(file.path, conforming(&text, skill, left_out));
        }
        moved.push((file.path.clone(), file));
    }
    files.extend(moved);
    Ok(files)
}

/// The text of a `SKILL.md`, with the name and description that the Agent Skills rules ask for.
fn conforming(text: &str, skill: &Skill, left_out: &mut Vec<String>) -> String {
    let (name, description) = (skill.name.value.as_str(), &skill.description.value);
    let mut text = with_value(text, "name", name.into());
    if skill.hidden {
        text = with_value(&text, "disable-model-invocation", true.into());
    }
    if description.chars().count() > DESCRIPTION_CHARACTERS {
        left_out.push(format!("the description of skill `{name}` is cut to 1,024 characters"));
        text = with_value(
            &text,
            "description",
            agentbake_ir::text::shortened(description, DESCRIPTION_CHARACTERS - 1).into(),
        );
    }
    text
}

fn with_value(text: &str, key: &str, value: Value) -> String {
    let body = text.trim_start_matches('\u{FEFF}');
    let Ok(front) = frontmatter::parse("", body) else { return text.to_owned() };
    let (line, first) = (format!("{key}: {value}"), body.find('\n').map_or(0, |at| at + 1));
    let end = driver::line_end(body);
    let Some(index) = front.entries.iter().position(|(name, _)| &*name.value == key) else {
        return format!("{}{line}{end}{}", &body[..first], &body[first..]);
    };
    let (name, item) = &front.entries[index];
    if matches!(&item.value, frontmatter::Item::Scalar { text, .. } if text.trim() == value.to_string().trim_matches('"'))
    {
        return text.to_owned();
    }
    let (start, stop) = (name.span.range().start, item.span.range().end.max(name.span.range().end + 1));
    format!("{}{line}{}", &body[..start], &body[start + body[start..stop].trim_end().len()..])
}

/// `file` with every credential of a known shape masked; `None` if masking would break it.
fn without_credentials(file: File, left_out: &mut Vec<String>) -> Outcome<Option<File>> {
    let bytes = bytes(&file)?;
    let text = String::from_utf8_lossy(&bytes);
    let found: Vec<_> = secret::shaped(&text).collect();
    let Some(kind) = found.first().map(|found| found.kind) else { return Ok(Some(file)) };
    if matches!(text, std::borrow::Cow::Owned(_)) {
        left_out.push(format!("`{}` is left out: it holds {kind}", file.path));
        return Ok(None);
    }
    left_out.push(format!("{kind} in `{}` is masked", file.path));
    let masked = secret::mask(&text, found.into_iter().map(|found| found.range));
    Ok(Some(File { executable: file.executable, ..File::from_bytes(file.path, masked) }))
}
