//! A server's declaration as a reviewer may see it.
//!
//! A package may hold a literal credential and still be baked, and what the review commands write
//! gets posted and passed around. So each of them shows values through a [`Conceal`].

use crate::wiring::Text;

/// Takes the credentials out of a text. With a name, which may be empty, the text is the value of
/// that header, variable or flag; without one it is prose.
pub type Conceal = fn(Option<&str>, &str) -> String;

/// The words on one line, quoted where that is needed to tell them apart.
pub(crate) fn command_line(command: &Text, args: &[Text], conceal: Conceal) -> String {
    let words: Vec<String> = std::iter::once(command).chain(args).map(Text::to_string).collect();
    let word = |(index, word): (usize, &String)| {
        let is_flag = |word: &&String| word.starts_with('-') && !word.contains('=');
        let flag = words[..index].last().filter(is_flag).filter(|_| !is_flag(&word));
        let word = conceal(Some(flag.map_or("", String::as_str)), word);
        let is_plain = !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || c == '"');
        if is_plain { word } else { serde_json::Value::from(word).to_string() }
    };
    Vec::from_iter(words.iter().enumerate().map(word)).join(" ")
}
