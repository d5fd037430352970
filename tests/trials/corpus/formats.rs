//! Public plugins of every format, through `build` and `check --fix`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Project, column, folders, tree};

pub fn each_package_of_another_format_builds_and_loses_nothing_in_silence(corpus: &Path) {
    let mut warnings: BTreeMap<String, usize> = BTreeMap::new();
    let (mut packages, mut servers) = (0, 0);
    for package in folders(&corpus.join("other-formats")).iter().flat_map(|client| folders(client)) {
        let project = Project::new();
        let manifest = project.copy(&package, "plugins/it").build();
        let skills = tree(&package).into_keys().filter(|path| path.ends_with("SKILL.md"));
        for path in skills {
            let baked = format!("bundle/{}/{path}", manifest["plugins"][0]["name"].as_str().unwrap());
            let is_wired = column(&manifest["skills"], "path")
                .iter()
                .any(|folder| baked.starts_with(&format!("{folder}/")));
            let is_listed =
                column(&manifest["skipped"], "path").contains(&format!("plugins/it/{path}").as_str());
            assert!(is_wired || is_listed, "{}: {path}", package.display());
        }
        // The lines that the help gives, and `--fix`, must bring in all that can be brought in.
        let mut settings = String::new();
        for found in project.diagnostics() {
            *warnings.entry(found["code"].as_str().unwrap().to_owned()).or_default() += 1;
            settings += found["help"]
                .as_str()
                .unwrap()
                .split_once("agentbake.toml:\n")
                .map_or("", |(_, lines)| lines);
        }
        project.write("agentbake.toml", settings).run(&["check", "--fix"]).expect(0);
        let manifest = project.build();
        let is_accepted = |skipped: &Value| {
            skipped["code"] == "not-wired" || skipped["reason"].as_str().unwrap().ends_with("`url` is empty")
        };
        assert!(manifest["skipped"].as_array().unwrap().iter().all(is_accepted), "{}", manifest["skipped"]);
        packages += 1;
        servers += manifest["servers"].as_array().unwrap().len();
    }
    assert_eq!((packages, servers), (41, 38));
    // The corpus has no scripts, so two commands really are missing.
    let wanted = [("env-not-allowed", 10), ("invalid-server", 2), ("invalid-syntax", 2), ("missing-path", 2)];
    assert_eq!(warnings, wanted.map(|(code, count)| (code.to_owned(), count)).into());
}

pub fn fix_settles_every_duplicate_skill(corpus: &Path) {
    let project = Project::new();
    for package in folders(&corpus.join("agent-plugins")) {
        let name = package.file_name().unwrap().to_str().unwrap();
        if !name.contains("--") {
            project.copy(&package, &format!("plugins/{name}"));
        }
    }
    let duplicates = || project.faults().iter().filter(|fault| fault.ends_with("duplicate-skill")).count();
    assert_eq!(duplicates(), 8);
    project.run(&["check", "--fix"]);
    assert_eq!(duplicates(), 0);
}
