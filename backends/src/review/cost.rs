//! What skills and pinned tools add to every model request.

use std::fmt;

use agentbake_ir::text::counted;
use agentbake_ir::{Contents, Project, Server, Skill};
use serde::Serialize;

use crate::artifact::policy::{CATALOGUE, DESCRIPTION_CHARACTERS, PROMPT_BYTES};

/// Where Python's `splitlines` ends a line.
const LINE_ENDS: [char; 10] =
    ['\n', '\r', '\x0B', '\x0C', '\x1C', '\x1D', '\x1E', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Copy, Debug, Serialize)]
pub struct PromptCost {
    /// The size of a catalogue of every listed skill.
    pub catalogue_bytes: usize,
    /// Whether that fits in the prompt. If not, the model searches with `list_skills`.
    pub catalogue_in_prompt: bool,
    pub pinned_tools: usize,
    pub pinned_tool_bytes: usize,
    /// Whether they are within the budget. If not, the model searches with `find_tools`.
    pub tools_in_prompt: bool,
    /// Servers whose tools are known only once they connect.
    pub unpinned_servers: usize,
}

impl PromptCost {
    pub fn of(project: &Project) -> Self {
        let shares = project.contents().map(|contents| bytes(contents.item));
        let [catalogue_bytes, pinned_tool_bytes] = shares.fold([0, 0], |[a, b], [c, d]| [a + c, b + d]);
        let pinned_tools = project.servers().flat_map(|server| server.item.exposed_tools()).count();
        Self {
            catalogue_bytes,
            catalogue_in_prompt: CATALOGUE.len() + catalogue_bytes <= PROMPT_BYTES,
            pinned_tools,
            pinned_tool_bytes,
            tools_in_prompt: pinned_tools <= project.tool_budget as usize,
            unpinned_servers: project.servers().filter(|server| server.item.pin.is_none()).count(),
        }
    }
}

/// What one plugin, or the project itself, adds to the catalogue and to the pinned tools.
pub(crate) fn bytes(Contents { skills, servers, files: _, withheld: _ }: &Contents) -> [usize; 2] {
    let line =
        |it: &Skill| "- : \n".len() + it.name.value.as_str().len() + description_bytes(&it.description.value);
    let tools = servers.iter().flat_map(Server::exposed_tools).map(|tool| tool.definition.to_string().len());
    [skills.iter().filter(|skill| !skill.hidden).map(line).sum(), tools.sum()]
}

/// The size of a description as the loader lists it: cut to length, and then put on one line.
fn description_bytes(description: &str) -> usize {
    let mut starts = description.char_indices().skip(DESCRIPTION_CHARACTERS - 1).map(|(at, _)| at);
    let listed = match (starts.next(), starts.next()) {
        (Some(cut), Some(_)) => format!("{}…", &description[..cut]),
        _ => description.to_owned(),
    };
    let listed = listed.replace("\r\n", "\n");
    listed.strip_suffix(LINE_ENDS).unwrap_or(&listed).replace(LINE_ENDS, " ").len()
}

pub(crate) fn kilobytes(bytes: usize) -> String {
    format!("{:.1} KB", bytes as f64 / 1000.0)
}

impl fmt::Display for PromptCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |bytes: usize| format!("{}, about {} tokens", kilobytes(bytes), bytes.div_ceil(4));
        match self.catalogue_in_prompt {
            true => write!(f, "skill catalogue: {}", size(self.catalogue_bytes))?,
            false => {
                write!(f, "skills: searched on demand (a catalogue would be {})", size(self.catalogue_bytes))?
            }
        }
        let (tools, cost) = (counted(self.pinned_tools, "pinned tool"), size(self.pinned_tool_bytes));
        match (self.pinned_tools, self.tools_in_prompt) {
            (0, _) => {}
            (_, true) => write!(f, "; {tools}: {cost}")?,
            (_, false) => write!(f, "; {tools}: searched on demand (all would be {cost})")?,
        }
        match self.unpinned_servers {
            0 => Ok(()),
            count => write!(f, "; and the tools of {}", counted(count, "unpinned server")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_counts_as_it_is_listed() {
        assert_eq!(description_bytes("one\r\ntwo\u{2028}three\n"), "one two three".len());
        assert_eq!(description_bytes(&"é".repeat(1024)), 2048);
        assert_eq!(description_bytes(&"é".repeat(1025)), 2046 + "…".len());
    }
}
