//! A Markdown link in a skill to a file that the model will not be able to load.

use agentbake_ir::{Code, Diagnostic};
use itertools::Itertools;
use pulldown_cmark::{Event, LinkType, Parser, Tag};

use super::Text;
use crate::paths;
use crate::source::listing::Entry;

pub fn check(file: &Text<'_>) -> Option<Diagnostic> {
    let skill = file.skill.filter(|_| file.is_markdown())?;
    // The links of a template are about the document that is made from it.
    let is_template =
        file.path[skill.len()..].split('/').any(|name| name == "assets" || name.contains("template"));
    if is_template || !candidates(file.text).any(|target| missing(file, skill, target).is_some()) {
        return None;
    }
    let places = Parser::new(file.text).into_offset_iter().filter_map(|(event, range)| {
        let (Event::Start(Tag::Link { dest_url, link_type, .. })
        | Event::Start(Tag::Image { dest_url, link_type, .. })) = event
        else {
            return None;
        };
        let note = missing(file, skill, &dest_url).filter(|_| link_type != LinkType::Email)?;
        let at = file.text[range.clone()].rfind(&*dest_url).map(|at| range.start + at);
        Some((at.map_or(range, |at| at..at + dest_url.len()), note))
    });
    file.report(places, || {
        let name = file.owner.tree.name_of(skill);
        Diagnostic::new(Code::BrokenLink, format!("skill `{name}` links to what the model cannot load"))
            .help("correct the link, or add the file to the skill's folder")
    })
}

/// What follows each `](` and `]:`. Only if one of these is missing is the Markdown parsed.
fn candidates(text: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b']', text.as_bytes()).filter_map(|at| {
        let rest = text[at + 1..].strip_prefix(['(', ':'])?;
        let rest = rest[..rest.floor_char_boundary(512)].trim_start();
        match rest.strip_prefix('<') {
            Some(bracketed) => bracketed.split('>').next(),
            None => rest.split([')', ' ', '\r', '\n']).next(),
        }
    })
}

/// What to say about `target`, if it is a path and leads to nothing.
fn missing(file: &Text<'_>, skill: &str, target: &str) -> Option<String> {
    let tree = file.owner.tree;
    let target = target.split(['#', '?']).next()?;
    let is_blank = target.contains(['{', '<', '$', '*', '[', '…'])
        || target.contains("...")
        || target.contains("path/to");
    // A bare word, as in `[title](url)`, shows the model a form to fill in.
    if target.contains(':') || target.starts_with(['/', '~']) || is_blank || !target.contains(['.', '/']) {
        return None;
    }
    let target = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
    let from = |folder: &str| paths::normalize(&paths::join(folder, &target));
    let is_there = |path: String| tree.get(&path).is_some() || tree.has_folder(&path);
    let folder = paths::split(file.path).0;
    if [folder, skill].into_iter().filter_map(from).any(is_there) {
        return None;
    }
    match (from(folder), file.owner.plugin) {
        (Some(path), plugin) if plugin.is_some() || skill.is_empty() || paths::is_within(&path, "skills") => {
            let (parent, name) = paths::split(&path);
            // A slip of the pen, or the right name in another of the skill's folders.
            let is_near = |other: &&Entry| match paths::split(&other.path) {
                (at, other) if at == parent && name.len() < 256 => {
                    strsim::osa_distance(&other.to_lowercase(), &name.to_lowercase()) <= 2
                }
                (_, other) => other == name && name != "SKILL.md",
            };
            let near = tree.below(skill).iter().take(200).filter(is_near).exactly_one().ok();
            let near = near.map(|entry| entry.path[skill.len()..].trim_start_matches('/'));
            Some(near.map_or("there is no such file".to_owned(), |near| format!("did you mean `{near}`?")))
        }
        (_, Some(_)) => Some("this is outside the plugin, and is not baked".to_owned()),
        // A skill that is checked by itself may have neighbours.
        _ if skill.is_empty() => None,
        _ => Some("this is outside `skills/`, and is not baked".to_owned()),
    }
}
