//! Kills, full disks, rivals and moving sources.

use std::process::Stdio;
use std::time::Instant;

use crate::harness::{assert_recovers, assert_same, clean_build, sample, tree, turn, two_states};

#[test]
fn a_build_killed_at_a_random_moment_leaves_no_silent_mix() {
    let (project, clean) = two_states();
    turn(&project, 1);
    let start = Instant::now();
    project.build();
    let (length, mut seed, mut state) = (start.elapsed(), 7_u32, 1);
    for round in 0..200 {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        if round % 4 == 0 {
            std::fs::remove_dir_all(project.root.join("baked")).unwrap();
        }
        turn(&project, 1 - state);
        let mut build = project.command(&["build"]).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(length.mul_f64(f64::from(seed) / f64::from(u32::MAX)));
        build.kill().unwrap();
        build.wait().unwrap();
        state = (seed >> 16) as usize % 2;
        assert_recovers(&project, &clean, state);
    }
}

#[test]
fn builds_at_once_take_turns() {
    let (project, clean) = two_states();
    for state in [1, 0, 1, 0] {
        turn(&project, state);
        if state == 0 {
            std::fs::remove_dir_all(project.root.join("baked")).unwrap();
        }
        let builds: Vec<_> =
            (0..4).map(|_| project.command(&["build"]).stderr(Stdio::piped()).spawn().unwrap()).collect();
        let outputs: Vec<_> = builds.into_iter().map(|build| build.wait_with_output().unwrap()).collect();
        assert!(outputs.iter().all(|output| output.status.success()), "{outputs:?}");
        assert_eq!(outputs.iter().filter(|output| output.stderr.starts_with(b"Baked")).count(), 1);
        assert_same(&clean[state], &tree(&project.root.join("baked")));
    }
}

#[test]
fn a_source_edited_during_a_build_never_disagrees_with_its_hash() {
    use std::os::unix::fs::FileExt;
    use std::sync::atomic::{AtomicBool, Ordering};

    let project = sample();
    // Too large to be held in memory, so the writer goes back to the disk for it.
    project.write("plugins/acme/model.bin", vec![0; 5 << 20]).build();
    let model =
        std::fs::File::options().write(true).open(project.root.join("plugins/acme/model.bin")).unwrap();
    let done = AtomicBool::new(false);
    let mut outcomes = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for count in (1_u64..20_000).take_while(|_| !done.load(Ordering::Relaxed)) {
                model.write_all_at(&count.to_le_bytes(), 4 << 20).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(count % 40));
            }
        });
        for _ in 0..8 {
            let status = project.command(&["build"]).stderr(Stdio::null()).status().unwrap().code();
            let hash = blake3::hash(
                &std::fs::read(project.root.join("baked/bundle/acme/model.bin")).unwrap_or_default(),
            );
            outcomes.push((status, project.read("baked/files.json").contains(&hash.to_string())));
        }
        done.store(true, Ordering::Relaxed);
    });
    assert!(outcomes.iter().all(|outcome| matches!(outcome, (Some(0 | 2), true))), "{outcomes:?}");
    project.build();
    assert_same(&clean_build(&project), &tree(&project.root.join("baked")));
}
