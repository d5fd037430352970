//! The page of each diagnostic code, `compiler/rules/<code>.md`. It is the one source of `explain`,
//! `docs/rules.md` and the rules of a SARIF log.
//!
//! A page has a few sentences, `## Bad` and `## Good`. The tests lay out the blocks under `Bad` as a
//! project, which must get the code, then those under `Good` on top of it, which must leave it clean.
//!
//! | A block that opens with | Is |
//! |---|---|
//! | a language and a path | that file |
//! | `sh` | shell lines that change the project |
//! | `console` | `$ agentbake …`, the command that judges both examples in place of `check` |

use agentbake_ir::Code;

#[derive(rust_embed::Embed)]
#[folder = "rules"]
struct Pages;

pub struct Rule {
    pub code: Code,
    pub explanation: String,
    pub bad: Vec<Block>,
    pub good: Vec<Block>,
}

pub struct Block {
    pub language: String,
    pub path: Option<String>,
    pub text: String,
}

impl Rule {
    /// A code without a page gets an empty rule, which a test refuses.
    pub fn of(code: Code) -> Self {
        let page = Pages::get(&format!("{}.md", code.name())).map(|file| file.data).unwrap_or_default();
        let page = String::from_utf8_lossy(&page).replace("\r\n", "\n");
        let (explanation, examples) = page.split_once("\n## Bad\n").unwrap_or((&page, ""));
        let (bad, good) = examples.split_once("\n## Good\n").unwrap_or((examples, ""));
        Self { code, explanation: explanation.trim().to_owned(), bad: blocks(bad), good: blocks(good) }
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        let body = self.body(|block| {
            let caption = block.path.as_ref().map(|path| format!("  {path}\n")).unwrap_or_default();
            let margin = match block.language.as_str() {
                _ if block.path.is_some() => "  │ ",
                "sh" => "  $ ",
                _ => "  ",
            };
            let lines = block.text.lines().map(|line| format!("{margin}{line}").trim_end().to_owned());
            caption + &Vec::from_iter(lines).join("\n")
        });
        format!("{}\n\n{body}\n", self.code.name())
    }

    /// Without a heading.
    pub fn markdown(&self) -> String {
        self.body(|Block { language, path, text }| {
            let caption = path.as_ref().map(|path| format!("`{path}`\n\n")).unwrap_or_default();
            format!("{caption}```{language}\n{text}```")
        })
    }

    fn body(&self, block: fn(&Block) -> String) -> String {
        let mut parts = vec![self.code.summary().to_owned(), self.explanation.clone()];
        if self.code.is_lint() {
            parts.push(format!(
                "This is a lint: `{} = \"allow\"`, `\"warn\"` or `\"deny\"` under `[lints]` sets its level.",
                self.code.name()
            ));
        }
        for (lead, blocks) in [("For example:", &self.bad), ("To put it right:", &self.good)] {
            parts.push(lead.to_owned());
            parts.extend(blocks.iter().map(block));
        }
        parts.join("\n\n")
    }
}

fn blocks(section: &str) -> Vec<Block> {
    let block = |fenced: &str| {
        let (opening, text) = fenced.split_once('\n')?;
        let mut words = opening.split(' ').map(str::to_owned);
        Some(Block { language: words.next()?, path: words.next(), text: text.to_owned() })
    };
    section.split("```").skip(1).step_by(2).filter_map(block).collect()
}
