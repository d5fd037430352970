//! `init`. `tests/python/test_init.py` runs what it writes.

use crate::harness::{Project, column, tree};

#[test]
fn an_empty_folder_becomes_a_clean_project_with_a_name_of_its_own() {
    let project = Project::new();
    let mut names = Vec::new();
    for (folder, backend) in [("a/My Bot!", "adk"), ("b/My Bot!", "langgraph"), ("代理", "adk")] {
        let said = project.run(&["init", folder, "--backend", backend]).expect(0).stderr;
        assert!(said.contains("_API_KEY=… "), "{said}");
        assert_eq!(said.contains("Rename the folder"), backend == "adk");
        project.run(&["check", folder, "--strict"]).expect(0);
        project.run(&["build", folder, "--strict"]).expect(0);
        assert!(project.has(&format!("{folder}/baked/{backend}.py")));
        let settings: toml::Table = project.read(&format!("{folder}/agentbake.toml")).parse().unwrap();
        names.push(settings["name"].as_str().unwrap().to_owned());
    }
    assert!(
        names[0].starts_with("my-bot-") && names[0] != names[1] && names[2].starts_with("agent-"),
        "{names:?}"
    );
}

#[test]
fn an_existing_project_keeps_its_files_and_gains_no_capability() {
    let project = Project::new();
    project
        .skill("skills/pdf")
        .write("agent.py", "# Mine")
        .write("pyproject.toml", "")
        .shell("ln -s ../gone .gitignore");
    let before = tree(&project.root);
    assert!(project.run(&["init", "--backend", "langgraph"]).expect(0).stderr.contains("import middleware"));
    let mut after = tree(&project.root);
    project.run(&["init", "--backend", "adk"]).expect(0);
    assert_eq!(tree(&project.root), after);
    after.remove("agentbake.toml").unwrap();
    after.remove(".gitattributes").unwrap();
    assert_eq!(after, before);
    assert!(!project.outside("gone").exists());
    assert_eq!(column(&project.build()["skills"], "name"), ["pdf"]);
    project.run(&["init", "skills/pdf", "--backend", "adk"]).expect(2);
}

#[test]
fn a_backend_that_the_project_leaves_out_is_named() {
    let project = Project::new();
    let advice = "to `backends` in agentbake.toml";
    assert!(!project.run(&["init", "--backend", "adk"]).expect(0).stderr.contains(advice));
    assert!(project.run(&["init", "--backend", "langgraph"]).expect(0).stderr.contains(advice));
}

#[test]
fn a_clone_that_converts_line_ends_has_the_same_artifact_and_plugins() {
    for own_attributes in [None, Some("* text=auto\n")] {
        let project = Project::new();
        own_attributes.inspect(|text| _ = project.write(".gitattributes", text));
        project.run(&["init", "--backend", "adk"]).expect(0);
        own_attributes.inspect(|text| assert_eq!(project.read(".gitattributes"), *text));
        project
            .write("../source/.claude-plugin/plugin.json", "{\"name\": \"acme\"}\n")
            .write("../source/.gitattributes", "* text=auto\n")
            .skill("../source/skills/review")
            .write("skills/meeting-time/saved-on-windows.md", "One\r\nTwo\r\n")
            .write("mcp/db.toml", "command = 'sh'\nargs = ['-c', \"\"\"\none\ntwo\"\"\"]\n")
            .write(
                "mcp/run.py",
                "def client():\n    return MCPClient.stdio('sh', '-c', \"\"\"three\nfour\"\"\")\n",
            )
            .run(&["plugins", "install", "../source"])
            .expect(0);
        let question = "[servers.db]\napprove = true\napproval-message = \"\"\"Run\nit?\"\"\"\n";
        project.write("agentbake.toml", project.read("agentbake.toml") + question).build();
        project.shell(
            "git init -q -b main; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first
             git clone -q -c core.autocrlf=true . ../clone",
        );
        assert!(project.read("../clone/agentbake.lock").contains("\r\n"));
        project.run(&["build", "../clone", "--check", "--strict"]).expect(0);
        assert!(project.run(&["plugins", "list", "--project", "../clone"]).stdout.contains(" locked "));
    }
}
