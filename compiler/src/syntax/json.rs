use std::sync::Arc;

use agentbake_ir::{Diagnostic, Source};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions};

use super::{Node, Value, check_depth, invalid, too_deep};

#[derive(Clone, Copy, PartialEq)]
pub enum Grammar {
    /// JSON exactly, as the Agent Plugins specification demands.
    Strict,
    /// With the comments and trailing commas that editors allow.
    Relaxed,
}

pub fn parse(source: &Arc<Source>, grammar: Grammar) -> Result<Node, Diagnostic> {
    let options = ParseOptions {
        allow_comments: grammar == Grammar::Relaxed,
        allow_trailing_commas: grammar == Grammar::Relaxed,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let parsed = jsonc_parser::parse_to_ast(&source.text, &CollectOptions::default(), &options)
        .map_err(|error| {
            let span = source.span(error.range().start..error.range().end);
            let fault = invalid("JSON", &span, error.kind().to_string().to_lowercase());
            match error.kind() {
                ParseErrorKind::NestingDepthExceeded => too_deep(&span),
                ParseErrorKind::TrailingCommasNotAllowed => {
                    let fault = fault.help("remove the trailing comma");
                    trailing_commas(&source.text)
                        .fold(fault, |fault, at| fault.fix(&source.span(at..at + 1), ""))
                }
                ParseErrorKind::CommentsNotAllowed => {
                    fault.help("remove the comment: this file must be plain JSON")
                }
                ParseErrorKind::SingleQuotedStringsNotAllowed => fault.help("use double quotes"),
                ParseErrorKind::String(_) => {
                    fault.help("close the string on its line, and write each backslash as `\\\\`")
                }
                _ => fault.help("look for a missing or extra comma, quote or bracket here or just before"),
            }
        })
        .map_err(super::slip::explain)?;
    let empty = || invalid("JSON", &source.span(0..0), "it is empty").help("write its content, or delete it");
    lower(source, parsed.value.ok_or_else(empty)?, 0)
}

/// Where each trailing comma is. The parser stops at the first.
fn trailing_commas(text: &str) -> impl Iterator<Item = usize> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut comma = None;
    let tokens = std::iter::from_fn(move || Some((scanner.scan().ok()??, scanner.token_start())));
    tokens.filter_map(move |(token, at)| {
        let before = std::mem::replace(&mut comma, (token == Token::Comma).then_some(at));
        before.filter(|_| matches!(token, Token::CloseBrace | Token::CloseBracket))
    })
}

fn lower(source: &Arc<Source>, value: ast::Value<'_>, depth: usize) -> Result<Node, Diagnostic> {
    let span = source.span(value.start()..value.end());
    let inner = |value| lower(source, value, depth + 1);
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(literal) => Value::Bool(literal.value),
        ast::Value::NumberLit(literal) => Value::Number(literal.value.parse().unwrap_or(f64::NAN)),
        ast::Value::StringLit(literal) => Value::Text(literal.value.into_owned()),
        ast::Value::Array(array) => {
            check_depth(depth, &span)?;
            Value::List(array.elements.into_iter().map(inner).collect::<Result<_, _>>()?)
        }
        ast::Value::Object(object) => {
            check_depth(depth, &span)?;
            let members = object.properties.into_iter().map(|ast::ObjectProp { name, value, .. }| {
                Ok((source.span(name.start()..name.end()).with(name.into_string()), inner(value)?))
            });
            Value::Table(members.collect::<Result<_, Diagnostic>>()?)
        }
    };
    Ok(Node { span, value })
}
