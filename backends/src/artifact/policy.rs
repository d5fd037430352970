//! What the build decides for the loader, which reads it from the manifest.

use std::collections::BTreeMap;

use agentbake_ir::variables;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const PROMPT_BYTES: usize = 8000;
/// A longer description is cut to this, its `…` included.
pub const DESCRIPTION_CHARACTERS: usize = 1024;
pub const TOOL_NAME_CHARACTERS: usize = 64;

const LIMITS: [(&str, usize); 19] = [
    ("prompt_bytes", PROMPT_BYTES),
    ("description_characters", DESCRIPTION_CHARACTERS),
    ("resource_bytes", 16 * 1024 * 1024),
    ("tool_name_characters", TOOL_NAME_CHARACTERS),
    ("connect_seconds", 30),
    ("call_seconds", 300),
    ("hung_seconds", 30),
    ("fresh_seconds", 10),
    ("first_retry_seconds", 2),
    ("last_retry_seconds", 60),
    ("quiet_seconds", 300),
    ("process_idle_seconds", 900),
    ("session_idle_seconds", 3600),
    ("processes", 64),
    ("sessions", 4096),
    ("listening", 128),
    ("script_seconds", 60),
    ("script_output_bytes", 32 * 1024),
    ("attached_sessions", 128),
];

pub const CATALOGUE: &str = "# Skills\n\nA skill holds instructions for one kind of task. When a task fits \
    one of the skills below, call load_skill with its name before you start, and follow what it says.\n\n";
const POINTER: &str = "# Skills\n\nA skill holds instructions for one kind of task. You have {count} skills, \
    too many to list here. Before you start a task, call list_skills with a few keywords for it, and try \
    other words if nothing fits. Then call load_skill with the name of the skill that fits, and follow what \
    it says.\n";

/// The loader's own tools, and ADK's.
pub const RESERVED_TOOLS: [&str; 10] = [
    "find_tools",
    "list_skills",
    "load_skill",
    "load_skill_resource",
    "run_skill_script",
    "transfer_to_agent",
    "set_model_response",
    "adk_request_credential",
    "adk_request_confirmation",
    "adk_request_input",
];

/// The default is what an artifact that does not say has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Policy {
    /// Sizes, counts and times. A name ends with its unit.
    limits: BTreeMap<String, usize>,
    /// The `catalogue` introduces the skills, and the `pointer` stands in where there are too many.
    prompts: BTreeMap<String, String>,
    /// No server's tool gets one of these names.
    reserved_tools: Vec<String>,
    /// What all local `servers`, and all `scripts`, inherit.
    host_variables: BTreeMap<String, Vec<String>>,
}

impl Policy {
    pub(crate) fn current() -> Self {
        let policy = serde_json::json!({
            "limits": BTreeMap::from(LIMITS),
            "prompts": {"catalogue": CATALOGUE, "pointer": POINTER},
            "reserved_tools": RESERVED_TOOLS,
            "host_variables": {"servers": variables::for_servers(), "scripts": variables::for_scripts()},
        });
        serde_json::from_value(policy).expect("the tables have these types")
    }
}
