//! Git sources. Every repository is a folder of the test's own.

use crate::harness::{Project, Run, assert_has};

const GIT: &str = "git -C ../source -c user.name=test -c user.email=test@example.com -c core.autocrlf=false";

impl Project {
    fn commit(&self, tag: &str) -> &Self {
        self.shell(&format!(
            "export GIT_CONFIG_GLOBAL=/dev/null; [ -d ../source/.git ] || {GIT} init -qb main; {GIT} add -A; {GIT} commit -qm {tag}; {GIT} tag -am {tag} {tag}"
        ))
    }

    fn url(&self) -> String {
        format!("file://{}", self.outside("source").display())
    }

    /// Installs with `settings` as the user's git configuration. Git may speak only to folders.
    fn install_with(&self, settings: &str, url: &str) -> Run {
        self.write("../gitconfig", settings);
        let mut command = self.command(&["plugins", "install", "--force", url]);
        Run::of(command.env("GIT_CONFIG_GLOBAL", self.outside("gitconfig")).env("GIT_ALLOW_PROTOCOL", "file"))
    }
}

#[test]
fn a_branch_tag_or_commit_is_locked_and_restored() {
    let project = Project::new();
    project.source("1").commit("v1").source("2").commit("v2");
    project.done(&["install", &project.url(), "--rev", "v1"]);
    let first = project.done(&["list"])["plugins"][0]["lock"]["commit"].as_str().unwrap().to_owned();
    for (rev, version) in [("main", "2"), (&first[..], "1"), ("v2", "2"), (&first[..8], "1")] {
        project.done(&["update", "acme", "--rev", rev]);
        assert_eq!(project.version(), version, "{rev}");
    }
    project.done(&["install", "../source", "--rev", "main", "--force"]);
    project.source("3").commit("v3").delete("plugins");
    project.done(&["sync"]);
    assert_eq!(project.version(), "2");
    project.shell("cd ..; $AGENTBAKE plugins update --project project > /dev/null 2>&1");
    assert_eq!(project.version(), "3");
    assert_has(&project.read("agentbake.lock"), "url = \"../source\"\nrev = \"main\"");
}

#[test]
fn path_picks_one_plugin_of_a_repository() {
    let project = Project::new();
    project.skill("../source/all/tools/skills/a").write("../source/all/tools/mcp/a.toml", "command = 'true'");
    project.shell("cd ../source; ln -s all link; echo > all/tools/run; chmod 755 all/tools/run").commit("v1");
    assert_has(&project.refused(&["install", &project.url()], "plugin_invalid"), "`link` is a link");
    for path in ["../source", "nowhere", "all/tools/run"] {
        project.refused(&["install", &project.url(), "--path", path], "plugin_invalid");
    }
    project.done(&["install", &project.url(), "--path", "./all/tools/"]);
    assert_eq!(project.everything()["plugins/tools/run"].0, 0o755);
    assert_eq!(project.done(&["update"])["plugins"][0]["change"], "unchanged");
}

#[test]
fn update_keeps_the_old_package_when_the_source_is_gone() {
    let project = Project::new();
    project.source("1").commit("v1").done(&["install", &project.url()]);
    project.delete("../source");
    assert_has(&project.refused(&["update"], "internal_error"), "cannot fetch");
    project.build();
}

#[test]
fn no_setting_of_git_changes_the_bytes_or_runs_anything() {
    let project = Project::new();
    let attributes = "*.md filter=mark ident\nplugin.json export-ignore\n";
    project.source("1").write("../source/.gitattributes", attributes).commit("v1");
    let digest = project.done(&["install", "../source"])["digest"].clone();
    let (hooks, mark) = (project.outside("hooks"), format!("touch {}", project.outside("ran").display()));
    for hook in ["reference-transaction", "post-checkout"] {
        project
            .write(&format!("../hooks/{hook}"), format!("#!/bin/sh\n{mark}\n"))
            .shell("chmod +x ../hooks/*");
    }
    for autocrlf in [true, false] {
        let settings = format!(
            "[core]\nautocrlf={autocrlf}\nhooksPath={}\n[filter \"mark\"]\nsmudge={mark}\n",
            hooks.display()
        );
        project.install_with(&settings, &project.url()).expect(0);
        assert_eq!(project.build()["plugins"][0]["digest"], digest);
    }
    assert!(!project.has("../ran"));
}

#[test]
fn a_credential_in_the_url_is_neither_recorded_nor_shown() {
    let project = Project::new();
    project.source("1").commit("v1");
    for (url, recorded) in [
        ("https://me:hunter2x@git.invalid/a.git", "https://git.invalid/a.git"),
        ("https://hunter2x@git.invalid:8443/a@b.git", "https://git.invalid:8443/a@b.git"),
        ("https://me:pa/hunter2x@git.invalid/a.git", "https://git.invalid/a.git"),
        ("https://git.invalid/a.git?private_token=hunter2x", "https://git.invalid/a.git"),
        ("ssh://git:hunter2x@git.invalid/a.git", "ssh://git@git.invalid/a.git"),
    ] {
        for (place, status) in [(project.url(), 0), (format!("{}/hunter2x", project.url()), 2)] {
            let run =
                project.install_with(&format!("[url \"{place}\"]\ninsteadOf = {url}\n"), url).expect(status);
            assert!(!format!("{run:?}{}", project.read("agentbake.lock")).contains("hunter2x"), "{run:?}");
            assert_has(&project.read("agentbake.lock"), &format!("url = \"{recorded}\""));
        }
    }
}

#[test]
fn neither_url_nor_revision_can_be_an_option() {
    let project = Project::new();
    project.source("1").commit("v1");
    for rev in ["--rev=--upload-pack=true", "--rev=main:refs/heads/x", "--rev=refs/*", "--rev="] {
        project.refused(&["install", &project.url(), rev], "plugin_invalid");
    }
    let run = project.plugins(&["install", "--rev=main", "--", "--upload-pack=true"]).expect(1);
    assert_has(&run.stderr, "cannot start with `-`");
}

#[test]
fn what_a_commit_only_points_at_is_refused() {
    let project = Project::new();
    project
        .source("1")
        .write("../source/model.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n");
    assert_has(&project.commit("v1").refused(&["install", &project.url()], "plugin_invalid"), "Git LFS");
    project.shell(&format!(
        "{GIT} update-index --add --cacheinfo 160000,{},lib; {GIT} commit -qm v2",
        "1".repeat(40)
    ));
    assert_has(&project.refused(&["install", &project.url()], "plugin_invalid"), "`lib` is a submodule");
}
