//! Credentials that their issuers mark.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::url::Url;
use super::{place, until};

/// A credential that its issuer marks: how it may start, the least that follows, and what it is.
const SHAPES: [(&[&str], usize, &str); 22] = [
    (&["ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_"], 30, "a GitHub token"),
    (&["glpat-"], 20, "a GitLab token"),
    (&["sk-"], 20, "an API key"),
    (&["sk_live_", "sk_test_", "rk_live_"], 16, "a Stripe key"),
    (&["whsec_"], 24, "a webhook secret"),
    (&["xoxb-", "xoxp-", "xoxa-", "xapp-"], 20, "a Slack token"),
    (&["AKIA", "ASIA"], 16, "an AWS access key"),
    (&["AIza"], 35, "a Google API key"),
    (&["ya29."], 30, "a Google token"),
    (&["GOCSPX-"], 20, "a Google client secret"),
    (&["hf_"], 30, "a Hugging Face token"),
    (&["npm_"], 36, "an npm token"),
    (&["pypi-"], 50, "a PyPI token"),
    (&["lin_api_"], 30, "a Linear key"),
    (&["ntn_"], 40, "a Notion token"),
    (&["sbp_"], 40, "a Supabase token"),
    (&["dop_v1_"], 60, "a DigitalOcean token"),
    (&["lsv2_"], 40, "a LangSmith key"),
    (&["tvly-"], 32, "a Tavily key"),
    (&["eyJ"], 40, "a JSON Web Token"),
    (&["PRIVATE KEY-"], 40, "a private key"),
    (&["://"], 0, "a URL"),
];

/// The last three bytes of each start. Every baked file is searched, and these are far rarer in
/// prose than the first three (`git`, `lin`), which makes the search several times faster.
static ENDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let starts = SHAPES.into_iter().flat_map(|(starts, ..)| starts);
    let ends = BTreeSet::from_iter(starts.map(|start| &start[start.len() - 3..]));
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::NoncontiguousNFA));
    builder.build(ends).expect("the patterns are few and short")
});

pub struct Shaped {
    pub range: Range<usize>,
    /// "a GitHub token".
    pub kind: &'static str,
}

/// Each credential in `text` that is known by its shape.
pub fn shaped(text: &str) -> impl Iterator<Item = Shaped> {
    // A run that was judged once is not judged again, which keeps the search linear.
    let mut judged = 0;
    ENDS.find_iter(text).flat_map(move |found| {
        let in_url = text[..found.end()].ends_with("://").then(|| Url::at(text, found.end()).credentials());
        let issued = in_url.is_none().then(|| issued(text, found.end(), &mut judged)).flatten();
        in_url
            .into_iter()
            .flatten()
            .map(|(part, kind)| Shaped { range: place(text, part), kind })
            .chain(issued)
    })
}

/// The credential whose mark ends at `end`, if it lies past what was `judged`.
fn issued(text: &str, end: usize, judged: &mut usize) -> Option<Shaped> {
    let (before, rest) = text.split_at(end);
    let (start, least, kind) = SHAPES.into_iter().find_map(|(starts, least, kind)| {
        starts.iter().find(|start| before.ends_with(*start)).map(|start| (*start, least, kind))
    })?;
    let first = Some(end - start.len()).filter(|first| first >= judged)?;
    if start.starts_with("PRIVATE") {
        return key_body(rest, least).map(|body| Shaped { range: end + body.start..end + body.end, kind });
    }
    if !ends_word(&text[..first]) {
        return None;
    }
    let tail = until(rest, |c| !c.is_ascii_alphanumeric() && !"_-.".contains(c)).trim_end_matches('.');
    *judged = end + tail.len();
    completes(start, tail, least).then_some(Shaped { range: first..*judged, kind })
}

/// Whether a new word starts after `text`. One does after an escape too: `\n`, or a URL's `%20`.
fn ends_word(text: &str) -> bool {
    match text.as_bytes() {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'2' | b'3', _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric() && !b"_-".contains(last),
    }
}

/// The Base64 in what follows `PRIVATE KEY-`, if a line of it has `least` characters.
fn key_body(rest: &str, least: usize) -> Option<Range<usize>> {
    let dashes = "----";
    let is_body = |c: char| c.is_ascii_alphanumeric() || c.is_ascii_whitespace() || "+/=\\".contains(c);
    let body = until(rest.strip_prefix(dashes)?, |c| !is_body(c));
    body.split_whitespace().any(|line| line.len() >= least).then(|| dashes.len()..dashes.len() + body.len())
}

/// Whether `tail` is what the issuer of `start` puts after it.
fn completes(start: &str, tail: &str, least: usize) -> bool {
    match start {
        _ if tail.len() < least => false,
        "eyJ" => tail.split('.').count() == 3,
        "AKIA" | "ASIA" => {
            tail.len() == least && tail.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit())
        }
        // `sk-learn-pipeline-helper` is a name: a key has a long unbroken stretch, or mixed case.
        "sk-" | "hf_" | "npm_" | "pypi-" => {
            tail.split(['-', '_', '.']).any(|stretch| stretch.len() >= 16)
                && tail.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::KEY;
    use super::*;

    fn found(text: &str) -> Vec<&str> {
        shaped(text).map(|found| &text[found.range]).collect()
    }

    #[test]
    fn each_issuers_token_is_found_whole_wherever_a_word_starts() {
        let special = ["AKIA", "ASIA", "eyJ", "PRIVATE KEY-", "://"];
        let plain =
            SHAPES.into_iter().flat_map(|(starts, ..)| starts).filter(|start| !special.contains(start));
        let tokens = plain.map(|start| format!("{start}{}", KEY.repeat(3)));
        for token in tokens.chain([format!("AKIA{}", "Q7".repeat(8)), format!("eyJ{KEY}.{KEY}.{KEY}")]) {
            for before in ["", "é=\"", "a\\n", "Bearer%20"] {
                assert_eq!(found(&format!("{before}{token}. Next")), [&token]);
            }
        }
    }

    #[test]
    fn a_private_key_is_found_by_its_body() {
        let body = format!("\n{KEY}{KEY}\n");
        assert_eq!(found(&format!("-----BEGIN PRIVATE KEY-----{body}-----END PRIVATE KEY-----")), [&body]);
    }

    #[test]
    fn names_that_start_alike_are_none() {
        let text = format!("sk-learn-pipeline-helper-for-all task-{KEY} ghp_short ASIAN_MARKETS_OVERVIEW");
        assert!(found(&text).is_empty());
    }
}
