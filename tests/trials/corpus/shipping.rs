//! Public plugins, through `pack` and `export`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Project, assert_has, column, elsewhere, folders, notes};

pub fn each_public_package_packs_to_its_own_digest(corpus: &Path) {
    for package in folders(&corpus.join("agent-plugins")) {
        let project = Project::new();
        let installed = project.done(&["install", package.to_str().unwrap()]);
        let packed = project.done(&["pack", installed["name"].as_str().unwrap()]);
        assert_eq!(packed["digest"], installed["digest"], "{package:?}");
        elsewhere(&project, &packed);
    }
}

pub fn each_public_plugin_of_another_format_exports(corpus: &Path) {
    for package in folders(&corpus.join("other-formats")).iter().flat_map(|format| folders(format)) {
        let project = Project::new();
        let name = project.done(&["install", package.to_str().unwrap()])["name"].clone();
        let (before, result) = (project.build(), project.done(&["export", name.as_str().unwrap()]));
        let (_, after) = elsewhere(&project, &result);
        assert_eq!(column(&after["skills"], "name"), column(&before["skills"], "name"), "{package:?}");
        let names = |manifest: &Value| -> BTreeSet<String> {
            column(&manifest["servers"], "id")
                .iter()
                .map(|id| id.split_once('/').unwrap().1.to_owned())
                .collect()
        };
        for lost in names(&before).difference(&names(&after)) {
            assert_has(&notes(&result), &format!("server `{lost}` is left out"));
        }
    }
}
