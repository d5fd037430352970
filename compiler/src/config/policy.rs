//! The keys that say how an agent uses a server, in `[servers]` and in the project's `mcp/` files.

use agentbake_ir::{Approval, Policy};

use crate::syntax::{Fields, Member, Value};

pub const KEYS: [&str; 7] =
    ["prefix", "tools", "approve", "approval-message", "timeout", "read-timeout", "required"];

/// Reads `member` into `policy`; false if its key is not one of [`KEYS`].
pub(crate) fn set(policy: &mut Policy, (key, node): &Member, fields: &mut Fields) -> bool {
    match key.value.as_str() {
        name @ "prefix" => policy.prefix = fields.text(name, node),
        name @ "tools" => policy.tools = Some(fields.texts(name, node)),
        name @ "approve" => {
            policy.approve = match node.value {
                Value::Bool(true) => Some(Approval::All),
                Value::Bool(false) => Some(Approval::Tools(Vec::new())),
                Value::List(_) => Some(Approval::Tools(fields.texts(name, node))),
                _ => fields.mismatch(name, node, "true, false or a list of tools"),
            }
        }
        name @ "approval-message" => policy.approval_message = fields.text(name, node).map(|text| text.value),
        name @ "timeout" => policy.timeout = fields.seconds(name, node),
        name @ "read-timeout" => policy.read_timeout = fields.seconds(name, node),
        name @ "required" => policy.required = fields.flag(name, node),
        _ => return false,
    }
    true
}
