use serde_json::json;

use crate::harness::{Project, destructive, leaky, pin, snapshot, tool};

fn shop() -> Project {
    let project = Project::new();
    let odd = "a\"] --> x; <b>&amp; `*_ \\N direction TB\u{1b}\n";
    pin(&project, json!({"db": [destructive("drop"), tool(odd, ""), tool("filtered", "")]}));
    let config =
        format!("name = 'shop'\n[servers.db]\napprove = ['drop']\ntools = ['drop', {}]\n", json!(odd));
    project
        .write("agentbake.toml", config)
        .write("mcp/crm.json", r#"{"url": "https://CRM.example:8443/mcp", "headers": {"X-Key": "${KEY}"}}"#)
        .write(
            "mcp/wiki.json",
            r#"{"url": "${WIKI:-https://wiki.example/mcp}", "headers": {"X-Key": "${KEY}"}}"#,
        )
        .package("acme", json!({"fs": {"type": "stdio", "command": "npx", "args": ["fs"]}}))
        .skill("plugins/acme/skills/review")
        .skill("skills/end");
    project
}

#[test]
fn both_languages_show_every_kind_of_node() {
    let project = shop();
    snapshot("review", "mermaid", &project.run(&["graph"]).expect(0).stdout);
    snapshot("review", "dot", &project.run(&["graph", "--format", "dot"]).expect(0).stdout);
}

#[test]
fn a_graph_that_mermaid_would_refuse_is_folded() {
    let project = Project::new();
    (0..501).for_each(|number| _ = project.skill(&format!("skills/s{number}")));
    let folded = project.run(&["graph"]).expect(0);
    assert!(folded.stdout.contains("\"501 skills\"") && folded.stderr.contains("folded"));
    assert!(project.run(&["graph", "--fold", "1000"]).stdout.contains("\"s500\""));
    assert!(project.run(&["graph", "--format", "dot"]).stdout.contains("\"s500\""));
}

#[test]
fn a_report_is_the_same_from_any_folder() {
    let page = |project: Project| {
        project.run(&["report", project.root.to_str().unwrap(), "-o", "-"]).expect(0).stdout
    };
    assert_eq!(page(shop()), page(shop()));
}

#[test]
fn a_project_with_errors_is_not_pictured() {
    let project = Project::new();
    project.skill("skills/a").write("plugins/bad/plugin.json", "{");
    assert_eq!(project.run(&["graph"]).expect(1).stdout, "");
    project.run(&["report"]).expect(1);
    assert!(!project.has("agentbake-report.html"));

    project.run(&["report", "--keep-going"]).expect(0);
    assert!(project.read("agentbake-report.html").contains("plugins/bad"));
}

#[test]
fn no_picture_holds_a_credential() {
    let project = Project::new();
    let shaped = format!("ghp_{}", "a1".repeat(18));
    leaky(&project, "hunter2-secret");
    pin(&project, json!({"db": [tool("a", &shaped)]}));
    for args in [&["graph"][..], &["graph", "--format", "dot"], &["report", "-o", "-"]] {
        let text = project.run(args).expect(0).stdout;
        assert!(
            text.contains("a.example") && !text.contains("hunter2") && !text.contains("a1a1a1"),
            "{args:?}"
        );
    }
}
