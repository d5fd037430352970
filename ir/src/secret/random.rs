//! Telling text that was generated from text that somebody made up.

use std::ops::Range;

use super::place;

/// Whether `word` is long and random enough to be a key, with nothing else to go by.
pub(super) fn is_key(word: &str) -> bool {
    let count = |text: &str, class: fn(&u8) -> bool| text.bytes().filter(class).count();
    let stretch = word.split(['-', '_']).max_by_key(|stretch| stretch.len()).unwrap_or_default();
    if count(stretch, u8::is_ascii_uppercase) >= 2 && count(stretch, u8::is_ascii_lowercase) >= 2 {
        let length = count(word, u8::is_ascii_alphanumeric);
        return word.len() >= 20 && stretch.len() >= 10 && readable(word) * 5 < length * 3;
    }
    let digits = count(stretch, u8::is_ascii_digit);
    let turns =
        stretch.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    let is_mixed = digits >= 2 && stretch.len() - digits >= 2;
    // A database's ids are shorter: 24 hexadecimal digits, a CUID or a ULID.
    let is_id = is_hex(stretch)
        || (stretch.len() == 25 && stretch.starts_with('c'))
        || (stretch.len() == 26 && stretch.starts_with("01"));
    is_mixed && (stretch.len() >= 32 || (stretch.len() >= 24 && !is_id && turns.count() >= 4))
}

/// Whether `text`, which stands where a credential would, has `least` letters and digits in a row.
pub(super) fn is_generated(text: &str, least: usize) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|stretch| {
        let digits = stretch.bytes().filter(u8::is_ascii_digit).count();
        (stretch.len() >= least && (1..stretch.len()).contains(&digits)) || is_key(stretch)
    })
}

pub(super) fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.split('-').all(is_hex)
}

/// How many characters of `word` belong to what could be words, as in `GetOrdersByRegionV2`.
fn readable(word: &str) -> usize {
    let class = |byte: &u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let runs = word.as_bytes().chunk_by(|a, b| class(a) == class(b));
    let spoken =
        runs.filter(|run| run.iter().filter(|byte| b"aeiouAEIOU".contains(byte)).count() * 5 >= run.len());
    spoken
        .map(|run| match (run[0].is_ascii_lowercase(), run.len()) {
            (true, length @ 3..) => length + 1,
            (false, length @ 5..) => length,
            _ => 0,
        })
        .sum()
}

/// The runs of letters, digits, `-` and `_` in `text`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).filter(|word| !word.is_empty())
}

/// Keys that nothing marks. Hashes and commits, which a reviewer needs to see, are not among them.
pub(super) fn bare_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_hash = |word: &str| word.split(['-', '_']).any(|stretch| stretch.len() >= 32 && is_hex(stretch));
    words(text)
        .filter(move |word| word.len() >= 20 && is_key(word) && !is_hash(word))
        .map(|word| place(text, word))
}

/// The words of a variable's value that may be keys, whatever the variable is called.
pub fn random_runs(value: &str) -> impl Iterator<Item = &str> {
    words(value).filter(|word| {
        word.bytes().filter(u8::is_ascii_alphanumeric).count() >= 16
            && word.contains(|c: char| c.is_ascii_digit())
            && word.split(['-', '_']).any(|stretch| stretch.len() >= 12)
    })
}

#[cfg(test)]
mod tests {
    use super::super::tests::{HEX, KEY};
    use super::*;

    #[test]
    fn keys_are_told_from_names_and_ids() {
        for key in [KEY, HEX, &format!("fc-{HEX}"), "k3j4h5g6f7d8s9a0q1w2e3r4", "Xb-7Qm_R2kT9wLp4Zc8Vn1Hy"] {
            assert!(is_key(key), "{key}");
        }
        for name in [
            "GetCustomerOrdersByRegionV2",
            "AWSIAMRoleForMCPServerV2",
            "my-long-server-name-for-2024-releases",
            "internationalization2024",
            "123e4567-e89b-42d3-a456-426614174000",
            "507f1f77bcf86cd799439011",
            "01ARZ3NDEKTSV4RRFFQ69G5FAV",
            "12345678901234567890123456789012",
        ] {
            assert!(!is_key(name), "{name}");
        }
    }

    #[test]
    fn nearly_every_generated_key_is_one() {
        let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
        let key = |seed: u32| -> String {
            let bytes = *blake3::hash(&seed.to_le_bytes()).as_bytes();
            bytes.iter().map(|byte| char::from(alphabet[usize::from(byte % 64)])).collect()
        };
        let missed = (0..10_000).filter(|seed| !is_key(&key(*seed))).count();
        assert!(missed < 100, "{missed}");
    }
}
