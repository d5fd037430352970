//! MySQL's and MariaDB's programs take a password joined to its flag. To others, `-p8080` is a port.

use std::ops::Range;

use super::name::is_stand_in;
use super::{place, until};

/// The name that such a word stands under.
pub(super) const FLAG: &str = "-pPASSWORD";

/// What follows `mysql` or `mariadb` in a program's name.
const PROGRAMS: [&str; 11] =
    ["", "admin", "backup", "binlog", "check", "dump", "import", "pump", "sh", "show", "slap"];
/// Programs that run another, which one of their arguments names.
const WRAPPERS: [&str; 9] = ["cmd", "docker", "env", "exec", "kubectl", "podman", "ssh", "sudo", "wsl"];

fn program(word: &str) -> &str {
    word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe")
}

fn is_mysql(word: &str) -> bool {
    let rest = ["mysql", "mariadb"].iter().find_map(|start| program(word).strip_prefix(start));
    rest.is_some_and(|rest| PROGRAMS.contains(&rest.trim_start_matches('-')))
}

/// The password in each of the `words` of a command line, which start with the program.
pub(super) fn passwords<'a>(words: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Option<&'a str>> {
    let (mut is_wrapped, mut is_running, mut previous) = (false, false, "");
    words.enumerate().map(move |(index, word)| {
        is_wrapped |= index == 0 && WRAPPERS.contains(&program(word));
        // `--name mysql` runs nothing, and `mcp/mysql` is an image.
        let is_value = previous.starts_with('-') && previous != "--";
        let is_image = word.contains('/') && !word.starts_with('/');
        previous = word;
        is_running |= (index == 0 || (is_wrapped && !is_value && !is_image)) && is_mysql(word);
        word.strip_prefix("-p").filter(|password| is_running && !password.is_empty())
    })
}

/// The passwords in the command lines of `text`.
pub(super) fn in_commands(text: &str) -> impl Iterator<Item = &str> {
    let commands = text.split([';', '|', '&', '\n']).filter(|command| command.contains(" -p"));
    let words = commands.flat_map(|command| passwords(command.split_whitespace()).flatten());
    words.map(|word| word.trim_matches(['"', '\'']))
}

/// Each string like `"-p…"` in a declaration that names such a program, and may not parse.
pub(super) fn suspects(text: &str) -> impl Iterator<Item = Range<usize>> {
    let strings = ['"', '\''].into_iter().flat_map(|quote| text.split(quote).skip(1));
    let mut joined = strings.filter_map(|string| string.strip_prefix("-p")).peekable();
    let is_named = joined.peek().is_some() && text.split(['"', '\'']).any(is_mysql);
    let hidden = joined.filter(move |password| is_named && !is_stand_in(password));
    hidden.map(|password| place(text, until(password, |c| c == '\n')))
}
