//! A failure, or a kill, at each system call that changes the disk. `strace` injects them, so the
//! binary has no switch for it.

use std::process::Command;

use serde_json::json;

use crate::harness::{BINARY, Project, Run, manifest, skill_text};

/// With `?`, strace passes over a call that this architecture lacks.
const CALLS: [&str; 10] = [
    "?mkdir,mkdirat",
    "fchmod",
    "copy_file_range",
    "write",
    "fsync",
    "linkat",
    "?rename,?renameat",
    "renameat2",
    "?unlink,?rmdir",
    "unlinkat",
];

const COPYING: [&str; 2] = ["fchmod", "copy_file_range"];

/// Runs `args` with each fault in turn, and then holds the project to its old or its new state.
fn sweep(prepare: impl Fn(&Project), args: &[&str], always: &[&str]) {
    let project = Project::new();
    prepare(&project);
    project.shell("cp -a . ../original");
    let old = project.everything();
    project.done(args);
    let new = project.everything();
    // The folder `plugins/` may stay when it is empty.
    let is = |state: &std::collections::BTreeMap<String, _>| {
        project
            .everything()
            .iter()
            .filter(|it| it.0 != "plugins")
            .eq(state.iter().filter(|it| it.0 != "plugins"))
    };
    let mut outcomes = [0, 0];
    for (calls, fault) in
        CALLS.iter().flat_map(|calls| ["error=EIO", "signal=KILL"].map(|fault| (calls, fault)))
    {
        // Each thread counts its own calls. Only the main one is traced, but for those of the copy.
        for threads in ["-qq", "-qqf"].into_iter().take(if COPYING.contains(calls) { 2 } else { 1 }) {
            for number in 1.. {
                project.shell("find . -mindepth 1 -delete; cp -a ../original/. .");
                let mut strace = Command::new("strace");
                strace.args([
                    threads,
                    "-o",
                    "../trace",
                    "-e",
                    &format!("inject={calls}:{fault}:when={number}"),
                ]);
                strace.args(always).args([BINARY, "plugins"]).args(args).env("RAYON_NUM_THREADS", "1");
                let run = Run::of(strace.current_dir(&project.root));
                let step = format!("{fault} at {calls} number {number}: {run:?}");
                let trace = project.read("../trace");
                if run.status != -1 && !trace.contains("EIO (Input/output error) (INJECTED)") {
                    assert!(run.status == 0 && is(&new), "{step}");
                    break;
                }
                let next = if number % 2 == 0 {
                    project.run(&["build", "--out", "../out"])
                } else {
                    project.plugins(&["list"])
                };
                let whole = [is(&old), is(&new)];
                let allowed = [run.status != 0, run.status <= 0];
                let state = (0..2).find(|state| whole[*state] && allowed[*state]);
                outcomes[state
                    .unwrap_or_else(|| panic!("{step}\n{next:?}\n{:?}", project.everything().keys()))] += 1;
            }
        }
    }
    assert!(outcomes[0] > 0 && outcomes[1] > 0, "{outcomes:?}");
}

fn outdated(project: &Project) {
    project.source("1").done(&["install", "../source"]);
    project.write("plugins/acme/.env", "KEY=1").source("2").write("../source/new.md", "new");
}

pub fn a_first_install() {
    sweep(|project| _ = project.source("1"), &["install", "../source"], &[]);
}

pub fn a_replacement_that_also_edits_the_settings() {
    let files = [("plugin.json", manifest("acme", "2")), ("skills/a/SKILL.md", skill_text("a"))];
    let request = json!({"enabled": false, "files": files.map(|(path, content)| json!({"path": path, "content": content}))});
    let prepare = |project: &Project| {
        outdated(project);
        project.write("../files.json", request.to_string());
    };
    sweep(prepare, &["install", "--force", "--files", "../files.json"], &[]);
}

pub fn an_update_where_the_file_system_cannot_exchange() {
    sweep(outdated, &["update"], &["-e", "inject=renameat2:error=EINVAL"]);
}

pub fn a_removal() {
    sweep(outdated, &["remove", "acme", "--force"], &[]);
}
