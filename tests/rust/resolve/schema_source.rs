//! What the published JSON Schema of `agentbake.toml` is written from.

use agentbake_compiler::config;
use agentbake_ir::{Backend, Code, Scope};
use serde_json::{Map, Value, json};

const PLUGIN_NAME: &str = "^[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?$";

pub fn schema() -> Value {
    let backends =
        json!({"type": "array", "minItems": 1, "items": {"enum": Backend::ALL}, "default": Backend::ALL});
    let lints = Code::ALL.iter().filter(|code| code.is_lint());
    let lints = lints.map(|code| (code.name(), code.summary(), json!({"enum": ["allow", "warn", "deny"]})));
    let scripts = ("scripts", "Offer `run_skill_script` for this skill, behind approval.", flag(false));
    let mut schema = table([
        (
            "name",
            "Names this installation's plugin data and sign-ins.",
            json!({"type": "string", "pattern": PLUGIN_NAME}),
        ),
        ("backends", "The frameworks to emit wiring for.", backends),
        ("out", "The artifact's folder, from the project's.", json!({"type": "string", "default": "baked"})),
        ("exclude", "Paths in the project that are never read. Not patterns.", texts()),
        (
            config::BAKE_IGNORED,
            "Paths in skills and plugins to bake although a `.gitignore` singles them out. Not patterns.",
            texts(),
        ),
        ("include-skills", "False leaves out every skill.", flag(true)),
        (
            "tool-budget",
            "Past this many pinned tools, the model searches for them.",
            json!({"type": "integer", "minimum": 0, "default": config::Config::default().tool_budget}),
        ),
        ("plugins", "Settings for each plugin, by the name in its manifest.", each(plugin())),
        (
            "servers",
            "Settings for each server: `plugin/name`, or `name` for one of the project's own.",
            each(server()),
        ),
        ("skills", "Settings for each skill, by name.", each(table([scripts]))),
        ("lints", "The level of each lint.", table(lints)),
    ]);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = config::FILE.into();
    schema
}

fn plugin() -> Value {
    let variables =
        json!({"type": "array", "items": {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"}});
    table([
        ("enabled", "False leaves out the whole plugin.", flag(true)),
        ("exclude-skills", "Skills of this plugin to leave out.", texts()),
        ("exclude-servers", "Servers of this plugin to leave out.", texts()),
        ("rename-skills", "The new name of each skill, by its old one.", each(json!({"type": "string"}))),
        ("allow-env", "Host variables that this plugin's servers may receive.", variables),
    ])
}

fn server() -> Value {
    let text = || json!({"type": "string"});
    let seconds = || json!({"type": "number", "exclusiveMinimum": 0});
    let values = || each(json!({"type": ["string", "number", "boolean"]}));
    table([
        ("prefix", "Tools appear as `<prefix>_<tool>`. Empty for no prefix.", text()),
        ("tools", "The only tools to expose, by the server's own names.", texts()),
        (
            "approve",
            "The tools whose calls a person must approve, by the server's own names; true for all, or `writes` for those not marked read-only. By default, those marked destructive.",
            json!({"anyOf": [{"type": ["boolean", "array"], "items": text()}, {"const": "writes"}]}),
        ),
        ("approval-message", "What the person is asked.", text()),
        ("timeout", "Seconds to wait for a connection or a call.", seconds()),
        ("read-timeout", "Seconds that an event stream may stay silent.", seconds()),
        ("required", "True fails the turn when this server is down.", flag(false)),
        ("scope", "Whom one process or session of this server serves.", json!({"enum": Scope::ALL})),
        (
            "max-connections",
            "The most processes or sessions of this server that one worker holds.",
            json!({"type": "integer", "minimum": 1}),
        ),
        ("url", "Replaces a remote server's URL. Takes `${NAME}`.", text()),
        ("headers", "Adds to or replaces a remote server's headers. Takes `${NAME}`.", values()),
        ("env", "Adds to or replaces a local server's variables. Takes `${NAME}`.", values()),
    ])
}

/// Each key with its description and its schema. No other key is allowed.
fn table(keys: impl IntoIterator<Item = (&'static str, &'static str, Value)>) -> Value {
    let properties = keys.into_iter().map(|(key, description, mut schema)| {
        schema["description"] = description.into();
        (key.to_owned(), schema)
    });
    json!({"type": "object", "additionalProperties": false, "properties": Map::from_iter(properties)})
}

fn each(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": value})
}

fn flag(default: bool) -> Value {
    json!({"type": "boolean", "default": default})
}

fn texts() -> Value {
    json!({"type": "array", "items": {"type": "string"}})
}
