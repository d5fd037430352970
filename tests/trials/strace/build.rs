//! What a build asks of the system, and what it does when the system refuses.

use std::process::Command;

use crate::harness::{BINARY, Project, Run, assert_recovers, assert_same, sample, tree, turn, two_states};

/// Runs the binary under `strace`, which writes to `../trace`.
fn traced(project: &Project, options: &[&str], args: &[&str]) -> Run {
    let mut command = Command::new("strace");
    command.args(["-f", "-qq", "-o"]).arg(project.outside("trace")).args(options).arg(BINARY).args(args);
    Run::of(command.current_dir(&project.root))
}

pub fn a_build_starts_no_process_and_opens_no_socket() {
    let project = sample();
    project.write("mcp/own.py", "def client(): return MCPClient.stdio('srv')");
    let run = traced(&project, &["-e", "trace=%process,%network,openat"], &["build"]);
    run.expect(0);
    let trace = project.read("../trace");
    let calls: Vec<&str> = trace
        .lines()
        .filter_map(|line| Some(line.split_once(' ')?.1.trim()))
        .filter(|call| !call.starts_with("<..."))
        .collect();
    let is_expected = |call: &&str| {
        ["openat(", "exit"].iter().any(|name| call.starts_with(name)) || call.contains("CLONE_THREAD")
    };
    let others: Vec<&str> = calls.iter().copied().filter(|call| !is_expected(call)).collect();
    assert!(
        others.len() == 1 && others[0].starts_with("execve(") && others[0].contains("agentbake"),
        "{others:?}"
    );
    for source in ["skills/review/SKILL.md", "acme/plugin.json", "assets/logo.png"] {
        assert_eq!(
            calls.iter().filter(|call| call.contains(source) && call.contains("O_RDONLY")).count(),
            1,
            "{source} is read once"
        );
    }
}

pub fn an_unreadable_file_is_named() {
    let project = Project::new();
    project.skill("skills/own").write("skills/own/notes.md", "");
    // Permissions do not bind root, so the refusal is injected.
    let options = ["-P", "./skills/own/notes.md", "-e", "inject=openat:error=EACCES"];
    let run = traced(&project, &options, &["build"]);
    assert!(run.expect(1).stderr.contains("`skills/own/notes.md` cannot be read: permission denied"));
}

pub fn a_build_killed_at_each_step_of_the_swap_recovers() {
    let (project, clean) = two_states();
    let mut marked = 0;
    for call in ["rename,renameat,renameat2", "unlink,unlinkat,rmdir"] {
        for step in 1.. {
            turn(&project, 1);
            let run =
                traced(&project, &["-e", &format!("inject={call}:signal=KILL:when={step}")], &["build"]);
            marked += usize::from(assert_recovers(&project, &clean, 0));
            if run.status == 0 {
                break;
            }
        }
    }
    assert!(marked >= 12, "only {marked} kills fell inside the swap");
}

pub fn a_full_disk_leaves_the_old_artifact_untouched() {
    let (project, clean) = two_states();
    turn(&project, 1);
    for fault in
        ["write:error=ENOSPC:when=1", "write:error=ENOSPC:when=5+", "mkdir,mkdirat:error=ENOSPC:when=3+"]
    {
        let run = traced(&project, &["-e", &format!("inject={fault}")], &["build"]);
        run.expect(2);
        assert_same(&clean[0], &tree(&project.root.join("baked")));
    }
    assert_recovers(&project, &clean, 1);
}
