//! What ties a pin to its connection.
//!
//! Users commit the result, so the bytes that are hashed here are part of the lock's format and
//! must never change. They are the declaration as it is written: a variable counts by its name, and
//! a folder by its role, so the result is the same on every machine.

use std::collections::BTreeMap;

use agentbake_ir::{Connection, Part, Server, Spanned, Template};
use serde_json::{Value, json};

pub fn fingerprint(server: &Server) -> String {
    let connection = &server.connection;
    let is_local = matches!(connection, Connection::Stdio(_));
    let name = |name: &String| if is_local { name.clone() } else { name.to_ascii_lowercase() };
    let pairs: BTreeMap<_, _> =
        connection.pairs().iter().map(|(key, value)| (name(key), parts(value))).collect();
    let declared = json!([
        connection.transport(),
        parts(connection.target()),
        Vec::from_iter(connection.args().iter().map(parts)),
        Vec::from_iter(pairs),
        connection.cwd().map(parts),
        server.allow_env,
    ]);
    blake3::hash(declared.to_string().as_bytes()).to_hex()[..32].to_owned()
}

fn parts(template: &Spanned<Template>) -> Value {
    let part = |part: &Part| match part {
        Part::Literal(text) => json!(text),
        Part::Variable { name, default } => json!(["env", name, default]),
        Part::Anchor(anchor) => json!(["ref", anchor]),
    };
    template.value.parts().iter().map(part).collect()
}
