//! Requirements that would install too little, or too old a version, for the loader.

use std::path::Path;

use agentbake_ir::text::listed;
use agentbake_ir::{Backend, Code, Diagnostic, Span, Spanned};

use crate::syntax::{self, Node};
use crate::{limits, source};

/// One line of the form `name[extras] specifiers`.
struct Requirement<'a> {
    name: String,
    extras: Vec<&'a str>,
    specifiers: &'a str,
}

pub fn check(folder: &Path, backends: &[Backend]) -> Option<Diagnostic> {
    let (place, lines) = read(folder)?;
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
    let text = agentbake_backends::requirements(backend);
    let needed: Vec<&str> = text.lines().filter(|line| !line.starts_with('#')).collect();
    let wanted: Vec<_> = needed.iter().map(|line| Requirement::parse(line)).collect();
    let given: Vec<_> = lines.iter().map(|line| (Requirement::parse(&line.value), &line.span)).collect();
    let find = |name: &str| given.iter().find(|(given, _)| given.name == name);

    // The framework with its extra brings the rest. A frozen list has no extras, but what they bring.
    let framework = &wanted[0];
    let brought = if backend == Backend::Adk { "mcp" } else { "fastmcp" };
    let mut places = Vec::new();
    match find(&framework.name) {
        None => places.push((place, format!("`{}` is not listed", framework.name))),
        Some((given, span))
            if !given.extras.iter().any(|extra| ["mcp", "all"].contains(extra))
                && find(brought).is_none() =>
        {
            places.push((span, "this lacks the `mcp` extra".to_owned()));
        }
        Some(_) => {}
    }
    for wanted in &wanted {
        if let Some((_, span)) = find(&wanted.name).filter(|(given, _)| given.is_below(wanted)) {
            places.push((span, format!("the loader needs `{}`", wanted.specifiers)));
        }
    }
    if places.is_empty() {
        return (0, None);
    }
    let message = format!("`{}` lacks what the `{}` loader needs", place.path(), backend.name());
    let fault =
        Diagnostic::new(Code::MissingRequirement, message).help(format!("list {}", listed(needed, "and")));
    let is_used = find(&framework.name).or(find(backend.name())).is_some();
    (
        if is_used { 1 } else { 2 },
        Some(places.into_iter().fold(fault, |fault, (span, note)| fault.label(span, note))),
    )
}

/// Where the project lists its requirements, and each of them. Deploy tools prefer `requirements.txt`.
fn read(folder: &Path) -> Option<(Span, Vec<Spanned<String>>)> {
    let text = |name| source::read_optional(folder, name, limits::PARSED_BYTES).ok();
    if let Some(source) = text("requirements.txt")? {
        let mut end = 0;
        let lines = source.text.split_inclusive('\n').map(|line| {
            end += line.len();
            source
                .span(end - line.len()..end - line.len() + line.trim_end().len())
                .with(line.trim().to_owned())
        });
        return Some((source.span(0..0), lines.collect()));
    }
    let document = syntax::toml::parse(&text("pyproject.toml")??).ok()?;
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

impl<'a> Requirement<'a> {
    fn parse(line: &'a str) -> Self {
        let line = line.split([';', '#', '\\']).next().unwrap_or_default();
        let (name, rest) = line
            .split_at(line.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(line.len()));
        let bracketed = rest.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (extras, specifiers) = bracketed.unwrap_or(("", rest));
        let name = name.to_ascii_lowercase().replace(['_', '.'], "-");
        Self { name, extras: extras.split(',').map(str::trim).collect(), specifiers: specifiers.trim() }
    }

    /// Each specifier's operator, and the numbers that its version starts with.
    fn bounds(&self) -> impl Iterator<Item = (&str, Vec<u32>)> {
        self.specifiers.split(',').filter_map(|specifier| {
            let (operator, version) = specifier.split_at(specifier.find(|c: char| c.is_ascii_digit())?);
            Some((
                operator.trim(),
                version.trim().split('.').map_while(|number| number.parse().ok()).collect(),
            ))
        })
    }

    /// Whether it rules out every version that `wanted` accepts.
    fn is_below(&self, wanted: &Self) -> bool {
        let Some((_, least)) = wanted.bounds().find(|(operator, _)| *operator == ">=") else { return false };
        let is_older = |start: &[u32]| start < &least[..start.len().min(least.len())];
        self.bounds().any(|(operator, version)| match operator {
            "==" | "<=" => is_older(&version),
            "~=" => is_older(&version[..version.len().saturating_sub(1)]),
            "<" => version <= least,
            _ => false,
        })
    }
}
