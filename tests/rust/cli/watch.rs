use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::harness::{assert_same, column, sample, skill_text, tree};

struct Watch(Child, Receiver<String>);

impl Watch {
    #[track_caller]
    fn until(&self, wanted: &str) {
        let mut lines = std::iter::from_fn(|| self.1.recv_timeout(Duration::from_secs(30)).ok());
        assert!(lines.any(|line| line.contains(wanted)), "never printed: {wanted}");
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn watch_follows_edits_and_keeps_the_last_good_artifact() {
    let project = sample();
    project.skill("../elsewhere/linked").shell("ln -s ../../elsewhere/linked skills/linked");
    let mut child = project.command(&["build", "--watch"]).stderr(Stdio::piped()).spawn().unwrap();
    let (stderr, (sender, lines)) = (child.stderr.take().unwrap(), channel());
    std::thread::spawn(move || {
        BufReader::new(stderr).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let watch = Watch(child, lines);
    watch.until("Watching");

    project.skill("skills/group/new");
    watch.until("5 skills");
    project.write("../elsewhere/linked/SKILL.md", skill_text("linked") + "Edited");
    watch.until("wrote 4 files");
    assert!(project.read("baked/skills/linked/SKILL.md").ends_with("Edited"));

    project.write("skills/group/new/key", "");
    watch.until("wrote");
    project.write(".gitignore", "key");
    watch.until("1 warning");
    assert!(!project.has("baked/skills/group/new/key"));

    let good = tree(&project.root.join("baked"));
    project.write("skills/group/new/SKILL.md", "broken");
    watch.until("Found 1 error");
    assert_same(&good, &tree(&project.root.join("baked")));

    // A folder that is replaced, and one that did not exist at the start, are watched too.
    project.write("agentbake.toml", "").shell("rm -r skills");
    watch.until("2 skills");
    project.skill("skills/back");
    watch.until("3 skills");
    project.skill("skills/later");
    watch.until("4 skills");
    project
        .package("more", serde_json::Value::Null)
        .shell("mkdir agent-plugins; mv plugins/more agent-plugins");
    watch.until("3 plugins");
    project.skill("agent-plugins/more/skills/last");
    watch.until("5 skills");
    assert_eq!(
        column(&project.json("baked/manifest.json")["skills"], "name"),
        ["back", "last", "later", "quote", "review"]
    );
}
