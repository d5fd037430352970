//! Seeded, so that a failure repeats. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` run more of them.

use agentbake_compiler::{Mode, Options, build, compile};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::harness::{Project, SCHEMAS, assert_same, sample, tree};

fn config(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (cases, RngSeed::Fixed(1));
    }
    config
}

/// Names are few, so that files, folders and skills keep taking each other's places.
fn edit() -> impl Strategy<Value = String> {
    let path = || {
        (
            select(&["skills", "plugins/acme", "plugins/acme/skills"]),
            prop::collection::vec(select(&["a", "b"]), 1..4),
        )
    };
    let path = || path().prop_map(|(root, names)| format!("{root}/{}", names.join("/")));
    prop_oneof![
        (path(), 0..3).prop_map(|(path, text)| format!("mkdir -p $(dirname {path}); rm -rf {path}; echo {text} > {path}")),
        path().prop_map(|path| format!("rm -rf {path}; mkdir -p {path}; printf -- '---\\nname: %s\\ndescription: D\\n---\\n' $(basename {path}) > {path}/SKILL.md")),
        path().prop_map(|path| format!("rm -rf {path}")),
        path().prop_map(|path| format!("chmod +x {path}")),
        (path(), path()).prop_map(|(from, to)| format!("mv {from} {to}")),
        select(&["", "backends = [\"adk\"]", "include-skills = false", "plugins.acme.enabled = false"]).prop_map(|line| format!("echo '{line}' > agentbake.toml")),
    ]
}

/// A sound file of each kind, by its path.
fn seeds() -> Vec<(&'static str, String)> {
    let local = json!({"type": "stdio", "command": "./a", "args": ["${PLUGIN_ROOT}/é", "--token", "${T:-x}"], "env": {"A": "b"}, "cwd": "./"});
    let servers = json!({"a": local, "b": {"type": "sse", "url": "https://example.com/?a=${B}", "headers": {"A": "Bearer ${C}"}}});
    vec![
        ("skills/a/SKILL.md", "---\nname: a\ndescription: >\n  Déjà \"vu\" #1\nmetadata: &m {a: [1, 'b']}\nx: *m\n---\nSee [it](a.md).\n".to_owned()),
        ("plugins/p/plugin.json", format!("{:#}", json!({"$schema": format!("{SCHEMAS}/plugin.schema.json"), "name": "p", "author": {"name": "É"}, "keywords": ["a"]}))),
        ("plugins/p/mcp.json", format!("{:#}", json!({"$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": servers}))),
        ("plugins/v/.claude-plugin/plugin.json", format!("{:#}", json!({"name": "v", "skills": ["./"], "mcpServers": servers}))),
        ("mcp/j.json", format!("{:#}", json!({"mcpServers": servers}))),
        ("mcp/t.toml", "command = 'é'\nargs = ['${A:-b}', 1]\n[env]\nTOKEN = \"${T}\"\n".to_owned()),
        ("mcp/y.py", "import os\nfrom pathlib import Path\nA = {'é': f\"{os.getenv('A', 'b')}${B}\"}\n@require_human_approval(tools=['x'])\ndef client():\n    return MCPClient.stdio('y', *[str(Path(__file__).parent / 'a')], env={**A})\n".to_owned()),
        ("agentbake.toml", "name = 'n'\nexclude = ['mcp']\n[plugins.p]\nrename-skills = { a = 'b' }\n[servers.'p/b']\napprove = ['x']\nheaders = { A = '${A}' }\n[lints]\ncut-value = 'deny'\n".to_owned()),
    ]
}

const PIECES: [&str; 30] = [
    "", "\n", "\r", "\r\n", "\t", " ", "\0", "\u{1b}", "\u{feff}", "\u{202e}", "é", "𝄞", "---", ": ", " #",
    "\"", "'", "\\", "${", "}", "{", "[", "]", ",", "*", "&", "=", "token=", "://a:b@", "..",
];

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn any_sequence_of_edits_and_rebuilds_equals_a_clean_build(edits in prop::collection::vec(edit(), 1..10)) {
        let project = sample();
        let bake = |out: &str| build(&project.root, &Options { out: Some(project.root.join(out)), ..Options::default() }, Mode::Write).unwrap().compilation.is_ok();
        prop_assert!(bake("baked"));
        for edit in edits {
            let before = tree(&project.root.join("baked"));
            project.shell(&format!("({edit}) 2>/dev/null || true; rm -rf clean"));
            let is_sound = bake("clean");
            prop_assert_eq!(bake("baked"), is_sound);
            assert_same(&if is_sound { tree(&project.root.join("clean")) } else { before }, &tree(&project.root.join("baked")));
        }
    }

    #[test]
    fn the_order_of_keys_changes_nothing(
        keys in Just(vec![r#""command": "a""#, r#""args": ["x", "y"]"#, r#""timeout": 3"#, r#""cwd": "w""#, r#""prefix": "p""#]).prop_shuffle(),
        env in Just(vec![r#""A": "1""#, r#""b": "${B}""#, r#""C": "${A}""#]).prop_shuffle(),
        tools in Just(vec!["'t'", "'u'", "'v'"]).prop_shuffle(),
        flipped: bool,
    ) {
        let bake = |keys: &[&str], env: &[&str], tools: &[&str], flipped: bool| {
            let project = Project::new();
            let mut servers = [format!("\"a\": {{\"env\": {{{}}}, {}}}", env.join(","), keys.join(",")), "\"b\": {\"command\": \"b\"}".to_owned()];
            let mut tables = [format!("[servers.a]\napprove = [{}]\n", tools.join(",")), "[servers.b]\nrequired = true\n".to_owned()];
            if flipped {
                servers.reverse();
                tables.reverse();
            }
            project.write("mcp/all.json", format!("{{\"mcpServers\": {{{}}}}}", servers.join(","))).write("agentbake.toml", tables.concat()).build();
            tree(&project.root.join("baked"))
        };
        let sorted = |items: &[&'static str]| Vec::from_iter(items.iter().copied().collect::<std::collections::BTreeSet<_>>());
        assert_same(&bake(&keys, &env, &tools, flipped), &bake(&sorted(&keys), &sorted(&env), &sorted(&tools), false));
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn no_input_panics_and_every_span_lies_inside_its_file(
        (path, text) in select(seeds()),
        cuts in prop::collection::vec((any::<Index>(), 0..6_usize, select(&PIECES[..])), 1..5),
        is_shown in prop::bool::weighted(0.1),
    ) {
        let mut bytes = text.into_bytes();
        for (at, length, piece) in cuts {
            let start = at.index(bytes.len());
            bytes.splice(start..(start + length).min(bytes.len()), piece.bytes());
        }
        let project = Project::new();
        project.package("p", json!(null)).write(path, &bytes);
        for label in compile(&project.root, &Options::default()).unwrap().diagnostics.iter().flat_map(|found| &found.labels) {
            let file = std::fs::read(project.root.join(label.span.path())).unwrap_or_default();
            let text = String::from_utf8_lossy(&file);
            let (start, end) = (label.span.start(), label.span.end());
            let fits = |line: usize, column: usize| text.split('\n').nth(line - 1).is_some_and(|text| column <= text.chars().count() + 1);
            prop_assert!(fits(start.line, start.column) && fits(end.line, end.column), "{:?}", label);
        }
        if is_shown {
            let run = project.run(&["check"]);
            prop_assert!([0, 1].contains(&run.status) && !run.stderr.contains(['\u{1b}', '\u{202e}', '\0', '\r']), "{:?}", run);
        }
    }
}
