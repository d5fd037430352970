//! Requirements that would install too little, or too old a version, for the loader.

use std::sync::Arc;

use agentbake_backends::frameworks::Framework;
use agentbake_ir::text::listed;
use agentbake_ir::{Backend, Code, Diagnostic, Source, Span, Spanned};
use pep508_rs::pep440_rs::{Operator, VersionSpecifiers, release_specifiers_to_ranges};
use pep508_rs::{PackageName, VersionOrUrl};

use crate::syntax::{self, Node};

type Requirement = pep508_rs::Requirement<url::Url>;

/// Where a project lists its requirements. Deploy tools read the first that is there.
pub const FILES: [&str; 2] = ["requirements.txt", "pyproject.toml"];

pub fn check(source: &Arc<Source>, backends: &[Backend]) -> Option<Diagnostic> {
    let (place, lines) = lines(source)?;
    // Another file, or the project's own package, may bring in anything.
    let includes = ["-r", "--requirement", "-e", "--editable", "."];
    if lines.iter().any(|line| includes.iter().any(|start| line.value.starts_with(start))) {
        return None;
    }
    // Both backends are built by default and most agents use one, so the nearest one is judged.
    let faults = backends.iter().map(|backend| judge(*backend, &place, &lines));
    faults.min_by_key(|(distance, _)| *distance)?.1
}

/// How far `lines` are from serving `backend`, and the fault unless they do.
fn judge(backend: Backend, place: &Span, lines: &[Spanned<String>]) -> (u8, Option<Diagnostic>) {
    let needed = agentbake_backends::artifact::requirements(backend);
    let wanted: Vec<_> = needed.iter().filter_map(|line| parse(line)).collect();
    let given: Vec<_> = lines.iter().filter_map(|line| Some((parse(&line.value)?, &line.span))).collect();
    let find = |name: &str| given.iter().find(|(given, _)| given.name.as_ref() == name);

    // The framework with its extra brings the rest. A frozen list has no extras, but what they bring.
    let framework = &wanted[0];
    let brought = Framework::of(backend).mcp_package;
    let mut places = Vec::new();
    match find(framework.name.as_ref()) {
        None => places.push((place, format!("`{}` is not listed", framework.name))),
        Some((given, span))
            if !given.extras.iter().any(|extra| ["mcp", "all"].contains(&extra.as_ref()))
                && find(brought).is_none() =>
        {
            places.push((span, "this lacks the `mcp` extra".to_owned()));
        }
        Some(_) => {}
    }
    for wanted in &wanted {
        if let Some((_, span)) = find(wanted.name.as_ref()).filter(|(given, _)| is_below(given, wanted)) {
            places.push((
                span,
                format!("the loader needs `{}`", specifiers(wanted).to_string().replace(' ', "")),
            ));
        }
    }
    if places.is_empty() {
        return (0, None);
    }
    let message = format!("`{}` lacks what the `{}` loader needs", place.path(), backend.name());
    let fault =
        Diagnostic::new(Code::MissingRequirement, message).help(format!("list {}", listed(needed, "and")));
    let is_used = find(framework.name.as_ref()).or(find(backend.name())).is_some();
    (if is_used { 1 } else { 2 }, Some(fault.label_each(places)))
}

/// Where `source` lists its requirements, and each of them.
fn lines(source: &Arc<Source>) -> Option<(Span, Vec<Spanned<String>>)> {
    if source.path == FILES[0] {
        let lines = source.lines().map(|line| line.with(line.text().trim().to_owned()));
        return Some((source.span(0..0), lines.collect()));
    }
    let document = syntax::toml::parse(source).ok()?;
    let project = document.get("project")?;
    let (key, required) = project.member("dependencies")?;
    let optional = project.get("optional-dependencies").map_or(&[][..], Node::members);
    let items =
        std::iter::once(required).chain(optional.iter().map(|(_, list)| list)).flat_map(Node::one_or_many);
    Some((
        key.span.clone(),
        items.filter_map(|item| Some(item.span.with(item.as_str()?.to_owned()))).collect(),
    ))
}

/// Its marker, its URL and pip's options play no part here.
fn parse(line: &str) -> Option<Requirement> {
    let line = line.split([';', '@', '#', '\\']).next()?.split(" -").next()?;
    // The parser panics at a name or an extra that ends in punctuation.
    let names = line.split(['<', '>', '=', '!', '~', '(']).next()?;
    let is_valid = |name: &str| name.is_empty() || name.parse::<PackageName>().is_ok();
    let are_valid = names.split([' ', '\t', '[', ',', ']']).all(is_valid);
    are_valid.then(|| line.parse().or_else(|_| names.parse()).ok())?
}

fn specifiers(requirement: &Requirement) -> VersionSpecifiers {
    match &requirement.version_or_url {
        Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers.clone(),
        _ => VersionSpecifiers::empty(),
    }
}

/// Whether `given` allows only versions that are older than `wanted` accepts.
fn is_below(given: &Requirement, wanted: &Requirement) -> bool {
    let floor = specifiers(wanted).into_iter().filter(|it| *it.operator() == Operator::GreaterThanEqual);
    release_specifiers_to_ranges(floor.chain(specifiers(given)).collect()).is_empty()
}
