//! A file that was surely meant to be a skill, and just misses.

use agentbake_ir::{Code, Diagnostic};

use super::Text;
use crate::paths;
use crate::syntax::frontmatter;

/// A skill under another file name, such as `skills/pdf.md` or `skills/pdf/SKILL.md.txt`.
pub fn among_skills(file: &Text<'_>) -> Option<Diagnostic> {
    let (folder, name) = paths::split(file.path);
    // A real `SKILL.md` that its package does not list is under `skipped` already.
    if file.skill.is_some()
        || name == "SKILL.md"
        || !paths::is_within(folder, "skills")
        || file.path.contains("/_")
    {
        return None;
    }
    let (yaml, _) = frontmatter::split(file.text).ok()?;
    let has = |key| file.text[yaml.clone()].lines().any(|line| line.starts_with(key));
    if !has("description:")
        || !(has("name:") || folder == "skills")
        || (name == "README.md" && folder == "skills")
    {
        return None;
    }
    let home =
        if folder == "skills" { paths::join(folder, name.split('.').next()?) } else { folder.to_owned() };
    let tree = file.owner.tree;
    let message = format!("`{}` looks like a skill, but only a `SKILL.md` is one", tree.shown(file.path));
    let help = format!("move it to `{}/SKILL.md`", tree.shown(&home));
    Some(
        Diagnostic::new(Code::MisplacedFile, message)
            .label(&file.span(0..3), "a skill's frontmatter")
            .help(help),
    )
}
