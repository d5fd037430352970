//! The JSON Schema of `agentbake.toml` and its reader must agree.

use std::collections::BTreeSet;

use agentbake_compiler::config::{self, policy};

use super::schema_source::schema;
use serde_json::{Value, json};

use crate::harness::{Project, assert_generated};

/// Each table's place in the file, and its schema.
fn tables(schema: &Value) -> [(&'static str, &Value); 5] {
    let each = |name: &str| &schema["properties"][name]["additionalProperties"];
    [
        ("", schema),
        ("[plugins.a]", each("plugins")),
        ("[servers.a]", each("servers")),
        ("[skills.a]", each("skills")),
        ("[lints]", &schema["properties"]["lints"]),
    ]
}

fn keys(table: &Value) -> BTreeSet<&str> {
    table["properties"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn the_published_schema_is_current() {
    assert_generated("schemas/agentbake.schema.json", &format!("{:#}\n", schema()));
}

#[test]
fn it_has_the_keys_that_the_reader_has() {
    let schema = schema();
    let [top, plugin, server, ..] = tables(&schema).map(|(_, table)| keys(table));
    assert_eq!(top, config::KEYS.into());
    assert_eq!(plugin, config::PLUGIN_KEYS.into());
    assert_eq!(server, policy::KEYS.into_iter().chain(config::OVERRIDE_KEYS).collect());
}

#[test]
fn each_key_takes_the_same_values_in_both() {
    let schema = schema();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let values =
        ["true", "0", "2", "-1", "1.5", "'deny'", "[]", "['adk']", "[1]", "{}", "{ a = 'b' }", "{ a = [] }"];
    let project = Project::new();
    for (header, table) in tables(&schema) {
        // The schema knows a URL only as text, and every lint is read by the same code.
        let keys = keys(table).into_iter().filter(|key| *key != "url").take(if header == "[lints]" {
            1
        } else {
            99
        });
        for (key, value) in keys.chain(["unknown"]).flat_map(|key| values.map(|value| (key, value))) {
            let text = format!("{header}\n{key} = {value}\n");
            let as_json = json!(text.parse::<toml::Table>().unwrap());
            let compiled = agentbake_compiler::compile(
                &project.write("agentbake.toml", &text).root,
                &Default::default(),
            );
            let is_read =
                compiled.unwrap().diagnostics.iter().all(|fault| fault.code.name() != "invalid-config");
            assert_eq!(validator.is_valid(&as_json), is_read, "{text}");
        }
    }
}
