//! Pinned servers, made without starting any.

use serde_json::{Map, Value, json};

use super::Project;

pub fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

pub fn destructive(name: &str) -> Value {
    json!({"name": name, "annotations": {"destructiveHint": true}, "inputSchema": {"type": "object"}})
}

/// Declares an own server that runs `<name>-server`.
pub fn declare(project: &Project, name: &str) {
    project.write(&format!("mcp/{name}.json"), json!({"command": format!("{name}-server")}).to_string());
}

/// Declares and pins servers, given their tools by name. The fingerprint is worked out here as
/// format 1 defines it, since nothing may be started.
pub fn pin(project: &Project, servers: Value) {
    let mut pins = Map::new();
    for (name, tools) in servers.as_object().unwrap() {
        declare(project, name);
        let declared = format!(r#"["stdio",["{name}-server"],[],[],null,[]]"#);
        let connection = &blake3::hash(declared.as_bytes()).to_hex()[..32];
        pins.insert(name.clone(), json!({"connection": connection, "tools": tools}));
    }
    project.write("tools.lock", format!("{:#}\n", json!({"format": 1, "servers": pins})));
}
