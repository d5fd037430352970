//! Whether each framework's file says what the manifest does. A loader obeys the one, and a review
//! reads the other.

use serde_json::{Value, json};

use crate::manifest::Manifest;
use crate::{adk, langgraph};

/// The files that follow from the manifest alone.
pub const WIRING: [&str; 2] = [adk::PATH, langgraph::PATH];

/// Whether `found`, the file of [`WIRING`] at `path`, follows from `manifest`, which was read from `written`.
pub fn agrees(manifest: &Manifest, written: &Value, path: &str, found: &Value) -> bool {
    let expected = match path {
        adk::PATH => json!(adk::Adk::new(&manifest.servers)),
        _ => json!(langgraph::LangGraph::new(&manifest.servers)),
    };
    // An earlier version wrote fewer keys in both files. Its manifest is read with their defaults.
    let mut defaults = Vec::new();
    for (index, server) in manifest.servers.iter().enumerate() {
        let Value::Object(fields) = json!(server) else { continue };
        let unwritten = fields.into_iter().filter(|(key, _)| written["servers"][index].get(key).is_none());
        defaults.extend(unwritten.map(|(_, value)| value).filter(|value| !value.is_object()));
    }
    defaults.sort_by_cached_key(Value::to_string);
    defaults.dedup();
    is_same(found, &expected, &defaults)
}

fn is_same(found: &Value, expected: &Value, defaults: &[Value]) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            found.keys().all(|key| expected.contains_key(key))
                && expected.iter().all(|(key, value)| match found.get(key) {
                    Some(found) => is_same(found, value, defaults),
                    None => defaults.contains(value),
                })
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| is_same(a, b, defaults))
        }
        _ => found == expected,
    }
}
