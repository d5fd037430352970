//! Public Agent Plugins packages, and the specification's own cases and schemas.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Project, SCHEMAS, column, folders, repository, suggested_lines};

fn rows(path: &Path) -> Vec<Vec<String>> {
    std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .skip(1)
        .map(|line| line.split('\t').map(str::to_owned).collect())
        .collect()
}

fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

/// A project whose one plugin is a link to `package`.
fn around(package: &Path) -> Project {
    let project = Project::new();
    std::fs::create_dir(project.root.join("plugins")).unwrap();
    std::os::unix::fs::symlink(package.canonicalize().unwrap(), project.root.join("plugins/it")).unwrap();
    project
}

fn server_names(manifest: &Value) -> Vec<&str> {
    column(&manifest["servers"], "id").iter().map(|id| id.split_once('/').unwrap().1).collect()
}

pub fn each_package_builds_to_its_expected_skills_and_servers(corpus: &Path) {
    let expected = rows(&corpus.join("expected.tsv"));
    assert_eq!(expected.len(), folders(&corpus.join("agent-plugins")).len());
    for row in expected {
        let manifest = around(&corpus.join("agent-plugins").join(&row[0])).build();
        let found = [
            column(&manifest["plugins"], "name"),
            column(&manifest["skills"], "name"),
            server_names(&manifest),
        ];
        assert_eq!(found.map(|names| names.join(",")), row[1..4], "{}", row[0]);
    }
}

pub fn together_they_report_the_known_conflicts_and_build_once_the_lines_are_pasted(corpus: &Path) {
    let project = Project::new();
    let diagnostics = project.copy(&corpus.join("agent-plugins"), "plugins").diagnostics();
    let mut found = Vec::new();
    for conflict in diagnostics.iter().filter(|found| found["severity"] == "error") {
        let plugins: BTreeSet<_> =
            column(&conflict["labels"], "path").iter().map(|path| path.split('/').nth(1).unwrap()).collect();
        found.push((conflict["code"].as_str().unwrap(), Vec::from_iter(plugins).join(",")));
    }
    let code = |kind: &str| match kind {
        "identical connection" => "identical-connection",
        "plugin name" => "duplicate-plugin",
        "server name" => "duplicate-prefix",
        _ => "duplicate-skill",
    };
    let mut expected: Vec<_> =
        rows(&corpus.join("collisions.tsv")).iter().map(|row| (code(&row[0]), row[2].clone())).collect();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);

    let manifest = project.write("agentbake.toml", suggested_lines(&diagnostics)).build();
    let kept = rows(&corpus.join("expected.tsv")).into_iter().filter(|row| !row[0].contains("--"));
    let skills: BTreeSet<String> =
        kept.flat_map(|row| row[2].split_terminator(',').map(str::to_owned).collect::<Vec<_>>()).collect();
    assert_eq!(column(&manifest["skills"], "name"), Vec::from_iter(&skills));
}

pub fn the_conformance_cases_load_what_they_expect(corpus: &Path) {
    for case in folders(&corpus.join("conformance/kuralle")) {
        let (project, expected) =
            (around(&case.join("plugin")), read_json(&case.join("expected.json")).unwrap());
        let run = project.run(&["build", "--format", "json"]);
        assert_eq!(run.status == 0, expected["ok"], "{case:?}");
        let origin = |found: &Value| {
            found["labels"][0]["path"].as_str().unwrap().trim_start_matches("plugins/it/").to_owned()
        };
        // The other client has no lints about a package's missing files.
        let reported = run.diagnostics().into_iter().filter(|found| found["code"] != "missing-path");
        let origins = column(&expected["diagnostics"], "origin").into_iter().map(str::to_owned);
        assert_eq!(
            reported.map(|found| origin(&found)).collect::<BTreeSet<_>>(),
            origins.collect(),
            "{case:?}"
        );
        if run.status == 0 {
            let manifest = project.json("baked/manifest.json");
            for (key, loaded) in
                [("skills", column(&manifest["skills"], "name")), ("mcpServers", server_names(&manifest))]
            {
                assert!(expected[key].is_null() || expected[key] == json!(loaded), "{case:?}: {loaded:?}");
            }
        }
    }
}

/// `document` with one value, anywhere in it, replaced, removed or added.
fn mutations(document: &Value, values: &[Value]) -> Vec<Value> {
    let mut all = values.to_vec();
    match document {
        Value::Object(members) => {
            let with = |key: &str, value: Value| {
                json!(members.clone().into_iter().chain([(key.to_owned(), value)]).collect::<Value>())
            };
            for (key, value) in members {
                all.extend(mutations(value, values).into_iter().map(|value| with(key, value)));
                all.push(members.clone().into_iter().filter(|(other, _)| other != key).collect());
            }
            all.extend(
                ["other", "url", "cwd", "command", "PLUGIN_ROOT", "PLUGIN_DATA"]
                    .map(|key| with(key, json!("./a"))),
            );
        }
        Value::Array(items) => {
            all.extend(items.iter().flat_map(|item| mutations(item, values)).map(|item| json!([item])))
        }
        _ => {}
    }
    all
}

pub fn our_schemas_agree_with_the_official_ones(corpus: &Path) {
    let texts = [
        "",
        "a",
        "A",
        "a_b",
        "é",
        "stdio",
        "sse",
        "streamable-http",
        "http",
        ".",
        "./",
        "../a",
        "${PLUGIN_ROOT}",
        "${PLUGIN_ROOT}x",
        "${PLUGIN_DATA}/a",
        "x${PLUGIN_DATA}",
    ];
    let mut values = vec![
        json!(null),
        json!(1),
        json!(true),
        json!([]),
        json!([1]),
        json!({}),
        json!({"a": 1}),
        json!({"a": {}}),
        json!("a".repeat(64)),
        json!("a".repeat(65)),
    ];
    values.extend(texts.map(Value::from));
    for name in ["plugin", "mcp"] {
        let validator = |folder: &Path| {
            jsonschema::validator_for(&read_json(&folder.join(format!("{name}.schema.json"))).unwrap())
                .unwrap()
        };
        let (ours, official) =
            (validator(&repository("compiler/schemas")), validator(&corpus.join("spec/agent-plugins")));
        let cases = folders(&corpus.join("conformance/kuralle")).into_iter().map(|case| case.join("plugin"));
        let documents = folders(&corpus.join("agent-plugins"))
            .into_iter()
            .chain(cases)
            .filter_map(|package| read_json(&package.join(format!("{name}.json"))));
        let mut documents: Vec<Value> = documents
            .flat_map(|document| mutations(&document, &values).into_iter().chain([document]))
            .collect();
        // Every name of up to six characters from a letter, a hyphen and a dot.
        let spelled = |length: u32, number: usize| {
            (0..length).map(|place| ['a', '-', '.'][number / 3_usize.pow(place) % 3]).collect::<String>()
        };
        let names =
            (1..=6).flat_map(|length| (0..3_usize.pow(length)).map(move |number| spelled(length, number)));
        documents.extend(
            names.map(|name| json!({"$schema": format!("{}/plugin.schema.json", SCHEMAS), "name": name})),
        );
        let valid = documents.iter().filter(|document| official.is_valid(document)).count();
        assert!(valid > 500 && documents.len() - valid > 500, "{name}: {valid} of {}", documents.len());
        for document in documents {
            assert_eq!(ours.is_valid(&document), official.is_valid(&document), "{document}");
        }
    }
}
