//! `init`. `tests/python/test_init.py` runs what it writes.

use crate::harness::{Project, column, tree};

#[test]
fn an_empty_folder_becomes_a_clean_project_with_a_name_of_its_own() {
    let project = Project::new();
    let mut names = Vec::new();
    for (folder, backend) in [("a/My Bot!", "adk"), ("b/My Bot!", "langgraph"), ("代理", "adk")] {
        let said = project.run(&["init", folder, "--backend", backend]).expect(0).stderr;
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
