//! A project that exists only in memory compiles as it does from the disk.
#![expect(clippy::disallowed_methods, reason = "it writes the copy to compare with")]

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, ErrorKind::NotFound};
use std::path::{Path, PathBuf};

use agentbake_backends::artifact::{paths, plan};
use agentbake_compiler::source::{FileSystem, Found, Kind, Next, Stat, Stream};
use agentbake_compiler::{Compilation, Options, compile, compile_in};
use agentbake_ir::Code;

const ROOT: &str = "/no/such/project";

struct Memory(BTreeMap<PathBuf, &'static str>);

impl Memory {
    /// False once the walk is to stop.
    fn visit(&self, location: &Path, depth: usize, visit: &mut dyn FnMut(Found<'_>) -> Next) -> bool {
        match visit(Found { location, is_link: false, kind: self.stat(location).map(|stat| stat.kind) }) {
            Next::Continue if depth > 0 => {
                let names = self.names(location).unwrap_or_default();
                names.iter().all(|name| self.visit(&location.join(name), depth - 1, visit))
            }
            next => !matches!(next, Next::Stop),
        }
    }
}

impl FileSystem for Memory {
    fn names(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = self.0.keys().filter_map(|path| path.strip_prefix(folder).ok()?.iter().next()?.to_str());
        let names: BTreeSet<String> = names.map(str::to_owned).collect();
        if names.is_empty() { Err(NotFound.into()) } else { Ok(Vec::from_iter(names)) }
    }

    fn walk(&self, start: &Path, depth: usize, visit: &mut dyn FnMut(Found<'_>) -> Next) {
        self.visit(start, depth, visit);
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        match self.0.get(path) {
            Some(text) => Ok(Stat { kind: Kind::File, size: text.len() as u64, executable: false }),
            None => self.names(path).map(|_| Stat { kind: Kind::Folder, size: 0, executable: false }),
        }
    }

    fn is_link(&self, _: &Path) -> bool {
        false
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.stat(path).map(|_| path.to_owned())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Stream + '_>> {
        Ok(Box::new(Cursor::new(self.0.get(path).ok_or(NotFound)?)))
    }
}

const SETTINGS: &str = r#"
name = "demo"
exclude = ["skills/draft"]

[plugins.acme]
exclude-skills = ["old"]
rename-skills = { review = "acme-review" }

[servers."acme/search"]
prefix = "find"
"#;

const PINS: &str = r#"{"format": 1, "servers": {
  "db": {"connection": "2c9efab9406e142cc083b1cdd1c43d51", "tools": [{"name": "query", "inputSchema": {}}]}
}}"#;

const PROJECT: [(&str, &str); 15] = [
    ("agentbake.toml", SETTINGS),
    ("tools.lock", PINS),
    (".gitignore", "*.log\n"),
    ("mcp/db.json", r#"{"command": "db-server"}"#),
    ("mcp/local.json", r#"{"command": "python", "args": ["server.py"]}"#),
    ("server.py", ""),
    ("skills/review/SKILL.md", "---\nname: review\ndescription: Reviews.\n---\nSee [the list](list.md).\n"),
    ("skills/review/list.md", "- Be kind.\n"),
    ("skills/review/run.log", "private\n"),
    ("skills/draft/SKILL.md", "This would be a fault, if it were read."),
    ("plugins/acme/.claude-plugin/plugin.json", r#"{"name": "acme", "version": "1.0.0"}"#),
    ("plugins/acme/.mcp.json", r#"{"search": {"url": "https://search.example.com/mcp"}}"#),
    ("plugins/acme/skills/review/SKILL.md", "---\nname: review\ndescription: Reviews too.\n---\n"),
    ("plugins/acme/skills/old/SKILL.md", "---\nname: old\ndescription: Is excluded.\n---\n"),
    ("plugins/acme/skills/torn/SKILL.md", "---\nname: torn\n---\n"),
];

fn options() -> Options {
    Options { deployment: true, ..Options::default() }
}

fn in_memory(files: &[(&str, &'static str)]) -> Compilation {
    let memory = Memory(files.iter().map(|(path, text)| (Path::new(ROOT).join(path), *text)).collect());
    compile_in(&memory, Path::new(ROOT), &options()).unwrap()
}

fn on_disk(files: &[(&str, &str)]) -> Compilation {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    compile(folder.path(), &options()).unwrap()
}

fn faults(compilation: &Compilation) -> Vec<(Code, &str)> {
    compilation.diagnostics.iter().map(|it| (it.code, it.labels[0].span.path())).collect()
}

#[test]
fn a_project_in_memory_has_the_plan_and_the_faults_that_it_has_on_disk() {
    let (memory, disk) = (in_memory(&PROJECT), on_disk(&PROJECT));
    let files =
        |it: &Compilation| Vec::from_iter(plan(&it.project, "..").into_iter().map(|f| (f.path, f.hash)));
    assert_eq!(files(&memory), files(&disk));
    assert_eq!(format!("{:?}", memory.diagnostics), format!("{:?}", disk.diagnostics));

    let torn = "plugins/acme/skills/torn/SKILL.md";
    assert_eq!(faults(&memory), [(Code::InvalidSkill, torn), (Code::IgnoredFile, ".gitignore")]);
    let project = &memory.project;
    let skills: Vec<_> = project.skills().map(|skill| skill.item.name.value.as_str()).collect();
    assert_eq!(skills, ["review", "acme-review"]);
    let servers: Vec<_> = project.servers().map(|server| server.item.prefix()).collect();
    assert_eq!(servers, ["db", "local", "find"]);
    assert_eq!(project.own.servers[0].pin.as_ref().unwrap()[0].name.value, "query");
    assert_eq!(paths(project), Vec::from_iter(files(&memory).into_iter().map(|(path, _)| path)));
}

#[test]
fn the_faults_that_need_a_second_look_at_files_are_found_in_memory_too() {
    let lock = "format = 1\n[plugins.gone]\nsource = \"files\"\ndigest = \"0\"\n";
    let copy = "---\nname: same\ndescription: Is there twice.\n---\n";
    let files = [
        ("agentbake.toml", "exclude = [\"skills/absent\"]\n[plugins.gone]\nexclude-skills = [\"any\"]\n"),
        ("agentbake.lock", lock),
        ("requirements.txt", "requests\n"),
        (".gcloudignore", "*.json\n"),
        ("mcp/local.json", r#"{"command": "python", "args": ["server.py"]}"#),
        ("skill/lost/SKILL.md", copy),
        ("skills/same/SKILL.md", copy),
        ("plugins/acme/.claude-plugin/plugin.json", r#"{"name": "acme"}"#),
        ("plugins/acme/skills/same/SKILL.md", copy),
    ];
    let (memory, disk) = (in_memory(&files), on_disk(&files));
    assert_eq!(format!("{:?}", memory.diagnostics), format!("{:?}", disk.diagnostics));
    let expected = [
        (Code::DuplicateSkill, "skills/same/SKILL.md"),
        (Code::IgnoredArtifact, ".gcloudignore"),
        (Code::MisplacedFile, "skill"),
        (Code::MissingPath, "mcp/local.json"),
        (Code::MissingPlugin, "plugins/gone"),
        (Code::MissingRequirement, "requirements.txt"),
        (Code::UnknownName, "agentbake.toml"),
    ];
    assert_eq!(BTreeSet::from_iter(faults(&memory)), BTreeSet::from(expected));
    assert!(memory.diagnostics.iter().any(|fault| fault.settles_safely));
}

#[test]
fn the_order_of_allow_env_plays_no_part() {
    let compilation = in_memory(&[
        ("agentbake.toml", "[plugins.acme]\nallow-env = [\"ZONE\", \"REGION\", \"ACCOUNT\", \"ZONE\"]\n"),
        ("plugins/acme/.claude-plugin/plugin.json", r#"{"name": "acme"}"#),
        (
            "plugins/acme/.mcp.json",
            r#"{"db": {"command": "db", "args": ["${ACCOUNT}", "${REGION}", "${ZONE}"]}}"#,
        ),
    ]);
    assert_eq!(faults(&compilation), []);
    assert_eq!(compilation.project.plugins[0].contents.servers[0].allow_env, ["ACCOUNT", "REGION", "ZONE"]);
}
