//! Documentation is full of made-up credentials, so a file is judged by shapes alone, and what says
//! that it is a sample is passed over.

use super::{Shaped, shaped, until};

const SAMPLE_WORDS: [&str; 12] = [
    "example",
    "sample",
    "your",
    "xxxxx",
    "placeholder",
    "dummy",
    "redacted",
    "replace",
    "changeme",
    "fake",
    "_here",
    "-here",
];

/// Each credential in a document or a script that has the shape of a real one.
pub fn in_file(text: &str) -> impl Iterator<Item = Shaped> {
    shaped(text).filter(|found| {
        let value = text[found.range.clone()].to_ascii_lowercase();
        // A private key is long enough to hold any short word by chance.
        let start = &value[..value.floor_char_boundary(100)];
        let is_sample = SAMPLE_WORDS.iter().any(|word| start.contains(word))
            || text[found.range.end..].starts_with("...")
            // The token that every guide to JSON Web Tokens copies: `{"sub":"1234567890",…`.
            || value.contains(".eyjzdwiioiixmjm0nty3odkwii")
            // Its claims are too few to say whose it is and until when.
            || (value.starts_with("eyj") && value.split('.').nth(1).is_some_and(|claims| claims.len() < 32));
        !is_sample && text[found.range.end..].strip_prefix('@').is_none_or(|host| is_real_login(&value, host))
    })
}

/// Whether a URL with this password, followed by `host`, is more than `user:password@localhost`.
fn is_real_login(password: &str, host: &str) -> bool {
    let host = until(host, |c| !c.is_ascii_alphanumeric() && !"-.".contains(c));
    password.len() >= 8
        && !password.contains(['$', '{', '<', '[', '*', '(', '\\'])
        && !["pass", "secret", "token", "key"].iter().any(|word| password.contains(word))
        && password.contains(|c: char| !c.is_ascii_alphabetic() && !"_-".contains(c))
        && host.contains('.')
        && !["example", "127.0.0.1"].iter().any(|word| host.contains(word))
}

#[cfg(test)]
mod tests {
    use super::super::tests::{HEX, KEY};
    use super::*;

    #[test]
    fn samples_pass_and_real_ones_do_not() {
        let count = |text: String| in_file(&text).count();
        assert_eq!(count(format!("git clone https://{HEX}@git.corp.net/a and ghp_{KEY}{KEY}")), 2);
        assert_eq!(
            count(format!("https://{HEX}@example.com ghp_{KEY}EXAMPLE a://me:password@db.corp.net")),
            0
        );
        assert_eq!(count(format!("See https://wiki.corp.net/{KEY}.")), 0);
    }
}
