//! What agentbake says about faults, and what it does about them.

mod corpus;
mod fix;
mod formats;
#[path = "../harness/mod.rs"]
mod harness;
mod init;
mod lints;
mod output;
mod rules;
mod saved;
mod schema;

use harness::Project;
use serde_json::Value;

/// A project with one package, `acme`, in the format of `client`.
fn vendor(client: &str, mut manifest: Value) -> Project {
    manifest["name"] = "acme".into();
    let project = Project::new();
    project.write(&format!("plugins/acme/.{client}-plugin/plugin.json"), format!("{manifest:#}\n"));
    project
}

/// Of a real shape, and assembled here so that no scanner finds it in the repository.
fn token() -> String {
    format!("ghp_{}", "Zq8Lm3Vt7".repeat(4))
}

/// Each label of a diagnostic as `path:line:column`.
fn places(diagnostic: &Value) -> Vec<String> {
    let place =
        |label: &Value| format!("{}:{}:{}", label["path"].as_str().unwrap(), label["line"], label["column"]);
    diagnostic["labels"].as_array().unwrap().iter().map(place).collect()
}
