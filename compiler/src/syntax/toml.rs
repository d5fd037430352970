use std::sync::Arc;

use agentbake_ir::{Diagnostic, Source};
use toml::de::{DeTable, DeValue};

use super::{Node, Value, check_depth, invalid, too_deep};

pub fn parse(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    let table = DeTable::parse(&source.text)
        .map_err(|error| {
            let span = source.span(error.span().unwrap_or_default());
            let fault = invalid("TOML", &span, error.message());
            match error.message() {
                reason if reason.contains("recurs") => too_deep(&span),
                reason if reason.contains("duplicate") => {
                    fault.help("a table or key may stand only once: merge the two")
                }
                reason if reason.contains("escape") || reason.contains("unicode") => {
                    fault.help("write a path with `/`, or put it in single quotes")
                }
                _ => fault
                    .help("look for a missing quote, `=` or bracket; text needs straight quotes around it"),
            }
        })
        .map_err(super::slip::explain)?;
    lower(source, toml::Spanned::new(table.span(), DeValue::Table(table.into_inner())), 0)
}

/// `text` as a TOML string on one line. A JSON string is such a one.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn lower(source: &Arc<Source>, value: toml::Spanned<DeValue<'_>>, depth: usize) -> Result<Node, Diagnostic> {
    let span = source.span(value.span());
    let inner = |value| lower(source, value, depth + 1);
    let value = match value.into_inner() {
        DeValue::String(text) => Value::Text(super::string(&text, &span)),
        DeValue::Datetime(_) => Value::Text(span.text().to_owned()),
        DeValue::Boolean(value) => Value::Bool(value),
        DeValue::Integer(number) => Value::Number(
            i64::from_str_radix(number.as_str(), number.radix()).map_or(f64::NAN, |number| number as f64),
        ),
        DeValue::Float(number) => Value::Number(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Array(items) => {
            check_depth(depth, &span)?;
            Value::List(items.into_iter().map(inner).collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => {
            check_depth(depth, &span)?;
            let members = table.into_iter().map(|(key, value)| {
                Ok((source.span(key.span()).with(key.into_inner().into_owned()), inner(value)?))
            });
            Value::Table(members.collect::<Result<_, Diagnostic>>()?)
        }
    };
    Ok(Node { span, value })
}
