use serde_json::json;

use crate::harness::{column, sample, snapshot, tree};

#[test]
fn exclusions_are_listed_under_skipped_and_not_baked() {
    let project = sample();
    project
        .write("plugins/broken/plugin.json", "{")
        .write("plugins/acme/skills/bad/SKILL.md", "no frontmatter");
    project.write(
        "agentbake.toml",
        "exclude = ['./plugins/broken/']\n[plugins.acme]\nexclude-skills = ['review', 'bad']\nexclude-servers = ['db']\n[plugins.sales]\nenabled = false\n[servers.'sales/crm']\napprove = true\n",
    );
    assert_eq!(project.faults(), [""; 0]);
    let manifest = project.build();
    assert_eq!(
        (column(&manifest["skills"], "name"), column(&manifest["servers"], "id")),
        (vec!["memo"], vec!["acme/events", "docs"])
    );
    assert_eq!(column(&manifest["skipped"], "code").iter().filter(|code| **code == "excluded").count(), 5);
    assert!(!project.has("baked/bundle/acme/skills") && !project.has("baked/bundle/sales"));
}

#[test]
fn a_project_may_take_no_skills() {
    let project = sample();
    project.write("agentbake.toml", "include-skills = false\n");
    let manifest = project.build();
    assert_eq!(manifest["skills"], json!([]));
    assert_eq!(
        column(&manifest["skipped"], "path").iter().filter(|path| path.ends_with("SKILL.md")).count(),
        3
    );
    assert!(
        !project.has("baked/skills")
            && !project.has("baked/bundle/acme/skills")
            && project.has("baked/bundle/acme/run/server")
    );
}

#[test]
fn a_renamed_skill_keeps_its_folder_and_bytes() {
    let project = sample();
    project.skill("skills/review").write(
        "agentbake.toml",
        "[plugins.acme]\nrename-skills = { review = 'acme-review' }\n[skills.acme-review]\nscripts = true\n",
    );
    let skill = &project.build()["skills"][0];
    assert_eq!(
        (&skill["name"], &skill["path"], &skill["scripts"]),
        (&json!("acme-review"), &json!("bundle/acme/skills/review"), &json!(true))
    );
    assert_eq!(
        project.read("baked/bundle/acme/skills/review/SKILL.md"),
        project.read("plugins/acme/skills/review/SKILL.md")
    );
}

#[test]
fn settings_override_a_servers_own_values() {
    let project = sample();
    project.package("web", json!({"api": {"type": "sse", "url": "https://a.example", "headers": {"authorization": "${TOKEN}", "X-Kept": "1"}}}));
    project.write("agentbake.toml", "[servers.'web/api']\nurl = '${API}'\nheaders = { Authorization = 'Bearer ${TOKEN}' }\nprefix = ''\ntools = []\n");
    assert_eq!(project.faults(), [""; 0]);
    let manifest = project.build();
    let server = manifest["servers"].as_array().unwrap().last().unwrap();
    assert_eq!(
        server["connection"],
        json!({"url": [{"env": "API"}], "headers": {"Authorization": ["Bearer ", {"env": "TOKEN"}], "X-Kept": "1"}})
    );
    assert_eq!((&server["prefix"], &server["tools"]), (&json!(""), &json!([])));
}

#[test]
fn a_typo_never_turns_a_setting_off() {
    for (text, fault) in [
        ("[servers.'acme/db']\naprove = true", "error invalid-config"),
        ("[server.'acme/db']\napprove = true", "error invalid-config"),
        ("[servers.'acme/db']\napprove = 'drop'", "error invalid-config"),
        ("[servers.'acme/db']\nurl = 'https://a.example'", "error invalid-config"),
        ("[lints]\nduplicate-skill = 'allow'", "error invalid-config"),
        ("[servers.'acme/db']\napprove = ['*']", "error invalid-config"),
        ("[servers.'acme/db']\napproval-message = 'Sure?'", "error invalid-config"),
        ("name = '../up'", "error invalid-config"),
        ("[servers.'acme/bd']\ntimeout = 1", "error unknown-name"),
        ("[servers.'acne/db']\napprove = true", "error unknown-name"),
        ("[servers.'acne/db']\ntools = []", "error unknown-name"),
        ("[servers.db]\napprove = true", "error unknown-name"),
        ("[plugins.acme]\nexclude-servers = ['bd']", "error unknown-name"),
        ("[plugins.acme]\nrename-skills = { nope = 'x' }", "error unknown-name"),
        ("[skills.meno]\nscripts = true", "error unknown-name"),
        ("exclude = ['plugins/acne']", "error unknown-name"),
        ("[servers.'later/db']\nprefix = 'x'", "warning absent-plugin"),
        ("[plugins.later]\nexclude-skills = ['x']", "warning absent-plugin"),
        ("[plugins.later]\n[lints]\nabsent-plugin = 'deny'", "error absent-plugin"),
    ] {
        let project = sample();
        assert_eq!(project.write("agentbake.toml", text).faults(), [fault], "{text}");
    }
}

#[test]
fn backends_and_out_come_from_the_file_unless_given() {
    let project = sample();
    project.write("agentbake.toml", "backends = ['adk']\nout = 'agent/wired'\n");
    project.run(&["build"]).expect(0);
    let frameworks = |name: &str| {
        tree(&project.root.join("agent/wired")).keys().filter(|path| path.contains(name)).count()
    };
    assert!(frameworks("adk") >= 3 && frameworks("langgraph") == 0);
    project.run(&["build", "--backend", "langgraph"]).expect(0);
    assert!(frameworks("adk") == 0 && frameworks("langgraph") >= 3);
}

#[test]
fn wrong_usage_and_a_missing_folder_exit_with_2() {
    let project = sample();
    project.run(&["build", "--backend", "other"]).expect(2);
    for command in ["build", "check", "list"] {
        assert!(project.run(&[command, "absent"]).expect(2).stderr.contains("`absent`"));
    }
}

#[test]
fn list_shows_what_the_agent_will_and_will_not_have() {
    let project = sample();
    snapshot("commands", "list", &project.run(&["list"]).expect(0).stdout);
    let listed = project.run(&["list", "--format", "json"]).expect(0).json();
    assert!(!project.has("baked"));
    let manifest = project.build();
    for key in ["plugins", "skills", "servers", "env", "skipped"] {
        assert_eq!(listed[key], manifest[key]);
    }
}

#[test]
fn list_shows_what_could_be_read_beside_the_errors() {
    let project = sample();
    project.write("plugins/broken/plugin.json", "{");
    let run = project.run(&["list"]).expect(1);
    assert!(run.stdout.contains("acme/db") && run.stderr.contains("invalid-syntax"), "{run:?}");
    let listed = project.run(&["list", "--format", "json"]).expect(1).json();
    assert_eq!(column(&listed["skills"], "name"), ["memo", "quote", "review"]);
    assert_eq!(column(&listed["diagnostics"], "code"), ["invalid-syntax"]);

    let listed = project.run(&["list", "--keep-going", "--format", "json"]).expect(0).json();
    assert!(column(&listed["skipped"], "path").contains(&"plugins/broken"));
    assert_eq!(
        project.run(&["list", "--keep-going", "--format", "sarif"]).expect(0).json()["version"],
        "2.1.0"
    );

    project.skill("skills/review").shell("cp -r plugins/acme plugins/copy");
    let listed = project.run(&["list", "--format", "json"]).expect(1).json();
    assert_eq!(column(&listed["skills"], "name"), ["memo", "quote", "review", "review", "review"]);
}

#[test]
fn a_table_under_a_plugins_folder_name_is_given_the_right_one() {
    let project = sample();
    project
        .shell("mv plugins/acme plugins/tools-main")
        .write("agentbake.toml", "[plugins.tools-main]\nenabled = false");
    assert_eq!(project.diagnostics()[0]["help"], "did you mean `acme`?");
}

#[test]
fn a_servers_settings_in_the_wrong_table_are_shown_the_right_one() {
    for table in ["[servers.acme/db]", "[servers.acme.db]", "[plugins.acme]"] {
        let found = sample().write("agentbake.toml", format!("{table}\napprove = true")).diagnostics();
        assert!(found[0]["help"].as_str().unwrap().contains(r#"[servers."PLUGIN/NAME"]"#), "{found:?}");
    }
}

#[test]
fn a_plugin_that_is_not_wired_hides_no_typo() {
    let disabled = "[plugins.acme]\nenabled = false\n";
    for (text, faults) in [
        ("[skills.review]\nscripts = true\n[servers.'acme/db']\napprove = true", &[][..]),
        ("rename-skills = { review = 'other' }\n[skills.other]\nscripts = true", &[]),
        ("[skills.typo]\nscripts = true", &["error unknown-name"]),
        ("[servers.'acme/typo']\napprove = true", &["error unknown-name"]),
        ("exclude-skills = ['typo']", &["error unknown-name"]),
    ] {
        assert_eq!(sample().write("agentbake.toml", format!("{disabled}{text}")).faults(), faults, "{text}");
    }
    for (broken, settings) in [("plugin.json", disabled), ("mcp.json", "")] {
        let project = sample();
        project.write(&format!("plugins/acme/{broken}"), "{");
        for (skill, is_known) in [("review", true), ("typo", false)] {
            let faults = project.write("agentbake.toml", format!("{settings}[skills.{skill}]")).faults();
            assert_eq!(faults.contains(&"error unknown-name".to_owned()), !is_known, "{broken}: {skill}");
        }
    }
}

#[test]
fn only_the_first_unknown_names_are_searched_for_slips() {
    let project = sample();
    let names = (0..3000).map(|number| format!("[skills.mem{number}]\n"));
    (0..30).for_each(|number| _ = project.skill(&format!("skills/memo{number}00")));
    let found = project.write("agentbake.toml", names.collect::<String>()).diagnostics();
    let searched = found.iter().filter(|it| it["help"].as_str().unwrap().starts_with("did you mean")).count();
    assert!(found.len() == 3000 && (1..=20).contains(&searched), "{} and {searched}", found.len());
}
