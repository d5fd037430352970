//! Rules that two parts of the program must read alike.

use serde_json::json;

use crate::harness::{Project, column};

#[test]
fn what_list_shows_reads_back_as_the_same_server() {
    let project = Project::new();
    project.write(
        "mcp/a.py",
        "import sys\ndef client():\n    return MCPClient.stdio(sys.executable, '${PLUGIN_ROOT}/a', '${PLUGIN_DATA}', '$${KEPT}', '${A:-b}', '${PROJECT_ROOT}', '${env:PLUGIN_ROOT}')\n",
    );
    let manifest = project.build();
    assert_eq!(column(&manifest["env"], "name"), ["A", "PLUGIN_ROOT", "PROJECT_ROOT"]);
    let listing = project.run(&["list"]).stdout;
    let line = listing.split_once("stdio").unwrap().1.split_once(';').unwrap().0;
    let words = Vec::from_iter(line.split_whitespace());

    let pasted = Project::new();
    pasted.write("mcp/a.json", json!({"command": words[0], "args": words[1..]}).to_string());
    assert_eq!(pasted.build()["servers"][0]["connection"], manifest["servers"][0]["connection"]);
}

#[test]
fn an_option_called_like_a_system_variable_is_not_that_variable() {
    for (key, variable) in [("path", "PATH"), ("home", "HOME"), ("tmpdir", "TMPDIR")] {
        let project = Project::new();
        let args = |manifest: serde_json::Value, arg: String| {
            let mut manifest = manifest;
            (manifest["name"], manifest["mcpServers"]) =
                (json!("p"), json!({"a": {"command": "a", "args": [arg]}}));
            project.write("plugins/p/.claude-plugin/plugin.json", manifest.to_string());
            project.build()["servers"][0]["connection"]["args"].clone()
        };
        let (declared, option) =
            (json!({"userConfig": {key: {"default": "notes"}}}), format!("${{user_config.{key}}}"));
        assert_eq!(args(declared.clone(), option.clone()), json!(["notes"]));
        assert_eq!(args(json!({}), format!("${{user_config.{key}:-notes}}")), json!(["notes"]));
        let cursor = json!({"variables": {"properties": {variable: {"default": "notes"}}}});
        assert_eq!(args(cursor, format!("${{{variable}}}")), json!(["notes"]));
        assert_eq!(args(declared.clone(), format!("${{{variable}}}")), json!([[{"env": variable}]]));

        let own = format!("USER_CONFIG_{variable}");
        assert_eq!(args(json!({}), option.clone()), json!(null));
        assert!(project.diagnostics()[0]["help"].as_str().unwrap().contains(&own));
        project.write("agentbake.toml", format!("plugins.p.allow-env = ['{own}']"));
        assert_eq!(args(declared, option), json!([[{"env": own, "default": "notes"}]]));
    }
}

#[test]
fn export_leaves_out_whatever_runs_the_projects_own_package() {
    let is_left_out = |line: &str| {
        let (project, words) = (Project::new(), Vec::from_iter(line.split(' ')));
        project
            .skill("skills/a")
            .write("mcp/a.json", json!({"command": words[0], "args": words[1..]}).to_string());
        let run = project.run(&["plugins", "export"]).expect(0);
        run.stdout.contains("uses the project's own files")
    };
    for line in ["yarn start", "pnpm start", "npm.cmd start", "uv run serve", "make serve"] {
        assert!(is_left_out(line), "{line}");
    }
    for line in ["yarn dlx db@1.0.0", "pnpm dlx db@1.0.0", "uv tool run db==1", "npx db@1.0.0"] {
        assert!(!is_left_out(line), "{line}");
    }
}
