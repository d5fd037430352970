use serde_json::{Value, json};

use crate::harness::{Project, column, repository, snapshot, suggested_lines};

fn is_identical(a: Value, b: Value, ships: &[&str]) -> bool {
    let project = Project::new();
    project.package("p", json!({"a": a})).package("q", json!({"b": b}));
    for (plugin, file) in ["p", "q"].iter().flat_map(|plugin| ships.iter().map(move |file| (plugin, file))) {
        project.write(&format!("plugins/{plugin}/{file}"), "");
    }
    let errors: Vec<_> = project.faults().into_iter().filter(|fault| fault.starts_with("error")).collect();
    assert!(errors.is_empty() || errors == ["error identical-connection"], "{errors:?}");
    !errors.is_empty()
}

#[test]
fn remote_servers_are_identical_by_transport_url_and_headers() {
    let http = |url: &str, headers: Value| json!({"type": "streamable-http", "url": url, "headers": headers});
    let first = http("https://example.com", json!({"X-A": "1", "X-B": "2"}));
    assert!(is_identical(
        first.clone(),
        http("HTTPS://Example.com:443/", json!({"x-b": "2", "x-a": "1"})),
        &[]
    ));
    assert!(!is_identical(first.clone(), http("https://example.com", json!({"X-A": "1", "X-B": "3"})), &[]));
    assert!(!is_identical(
        first.clone(),
        http("https://example.com/mcp", json!({"X-A": "1", "X-B": "2"})),
        &[]
    ));
    assert!(!is_identical(
        first,
        json!({"type": "sse", "url": "https://example.com", "headers": {"X-A": "1", "X-B": "2"}}),
        &[]
    ));
}

#[test]
fn local_servers_are_identical_unless_each_runs_its_own_files() {
    let local = |line: &str| json!({"type": "stdio", "command": line.split(' ').next(), "args": line.split(' ').skip(1).collect::<Vec<_>>()});
    for (line, ships, identical) in [
        ("npx -y pkg@1.0.0", "package.json", true),
        ("npx -y docs", "docs/index.md", true),
        ("python -m installed", "other.py", true),
        ("node server.js", "server.js", false),
        ("python -m server", "server.py", false),
        ("python -m server.main", "server/main.py", false),
        ("npm start", "package.json", false),
        ("srv --config=conf/a.json", "conf/a.json", false),
        ("./bin/srv", "bin/srv", false),
        ("srv ${PLUGIN_DATA}", "a", false),
    ] {
        assert_eq!(is_identical(local(line), local(line), &[ships]), identical, "{line}");
    }
    let with_env = |value: &str| json!({"type": "stdio", "command": "srv", "env": {"A": value}});
    assert!(!is_identical(with_env("1"), with_env("2"), &[]));
}

#[test]
fn variables_compare_by_name_and_policy_plays_no_part() {
    for (variable, faults) in [("A", vec!["error identical-connection"]), ("B", vec![])] {
        let project = Project::new();
        project.write("mcp/a.toml", "url = '${A}'\ntimeout = 3\napprove = true\ntools = ['x']");
        project.write(
            "mcp/b.py",
            format!("import os\ndef client(): return MCPClient.streamable_http(os.environ['{variable}'])"),
        );
        assert_eq!(project.faults(), faults);
    }
}

#[test]
fn servers_without_a_prefix_do_not_clash() {
    let project = Project::new();
    project
        .write("mcp/a.toml", "command = 'a'\nprefix = ''")
        .write("mcp/b.toml", "command = 'b'\nprefix = ''");
    assert_eq!(column(&project.build()["servers"], "prefix"), ["", ""]);
}

#[test]
fn the_example_reports_every_fault_in_one_run() {
    let project = Project::new();
    project.copy(&repository("examples/conflicts"), "");
    snapshot("commands", "conflicts", &project.run(&["build"]).expect(1).stderr);
    assert!(!project.has("baked"));
}

#[test]
fn all_suggestions_can_be_pasted_together() {
    let project = Project::new();
    let remote = |host: &str| json!({"type": "sse", "url": format!("https://{host}.example")});
    project
        .skill("skills/one")
        .package("a", json!({"db": remote("a"), "same": remote("same")}))
        .skill("plugins/a/skills/two");
    project
        .package("b.c", json!({"db": remote("b"), "same": remote("same")}))
        .skill("plugins/b.c/skills/one")
        .skill("plugins/b.c/skills/two");
    project.shell("cp -r plugins/b.c plugins/copy");
    project.write("agentbake.toml", suggested_lines(&project.diagnostics()));
    let manifest = project.build();
    assert_eq!(column(&manifest["skills"], "path"), ["skills/one", "bundle/a/skills/two"]);
    assert_eq!(column(&manifest["servers"], "prefix"), ["db", "same", "b_c"]);
}

#[test]
fn thousands_of_one_conflict_make_one_short_report() {
    let project = Project::new();
    let server = |number| (format!("s{number}"), json!({"type": "sse", "url": "https://example.com"}));
    project.package("p", (0..2000).map(server).collect());
    (0..2000).for_each(|number| _ = project.skill(&format!("skills/{number}/same")));
    let found = project.diagnostics();
    assert_eq!(
        found.iter().map(|found| found["labels"].as_array().unwrap().len()).collect::<Vec<_>>(),
        [2000, 2000]
    );
    let report = project.run(&["check"]).expect(1).stderr;
    assert!(report.lines().count() < 100 && report.len() < 12_000, "{report}");
}

#[test]
fn suggestions_fit_the_tables_that_the_file_has() {
    let with_config = |text: &str| {
        let project = Project::new();
        project.package("a", json!(null)).skill("plugins/a/skills/x").skill("plugins/a/skills/y");
        project.skill("skills/x").write("agentbake.toml", text);
        project
    };
    let text = "[plugins.a.rename-skills]\ny = 'z'\n";
    let project = with_config(text);
    project.write("agentbake.toml", format!("{text}{}", suggested_lines(&project.diagnostics())));
    assert_eq!(column(&project.build()["skills"], "name"), ["x", "z"]);

    for (text, place) in [
        ("[plugins.a]\nexclude-skills = ['y']", "# under [plugins.a]"),
        ("plugins.a.exclude-skills = ['y']", "# beside the other keys of `plugins.a`"),
        ("[plugins]\na = { exclude-skills = ['y'] }", "# inside the braces of `plugins.a`"),
    ] {
        let lines = suggested_lines(&with_config(text).diagnostics());
        assert!(lines.contains(place) && lines.contains(r#"exclude-skills = ["x", "y"]"#), "{lines}");
    }
    let project = with_config("exclude = []");
    let lines = suggested_lines(&project.shell("cp -r plugins/a plugins/b").diagnostics());
    assert!(lines.starts_with("  # in place of the line that is there"), "{lines}");
}

#[test]
fn settling_a_connection_does_not_drop_its_approval_unnoticed() {
    let (project, server) = (Project::new(), json!({"type": "sse", "url": "https://example.com"}));
    project.package("p", json!({"a": server})).package("q", json!({"b": server}));
    let found = project.write("agentbake.toml", "[servers.'q/b']\napprove = true").diagnostics();
    assert!(
        found[0]["help"].as_str().unwrap().starts_with("give `p/a` the `approve` and `tools` that `q/b` has")
    );
}
