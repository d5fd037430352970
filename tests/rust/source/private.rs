//! Credential stores, and the files that a `.gitignore` singles out.

use serde_json::json;

use crate::harness::{Project, column, tree};

const PRIVATE: &str = "not-for-the-model";

fn project() -> Project {
    let project = Project::new();
    project.package("p", json!(null)).skill("plugins/p/skills/a").skill("skills/own");
    project
}

/// Builds, and gives the artifact's files that hold [`PRIVATE`].
fn leaks(project: &Project) -> Vec<String> {
    project.build();
    let files = tree(&project.root.join("baked")).into_iter();
    files.filter(|(_, (_, bytes))| String::from_utf8_lossy(bytes).contains(PRIVATE)).map(|it| it.0).collect()
}

/// The codes of `list`, which does not judge the deployment as `check` does.
fn warnings(project: &Project) -> Vec<String> {
    let listed = project.run(&["list", "--format", "json"]).expect(0).json();
    column(&listed["diagnostics"], "code").into_iter().map(str::to_owned).collect()
}

#[test]
fn a_credential_store_is_never_baked_and_the_user_is_told() {
    let stores = [
        ".pgpass",
        ".PGPASS",
        ".netrc",
        "_netrc",
        ".netrc.bak",
        ".npmrc",
        ".pypirc",
        ".aws/credentials",
        ".git-credentials",
        ".ssh/deploy",
        "keys/id_ed25519",
        ".docker/config.json",
        ".kube/config",
        ".config/gcloud/credentials.db",
        "application_default_credentials.json",
        ".config/gh/hosts.yml",
        ".cargo/credentials.toml",
    ];
    for store in stores {
        let project = project();
        project.write(&format!("skills/own/{store}"), PRIVATE).write(&format!("plugins/p/{store}"), PRIVATE);
        project.write("agentbake.toml", "bake-ignored = ['skills/own', 'plugins/p']");
        assert_eq!(leaks(&project), [""; 0], "{store}");
        assert_eq!(warnings(&project), ["credential-file"; 2], "{store}");
    }
    let project = project();
    let harmless = [
        ".npmrc.example",
        "id_rsa.pub",
        "id_rsa.md",
        ".docker/Dockerfile",
        "credentials",
        "config.json",
        "kubeconfig/guide.md",
    ];
    harmless.iter().for_each(|path| _ = project.write(&format!("skills/own/{path}"), PRIVATE));
    assert_eq!((leaks(&project).len(), warnings(&project).len()), (harmless.len(), 0));
}

#[test]
fn no_link_leads_to_a_private_file() {
    for (file, link) in [
        ("plugins/p/.pgpass", "ln -s ../../.pgpass plugins/p/skills/a/notes"),
        ("plugins/p/.docker/config.json", "ln -s ../../.docker plugins/p/skills/a/conf"),
        ("plugins/p/.ssh/key", "ln -s ../../.ssh/key plugins/p/skills/a/notes"),
        ("skills/own/.netrc", "ln -s own/.netrc skills/notes"),
        ("../.aws/credentials", "ln -s ../../.aws skills/cloud"),
        ("../npmrc", "ln -s ../../../npmrc skills/own/.npmrc"),
        ("plugins/p/token.json", "ln -s ../../token.json plugins/p/skills/a/notes"),
        ("plugins/p/dist/a", "ln -s ../../dist plugins/p/skills/a/lib"),
        ("skills/own/data/key", "ln -s data skills/own/other"),
    ] {
        let project = project();
        project
            .write(".gitignore", "token.json\ndist/\nskills/own/data/key\n")
            .write(file, PRIVATE)
            .shell(link);
        assert_eq!(leaks(&project), [""; 0], "{link}");
        assert!(!warnings(&project).is_empty(), "{link}");
    }
}

#[test]
fn what_a_gitignore_singles_out_stays_behind() {
    let utf16: Vec<u8> = "\u{FEFF}token.json\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (place, text, file) in [
        ("plugins/p", &b"token.json"[..], "plugins/p/skills/a/token.json"),
        ("plugins/p", b"\xEF\xBB\xBFtoken.json\r\n# caf\xE9\r\n", "plugins/p/token.json"),
        ("plugins/p", &utf16, "plugins/p/token.json"),
        ("plugins/p", b"*.json", "plugins/p/token.json"),
        ("plugins/p", b"cache/*\n!cache/.gitkeep", "plugins/p/cache/a"),
        ("plugins/p", b"*\n!*/\n!*.md\n!plugin.json", "plugins/p/skills/a/key"),
        ("plugins/p", b"private/", "plugins/p/skills/a/private/SKILL.md"),
        ("plugins/p", b"{key}", "plugins/p/{key}"),
        ("plugins/p/state", b"*", "plugins/p/state/a"),
        ("plugins/p/skills/a", b"/key", "plugins/p/skills/a/key"),
        ("plugins", b"*.pem", "plugins/p/a.pem"),
        ("skills", b"*.pem", "skills/own/a.pem"),
        ("skills/own", b"*.pem", "skills/own/deep/a.pem"),
        (".", b"*.pem", "skills/shared/a.pem"),
        (".", b"/plugins/p/key", "plugins/p/key"),
        (".", b"plugins/\n*.pem", "plugins/p/a.pem"),
        (".", b"*.pem\nplugins/p/cache/*\nplugins/**", "plugins/p/cache/a"),
    ] {
        let project = project();
        let gitignore = format!("{place}/.gitignore");
        let without = project.write(&gitignore, text).build();
        project.write(file, PRIVATE);
        assert_eq!(leaks(&project), [""; 0], "{file}");
        assert_eq!(warnings(&project), ["ignored-file"], "{file}");
        assert_eq!(column(&without["skills"], "name"), ["a", "own"], "{file}");
        // A checkout without the file has the same artifact.
        assert_eq!(project.json("baked/manifest.json"), without, "{file}");
    }
}

#[test]
fn ignoring_a_whole_plugin_or_skill_singles_nothing_out() {
    for (place, text) in [
        (".", "plugins/\nskills"),
        (".", "/plugins/*\n/skills/*"),
        (".", "plugins/**\nskills/**"),
        (".", "plugins/p/*\nskills/own/**"),
        (".", "p\nown/\na/"),
        (".", "*"),
        (".", "*.txt\n!note.txt"),
        ("plugins", "*\n!.gitignore"),
        ("plugins/p", "*"),
        ("plugins/p", "skills/"),
        ("skills/own", "*"),
        ("..", "*.txt"),
    ] {
        let project = project();
        for folder in ["plugins/p/bin", "plugins/p/skills/a", "skills/own", "skills/shared"] {
            project.write(&format!("{folder}/note.txt"), PRIVATE);
        }
        project.write(&format!("{place}/.gitignore"), text).write(".git/info/exclude", "*.txt");
        assert_eq!((leaks(&project).len(), warnings(&project).len()), (4, 0), "{place}: {text}");
    }
}

#[test]
fn the_line_in_the_help_bakes_an_ignored_folder_and_nothing_else() {
    let project = project();
    project.package("p", json!({"s": {"type": "stdio", "command": "node", "args": ["dist/index.js"]}}));
    project.write("plugins/p/.gitignore", "dist/\ntoken.json\n").write("plugins/p/token.json", PRIVATE);
    project.write("plugins/p/dist/index.js", "").write("plugins/p/dist/.npmrc", PRIVATE);
    let found = project.diagnostics();
    assert_eq!(
        column(&found.clone().into(), "code"),
        ["missing-path", "credential-file", "ignored-file", "ignored-file"]
    );
    let line = found[2]["help"].as_str().unwrap().lines().last().unwrap();
    assert_eq!(line.trim(), r#"bake-ignored = ["plugins/p/dist"]"#);
    project.write("agentbake.toml", line);
    assert_eq!(leaks(&project), [""; 0]);
    assert!(project.has("baked/bundle/p/dist/index.js"));
    assert_eq!(warnings(&project), ["credential-file", "ignored-file"]);
    assert_eq!(project.shell("rm -r plugins/p/dist").faults()[0], "error unknown-name");
}

#[test]
fn a_project_that_ignores_its_own_server_lists_keeps_its_plugins_servers() {
    let project = project();
    project.package("p", json!({"s": {"type": "sse", "url": "https://a.example"}}));
    project.skill("plugins/f/skills/b").write("plugins/f/mcp/t.json", r#"{"url": "https://b.example"}"#);
    project.write(".gitignore", "*.json\nmcp/\n");
    assert_eq!(column(&project.build()["servers"], "id"), ["f/t", "p/s"]);
}

#[test]
fn a_file_that_turns_private_leaves_the_artifact() {
    let project = project();
    assert_eq!(leaks(project.write("skills/own/token.json", PRIVATE)).len(), 1);
    assert_eq!(leaks(project.write(".gitignore", "token.json")).len(), 0);
}
