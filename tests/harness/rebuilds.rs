//! Holding a rebuilt artifact to a clean build.

use std::collections::BTreeMap;

use super::{Project, sample, skill_text, tree};

pub type Tree = BTreeMap<String, (u32, Vec<u8>)>;

/// What a clean build of the project's present sources gives.
pub fn clean_build(project: &Project) -> Tree {
    project.run(&["build", "--out", "clean"]).expect(0);
    let clean = tree(&project.root.join("clean"));
    std::fs::remove_dir_all(project.root.join("clean")).unwrap();
    clean
}

/// Fails with the paths that differ, not with every byte of both.
#[track_caller]
pub fn assert_same<V: PartialEq>(a: &BTreeMap<String, V>, b: &BTreeMap<String, V>) {
    let differing: Vec<_> = a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path)).collect();
    assert!(differing.is_empty(), "{differing:?}");
}

/// Puts the sources into one of two states, which differ by changed, added and removed files.
pub fn turn(project: &Project, state: usize) {
    _ = std::fs::remove_dir_all(project.root.join(format!("skills/only-{}", 1 - state)));
    project.skill(&format!("skills/only-{state}/extra"));
    for number in 0..12 {
        project.write(
            &format!("skills/s{number}/SKILL.md"),
            skill_text(&format!("s{number}")) + &state.to_string(),
        );
    }
}

/// A built project in state 0, and the clean artifact of each state.
pub fn two_states() -> (Project, [Tree; 2]) {
    let project = sample();
    let clean = [1, 0].map(|state| (turn(&project, state), clean_build(&project)).1);
    project.build();
    let [one, zero] = clean;
    (project, [zero, one])
}

/// After a kill the artifact is a whole one, absent, or marked so that the loader refuses it.
/// Either way the next build is a clean one, and leaves no litter.
#[track_caller]
pub fn assert_recovers(project: &Project, clean: &[Tree; 2], state: usize) -> bool {
    let is_marked = project.has("baked/.building");
    if project.has("baked") && !is_marked {
        let mut found = tree(&project.root.join("baked"));
        found.retain(|path, _| !path.starts_with(".agentbake-staging"));
        assert!(clean.contains(&found), "a silent mix");
    }
    turn(project, state);
    project.build();
    assert_same(&clean[state], &tree(&project.root.join("baked")));
    assert!(!project.has(".baked.agentbake-staging"));
    is_marked
}
