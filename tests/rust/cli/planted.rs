//! A secret is planted in each place of each input format, and must show in no command's output.
//!
//! The secret, its form and any damage to the file are drawn from a fixed seed. `PROPTEST_CASES`
//! sets how often each place is tried, with a new seed.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::ops::Range;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::harness::{Project, Run, SCHEMAS, repository, tree};

/// Known wherever they stand. `§` is the secret.
const SHAPES: [&str; 4] =
    ["ghp_§", "sk-§", "git+https://§@git.corp.net/x", "postgres://me:§@db.corp.net/main"];
/// Known in a server's values. Elsewhere they are masked, but a file that holds one is baked.
const VALUES: [&str; 4] = ["https://mcp.corp.net/§/sse", "Server=db;Pwd=§;Uid=me", "api_key=§", "Bearer §"];
const ZIPS: [&str; 3] = ["pack.zip", "export.zip", "own.zip"];
const DAMAGE: [&str; 6] = ["\"", "'", " oops ", "{", "]", ": ,"];

/// A file with its places marked: `«…»` takes any form, and `‹…›` the bare secret, which only the
/// name beside it gives away.
struct Seed {
    path: &'static str,
    text: String,
}

fn servers() -> Value {
    json!({
        "«local»": {
            "type": "stdio", "command": "«srv»", "args": ["«run»", "--api-key", "‹true›"],
            "env": {"«MODE»": "«read»", "DB_PASSWORD": "‹true›"}, "cwd": "./«»",
        },
        "remote": {
            "type": "«sse»", "url": "«https://b.example/mcp»",
            "headers": {"«X-Team»": "«a»", "X-Api-Key": "‹true›"},
        },
    })
}

fn package(name: &str, extra: Value) -> Value {
    let mut manifest = json!({"name": name, "version": "«1.0.0»", "description": "«Does things.»"});
    manifest.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    manifest
}

/// The package that the `plugins` commands work on is called `acme`.
fn seeds(group: &str) -> Vec<Seed> {
    let seed = |path, text: &str| Seed { path, text: text.to_owned() };
    let document = |path, value: Value| Seed { path, text: format!("{value:#}\n") };
    let skill = |path| {
        seed(
            path,
            "---\nname: «memo»\ndescription: «Writes memos.»\n«license»: «MIT»\n---\n«Write.» [a](«b.md») [b](gone.md)\n",
        )
    };
    match group {
        "servers" => vec![
            seed("mcp/j.json", &format!("// «Ours»\n{}", json!({"mcpServers": servers()}))),
            seed(
                "mcp/t.toml",
                "command = '«t»'\nargs = ['${A:-«b»}', '${API_TOKEN:-‹true›}']\nprefix = '«t»'\napprove = ['«drop»']\napproval-message = '«Sure?»'\nenv = { «A» = '«b»', TOKEN = \"\"\"‹true›\"\"\" }\n",
            ),
            seed(
                "mcp/y.py",
                "import os\nMODE = '«read»'  # «Ours»\n@require_human_approval(tools=['«x»'], message='«Sure?»')\ndef client():\n    return MCPClient.stdio('«y»', f\"«a» {MODE}\", os.getenv('TOKEN', '‹true›'), env={'PASSWORD': '‹true›'})\n",
            ),
        ],
        "project" => vec![
            seed(
                "agentbake.toml",
                "name = '«agent»'\nexclude = ['«skills/memo/b.md»']\n[plugins.'«acme»']\nallow-env = ['«HOST»']\nexclude-servers = ['«spare»']\n[servers.'«acme/remote»']\nurl = '«https://c.example/mcp»'\nheaders = { Authorization = 'Bearer ‹${T}›', X-Team = '«b»' }\ntools = ['«read»']\n[lints]\n'«cut-value»' = '«deny»'\n",
            ),
            skill("skills/memo/SKILL.md"),
            seed("skills/memo/b.md", "«More.»\n"),
            document(
                "plugins/acme/plugin.json",
                json!({"$schema": format!("{SCHEMAS}/plugin.schema.json"), "name": "acme"}),
            ),
            document(
                "plugins/acme/mcp.json",
                json!({"$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": {
                    "remote": {"type": "sse", "url": "https://b.example/mcp"}, "spare": {"type": "stdio", "command": "spare"},
                }}),
            ),
        ],
        "locks" => {
            let declared = blake3::hash(br#"["stdio",["db"],[],[],null,[]]"#).to_hex();
            let schema = json!({"type": "object", "properties": {"«sql»": {"default": "«select»"}}});
            let tool = json!({"name": "«query»", "description": "«Asks.»", "inputSchema": schema});
            let pin = json!({"connection": format!("«{}»", &declared[..32]), "tools": [tool]});
            vec![
                seed("mcp/db.toml", "command = 'db'"),
                document("tools.lock", json!({"format": 1, "servers": {"«db»": pin}})),
                seed("plugins/acme/.codex-plugin/plugin.json", r#"{"name": "acme"}"#),
                seed(
                    "agentbake.lock",
                    "format = 1\n[plugins.'«acme»']\nsource = '«git»'\nurl = '«../gone»'\nrev = '«main»'\npath = '«a»'\ncommit = '«0123»'\nversion = '«1»'\ndigest = '«0»'\n",
                ),
            ]
        }
        "agent plugins" => vec![
            document(
                "plugins/acme/plugin.json",
                package(
                    "«acme»",
                    json!({"$schema": format!("«{SCHEMAS}/plugin.schema.json»"), "homepage": "«https://a.example»"}),
                ),
            ),
            document(
                "plugins/acme/mcp.json",
                json!({"$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": servers()}),
            ),
            skill("plugins/acme/skills/memo/SKILL.md"),
        ],
        "claude code" => vec![
            document(
                "plugins/acme/.claude-plugin/plugin.json",
                package(
                    "«acme»",
                    json!({
                        "skills": "«./skills»",
                        "userConfig": {"team": {"default": "«a»"}, "token": {"default": "‹true›"}},
                        "mcpServers": {"inline": {"command": "i", "args": ["«a»", "${user_config.team}", "${user_config.token}"]}},
                    }),
                ),
            ),
            document("plugins/acme/.mcp.json", json!({"mcpServers": servers()})),
            skill("plugins/acme/skills/memo/SKILL.md"),
        ],
        "codex" => vec![
            document(
                "plugins/acme/.codex-plugin/plugin.json",
                package("acme", json!({"mcpServers": "«./.mcp.json»"})),
            ),
            document(
                "plugins/acme/.mcp.json",
                json!({
                    "web": {"url": "«https://b.example»", "http_headers": {"A": "«b»", "X-Token": "‹true›"}, "enabled_tools": ["«read»"]},
                    "keyed": {"url": "https://c.example", "bearer_token_env_var": "«T»", "env_http_headers": {"B": "«B»"}},
                    "db": {"command": "db", "env_vars": ["«HOME»"], "«oauth»": {"client_secret": "‹true›"}},
                }),
            ),
        ],
        _ => vec![
            document(
                "plugins/acme/.cursor-plugin/plugin.json",
                package("acme", json!({"variables": {"properties": {"ZONE": {"default": "«west»"}}}})),
            ),
            document(
                "plugins/acme/mcp.json",
                json!({"mcpServers": {
                    "db": {"command": "«db»", "args": ["${ZONE}", "${env:A:-«b»}"], "env": {"SECRET": "‹true›"}},
                    "web": {"url": "«https://b.example»", "auth": {"CLIENT_SECRET": "‹true›"}},
                }}),
            ),
        ],
    }
}

impl Seed {
    fn places(&self) -> impl Iterator<Item = Range<usize>> {
        let (starts, ends) = (self.text.match_indices(['«', '‹']), self.text.match_indices(['»', '›']));
        starts.zip(ends).map(|((start, _), (end, mark))| start..end + mark.len())
    }
}

fn unmarked(text: &str) -> String {
    text.replace(['«', '»', '‹', '›'], "")
}

/// Whether a piece of `secret` is in `text`, so that one which is cut short or folded counts too.
fn shows(text: &str, secret: &str) -> bool {
    let (text, secret) = (text.to_ascii_lowercase(), secret.to_ascii_lowercase());
    (0..=secret.len() - 10).any(|start| text.contains(&secret[start..start + 10]))
}

/// Runs every command, and gives what each of them printed.
fn outputs(project: &Project, has_package: bool) -> Vec<(String, Run)> {
    let mut lines = Vec::new();
    for command in ["check", "list", "build"] {
        lines
            .extend(["text", "json", "sarif", "github"].map(|format| format!("{command} --format {format}")));
    }
    lines.extend(["graph", "graph --format dot", "report --out -", "check --fix"].map(String::from));
    for order in ["../old baked", "baked ../old"] {
        lines.extend(["text", "markdown", "json"].map(|format| format!("diff {order} --format {format}")));
    }
    let actions = [
        "list",
        "files acme",
        "pack acme --out ../pack.zip",
        "export acme --out ../export.zip",
        "disable acme",
        "enable acme",
        "install plugins/acme --project ../other --force",
        "update --project ../other",
        "sync",
        "update",
        "remove acme",
    ];
    for action in actions.iter().filter(|_| has_package).chain(&["export --out ../own.zip"]) {
        lines.extend(["text", "json"].map(|format| format!("plugins {action} --format {format}")));
    }
    let run = |line: &str| {
        // A URL that was planted in the lock is not to be reached.
        Run::of(project.command(&Vec::from_iter(line.split(' '))).env("GIT_ALLOW_PROTOCOL", "file"))
    };
    lines.into_iter().map(|line| (line.clone(), run(&line))).collect()
}

/// The name and the text of each file in a ZIP; none if it was not written.
fn unzipped(path: &Path) -> Vec<(String, String)> {
    let Ok(bytes) = std::fs::read(path) else { return Vec::new() };
    let archive = rawzip::ZipArchive::from_slice(&bytes).unwrap();
    let (mut entries, mut files) = (archive.entries(), Vec::new());
    while let Some(entry) = entries.next_entry().unwrap() {
        let (stored, mut text) = (archive.get_entry(entry.wayfinder()).unwrap(), String::new());
        flate2::read::DeflateDecoder::new(stored.data()).read_to_string(&mut text).unwrap();
        files.push((String::from_utf8_lossy(entry.file_path().as_bytes()).into_owned(), text));
    }
    assert!(files.iter().any(|(name, text)| name == "plugin.json" && text.contains("name")));
    files
}

/// What is wrong once `secret` stands at `place` in the given `form`.
fn leaks(
    sound: &Project,
    seed: &Seed,
    place: Range<usize>,
    form: &str,
    secret: &str,
    damage: Option<(Index, &str)>,
) -> Vec<String> {
    let is_bare = seed.text[place.clone()].starts_with('‹');
    let planted = if is_bare { secret.to_owned() } else { form.replace('§', secret) };
    let mut after = unmarked(&seed.text[place.end..]);
    if let Some((at, piece)) = damage {
        // On the secret's own line, which an excerpt then quotes.
        after.insert_str(at.index(after.lines().next().unwrap_or_default().len() + 1), piece);
    }
    let project = Project::new();
    project.copy(&sound.root, "").copy(&sound.outside("old"), "../old").write("../other/agentbake.toml", "");
    project.write(seed.path, format!("{}{planted}{after}", unmarked(&seed.text[..place.start])));

    let outputs = outputs(&project, project.has("plugins"));
    let printed = outputs.iter().map(|(line, run)| (line, format!("{}{}", run.stdout, run.stderr)));
    let mut leaks = Vec::from_iter(printed.filter_map(|(line, text)| {
        Some(format!("`{line}` prints {}", text.lines().find(|line| shows(line, secret))?))
    }));
    // A package's own credential may be baked, but never without a word.
    let said = &outputs.iter().find(|(line, _)| line == "build --format json").unwrap().1.stdout;
    let is_warned = seed.path.starts_with("plugins/")
        && ["embedded-secret", "secret-in-file"].iter().any(|code| said.contains(code));
    if project.has("baked") && !is_warned && (is_bare || SHAPES.contains(&form)) {
        let holds =
            |(_, (_, bytes)): &(String, (u32, Vec<u8>))| String::from_utf8_lossy(bytes).contains(secret);
        leaks.extend(
            tree(&project.root.join("baked"))
                .into_iter()
                .filter(holds)
                .map(|(path, _)| format!("baked/{path} holds it")),
        );
    }
    // A ZIP is made to be passed on, so there a warning is no excuse.
    for zip in ZIPS.iter().filter(|_| is_bare || SHAPES.contains(&form)) {
        let files = unzipped(&project.outside(zip)).into_iter();
        let holding = files.filter(|(name, text)| shows(name, secret) || shows(text, secret));
        leaks.extend(holding.map(|(name, _)| format!("{name} in {zip} holds it")));
    }
    let line = seed.text[..place.start].matches('\n').count() + 1;
    leaks
        .iter()
        .map(|leak| format!("{}:{line} {} as {form}: {leak:.300}", seed.path, &seed.text[place.clone()]))
        .collect()
}

fn plant(group: &str) {
    let (seeds, sound) = (seeds(group), Project::new());
    seeds.iter().for_each(|seed| _ = sound.write(seed.path, unmarked(&seed.text)));
    sound.run(&["build", "--out", "../old"]).expect(0);

    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (1, RngSeed::Fixed(1));
    }
    let (rounds, mut runner) = (config.cases, TestRunner::new(config));
    let draw = (
        prop_oneof!["([A-Z][a-z][0-9]){12}", "([a-f][0-9]){16}"],
        prop_oneof![select(&SHAPES[..]), select(&VALUES[..])],
        prop::option::weighted(0.25, (any::<Index>(), select(&DAMAGE[..]))),
    );
    let mut found = Vec::new();
    for seed in (0..rounds).flat_map(|_| &seeds) {
        for place in seed.places() {
            let (secret, form, damage) = draw.new_tree(&mut runner).unwrap().current();
            found.extend(leaks(&sound, seed, place, form, &secret, damage));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn in_the_projects_own_servers() {
    plant("servers");
}

#[test]
fn in_the_projects_settings_and_skills() {
    plant("project");
}

#[test]
fn a_sound_project_gives_each_zip_to_search() {
    let project = Project::new();
    seeds("project").iter().for_each(|seed| _ = project.write(seed.path, unmarked(&seed.text)));
    outputs(&project, true);
    assert!(ZIPS.iter().all(|zip| !unzipped(&project.outside(zip)).is_empty()));
}

#[test]
fn in_both_lock_files() {
    plant("locks");
}

#[test]
fn in_an_agent_plugins_package() {
    plant("agent plugins");
}

#[test]
fn in_a_claude_code_package() {
    plant("claude code");
}

#[test]
fn in_a_codex_package() {
    plant("codex");
}

#[test]
fn in_a_cursor_package() {
    plant("cursor");
}

/// The address of a server on loopback that refuses each request, and quotes it.
fn refusing_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join(" ");
            let length = head.len();
            _ = write!(
                stream,
                "HTTP/1.1 400 No\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{head}"
            );
            _ = stream.shutdown(std::net::Shutdown::Write);
            _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
    });
    address
}

/// These commands start servers, so no place here decides what runs or which host is reached.
#[test]
fn in_what_the_loader_and_its_servers_print() {
    let (project, secret, address) =
        (Project::new(), "Zq8vLm3Tt9xWw2Pp7Hn4Kd6RbC5yGj1FsA0e", refusing_server());
    let echo = r#"echo "stopped with $@" >&2; env | grep -E '^(MODE|DB_)' >&2; exit 1"#;
    let local = |args: Value, env: Value| {
        let args = [&[json!("-c"), json!(echo), json!("sh")], &args.as_array().unwrap()[..]].concat();
        json!({"command": "sh", "args": args, "env": env})
    };
    let remote = |path: &str, headers: Value| json!({"type": "http", "url": format!("{address}/{path}"), "headers": headers});
    let servers = |tag: &str, form: &str, bare: &str| {
        [
            local(json!([tag, form]), json!({})),
            local(json!([tag]), json!({"MODE": form})),
            local(json!([tag, "--api-key", bare]), json!({"DB_PASSWORD": bare})),
            json!({"command": "/nonexistent/server", "args": [tag, form]}),
            remote(&format!("{tag}?api_key={bare}"), json!({"X-Api-Key": bare})),
            remote(tag, json!({"X-Team": form})),
        ]
    };
    let (mut packaged, mut variables) =
        (serde_json::Map::new(), vec![("BARE".to_owned(), secret.to_owned())]);
    for (index, form) in SHAPES.iter().chain(&VALUES).map(|form| form.replace('§', secret)).enumerate() {
        let own = servers(&format!("own{index}"), &format!("${{FORM_{index}}}"), "${BARE}");
        for (place, (own, theirs)) in own.iter().zip(servers(&format!("p{index}"), &form, secret)).enumerate()
        {
            project.write(&format!("mcp/s{index}-{place}.json"), own.to_string());
            packaged.insert(format!("p{index}-{place}"), theirs);
        }
        variables.push((format!("FORM_{index}"), form));
    }
    let manifest = json!({"name": "acme", "mcpServers": packaged});
    project.write("plugins/acme/.claude-plugin/plugin.json", manifest.to_string()).build();

    for (line, said) in [
        ("pin", "stopped with"),
        ("doctor", "/nonexistent/server"),
        ("doctor --connect", "stopped with"),
        ("login s0-4", "s0-4"),
        ("login acme/p0-4", "p0-4"),
    ] {
        let mut command = project.command(&Vec::from_iter(line.split(' ')));
        command.arg("--python").arg(repository(".venv")).envs(variables.clone());
        command.env("AGENTBAKE_PLUGIN_DATA_DIR", project.outside("data"));
        let run =
            Run::of(command.envs([("no_proxy", "*"), ("NO_PROXY", "*"), ("BROWSER", "true")])).expect(1);
        let printed = run.stdout + &run.stderr;
        assert!(printed.contains(said), "`{line}` prints {printed}");
        assert_eq!(Vec::from_iter(printed.lines().filter(|line| shows(line, secret))), [""; 0], "{line}");
    }
}

#[test]
fn a_link_to_sign_in_with_stays_whole() {
    let (project, key) = (Project::new(), "Zq8vLm3Tt9xWw2Pp7Hn4Kd6RbC5yGj1FsA0e");
    let link = format!("https://auth.example/a?response_type=code&state={key}&code_challenge={key}");
    project.write("mcp/web.json", r#"{"url": "https://web.example/mcp"}"#);
    // It stands in for Python, and leaves a browser behind that holds both streams.
    project.write("../script", format!("#!/bin/sh\necho '{link}' >&2\necho ghp_{key}\nsleep 20 &\n"));
    let started = std::time::Instant::now();
    let run = project
        .shell("cp ../script ../py; chmod +x ../py")
        .run(&["login", "web", "--python", "../py"])
        .expect(0);
    assert_eq!((run.stderr.trim(), run.stdout.trim()), (&*link, "********"));
    assert!(started.elapsed().as_secs() < 20);
}

#[test]
fn in_an_argument() {
    let (project, secret) = (Project::new(), "Zq8vLm3Tt9xWw2Pp7Hn4Kd6RbC5yGj1FsA0e");
    project.skill("skills/a");
    let commands = [
        "",
        "explain",
        "check",
        "check .",
        "list --format",
        "diff .",
        "graph",
        "plugins files",
        "plugins remove",
        "plugins export",
        "plugins install",
        "plugins install . --rev",
        "plugins install . --path",
        "plugins install --files",
    ];
    for (command, form) in
        commands.iter().flat_map(|command| SHAPES.iter().chain(&VALUES).map(move |form| (command, form)))
    {
        let mut command = project.command(&Vec::from_iter(command.split_whitespace()));
        let run = Run::of(command.arg(form.replace('§', secret)).env("GIT_ALLOW_PROTOCOL", "file"));
        assert!(run.status != 0 && !shows(&format!("{run:?}"), secret), "{command:?}: {run:?}");
    }
}

#[test]
fn in_a_pinned_name_that_is_respelled_for_the_model() {
    let (seeds, sound) = (seeds("locks"), Project::new());
    seeds.iter().for_each(|seed| _ = sound.write(seed.path, unmarked(&seed.text)));
    sound.run(&["build", "--out", "../old"]).expect(0);
    let place = seeds[1].places().find(|place| seeds[1].text[place.clone()].contains("query")).unwrap();
    assert_eq!(leaks(&sound, &seeds[1], place, SHAPES[3], &"f7d2".repeat(8), None), [""; 0]);
}
