//! Each kind of input file, as Windows, editors and people save it.

use serde_json::{Value, json};

use crate::harness::{Project, column, skill_text, vendor};

const FILES: [&str; 9] = [
    "agentbake.toml",
    "skills/pdf/SKILL.md",
    "mcp/a.json",
    "mcp/b.toml",
    "mcp/c.py",
    "plugins/std/plugin.json",
    "plugins/std/mcp.json",
    "plugins/acme/.claude-plugin/plugin.json",
    "plugins/acme/.mcp.json",
];

fn clean() -> Project {
    let project = vendor("claude", json!({"version": "1.0.0"}));
    let server = |name: &str| json!({"type": "stdio", "command": name, "args": ["é"]});
    project.package("std", json!({"d": server("d")}));
    project.write(FILES[0], "[servers.a]\n  approval-message = '''\nGo\non?'''\n  approve = true\n");
    project.write(FILES[1], skill_text("pdf").replace("Does pdf.", "|\n  Fills\n  forms, é.\nlicense: MIT"));
    project
        .write(FILES[2], format!("{:#}\n", server("a")))
        .write(FILES[3], "command = 'b'\nargs = [\n  'é'\n]\n");
    project.write(
        FILES[4],
        "from agentbake import MCPClient\n\ndef client():\n  return MCPClient.stdio('c', '''é\nb''')\n",
    );
    project.write(FILES[8], format!("{:#}\n", json!({"e": server("e")})));
    project
}

/// What the agent would have. Digests cover bytes, so they differ.
fn wiring(project: &Project) -> Value {
    let manifest = project.build();
    let mut skills = manifest["skills"].clone();
    skills[0].as_object_mut().unwrap().retain(|key, _| ["name", "description"].contains(&key.as_str()));
    json!([skills, manifest["servers"], manifest["skipped"], column(&manifest["plugins"], "version")])
}

/// Each way to save `text`, and a word of the message if that way may be refused.
fn forms(path: &str, text: &str) -> Vec<(Vec<u8>, Option<&'static str>)> {
    let utf16 = |mark: &str, order: fn(u16) -> [u8; 2]| {
        format!("{mark}{text}").encode_utf16().flat_map(order).collect()
    };
    let is_plain_json = path.starts_with("plugins/std");
    let mut forms = vec![
        (format!("\u{FEFF}{text}").into(), None),
        (text.replace('\n', "\r\n").into(), None),
        (text.trim_end().into(), None),
        (text.replace("  ", "\t").into(), path.ends_with(".md").then_some("tab")),
        (utf16("\u{FEFF}", u16::to_le_bytes), Some("UTF-16")),
        (utf16("\u{FEFF}", u16::to_be_bytes), Some("UTF-16")),
        (utf16("", u16::to_le_bytes), Some("UTF-16")),
        (text.chars().map(|c| c as u8).collect(), Some("UTF-8")),
    ];
    if !path.ends_with(".md") {
        forms.push((format!("```\n{text}```\n").into(), Some("backticks")));
        forms.push((format!("<<<<<<< HEAD\n{text}").into(), Some("conflict markers")));
    }
    forms.push((text.replacen(' ', "\u{A0}", 1).into(), Some("no-break")));
    forms.push((text.replace('\n', "\r").into(), Some("carriage return")));
    if path.ends_with(".json") {
        forms.push((text.replace("\n}", ",\n}").into(), is_plain_json.then_some("trailing comma")));
        forms.push((format!("// Ours\n{text}/* end */").into(), is_plain_json.then_some("comment")));
        forms.push((text.replacen('"', "“", 1).into(), Some("curly")));
    } else {
        forms.push((text.replacen('\n', "\n# Ours\n", 1).into(), None));
    }
    forms
}

#[test]
fn each_form_gives_the_clean_result_or_names_its_cause() {
    let project = clean();
    let wanted = wiring(&project);
    let mut faults = Vec::new();
    for path in FILES {
        let text = project.read(path);
        for (index, (bytes, cause)) in forms(path, &text).into_iter().enumerate() {
            let run = project.write(path, bytes).run(&["check", "--strict"]);
            let is_right = match run.status {
                0 => wiring(&project) == wanted,
                _ => cause.is_some_and(|cause| run.stderr.contains(cause) && run.stderr.contains(path)),
            };
            faults.extend((!is_right).then(|| format!("{path}, form {index}:\n{}", run.stderr)));
        }
        project.write(path, text);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn another_letter_case_is_named() {
    let project = clean();
    let folders = ["skills", "mcp", "plugins", "plugins/acme/.claude-plugin"];
    for path in FILES.into_iter().chain(folders) {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
        let other =
            format!("{folder}{}", if name == "SKILL.md" { name.to_lowercase() } else { name.to_uppercase() });
        let run = project.shell(&format!("mv {path} {other}")).run(&["check", "--strict"]).expect(1);
        assert!(run.stderr.contains(&format!("`{other}` has the wrong letter case")), "{}", run.stderr);
        project.shell(&format!("mv {other} {path}"));
    }
}
