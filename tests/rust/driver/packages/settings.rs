//! `enable` and `disable`, and the edits of `agentbake.toml` behind them.

use agentbake_compiler::driver::edit::Editor;
use agentbake_ir::Setting;
use serde_json::json;

use crate::harness::Project;

#[test]
fn disabling_changes_one_value_and_nothing_else() {
    for (before, after) in [
        ("", "[plugins.\"a.b\"]\nenabled = false\n"),
        (
            "# top\nname = 'x' # why\n# end",
            "# top\nname = 'x' # why\n# end\n[plugins.\"a.b\"]\nenabled = false\n",
        ),
        (
            "[plugins.'a.b'] # t\nenabled  =  true # v\n[lints]\n",
            "[plugins.'a.b'] # t\nenabled  =  false # v\n[lints]\n",
        ),
        ("\u{FEFF}# c\r\n[plugins.'a.b']\r\n", "\u{FEFF}# c\r\n[plugins.'a.b']\r\nenabled = false\r\n"),
        ("plugins = { 'a.b' = { enabled = true } }\n", "plugins = { 'a.b' = { enabled = false } }\n"),
    ] {
        let project = Project::new();
        project
            .package("a.b", json!(null))
            .write("../shared.toml", before)
            .shell("ln -s ../shared.toml agentbake.toml");
        project.done(&["enable", "a.b"]);
        assert_eq!(project.read("agentbake.toml"), before);
        project.done(&["disable", "a.b"]);
        assert_eq!(project.read("../shared.toml"), after);
        assert_eq!(project.build()["plugins"], json!([]));
        project.done(&["enable", "a.b"]);
        assert_eq!(project.read("agentbake.toml"), after.replace("false", "true"));
    }
}

#[test]
fn a_plugin_that_would_fail_the_build_stays_disabled() {
    let project = Project::new();
    project
        .package("acme", json!(null))
        .skill("plugins/acme/skills/a")
        .skill("skills/a")
        .done(&["disable", "acme"]);
    project.refused(&["enable", "acme"], "plugin_conflict");
}

#[test]
fn a_setting_joins_a_list_in_that_lists_own_style() {
    for (before, after) in [
        ("[lints]\n", "exclude = [\"b\"]\n[lints]\n"),
        ("exclude = ['a'] # c\n", "exclude = ['a', \"b\"] # c\n"),
        ("exclude = [\n  'a', # c\n]\n", "exclude = [\n  'a', # c\n  \"b\",\n]\n"),
        ("exclude = [\n  'a' # c\n]\n", "exclude = [\n  'a', # c\n  \"b\",\n]\n"),
        ("exclude = ['b']\n", "exclude = ['b']\n"),
    ] {
        let project = Project::new();
        let mut editor = Editor::open(&project.write("agentbake.toml", before).root).unwrap();
        editor.apply(&Setting::Exclude { path: "b".to_owned() }).unwrap();
        assert_eq!(editor.save().unwrap(), before != after);
        assert_eq!(project.read("agentbake.toml"), after);
    }
}
