//! Credentials that their issuers mark.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::{is_stand_in, until};

/// A credential that its issuer marks: how it starts, the least that follows, and what it is.
const SHAPES: [(&str, usize, &str); 33] = [
    ("ghp_", 30, "a GitHub token"),
    ("gho_", 30, "a GitHub token"),
    ("ghs_", 30, "a GitHub token"),
    ("ghu_", 30, "a GitHub token"),
    ("ghr_", 30, "a GitHub token"),
    ("github_pat_", 30, "a GitHub token"),
    ("glpat-", 20, "a GitLab token"),
    ("sk-", 20, "an API key"),
    ("sk_live_", 16, "a Stripe key"),
    ("sk_test_", 16, "a Stripe key"),
    ("rk_live_", 16, "a Stripe key"),
    ("whsec_", 24, "a webhook secret"),
    ("xoxb-", 20, "a Slack token"),
    ("xoxp-", 20, "a Slack token"),
    ("xoxa-", 20, "a Slack token"),
    ("xapp-", 20, "a Slack token"),
    ("AKIA", 16, "an AWS access key"),
    ("ASIA", 16, "an AWS access key"),
    ("AIza", 35, "a Google API key"),
    ("ya29.", 30, "a Google token"),
    ("GOCSPX-", 20, "a Google client secret"),
    ("hf_", 30, "a Hugging Face token"),
    ("npm_", 36, "an npm token"),
    ("pypi-", 50, "a PyPI token"),
    ("lin_api_", 30, "a Linear key"),
    ("ntn_", 40, "a Notion token"),
    ("sbp_", 40, "a Supabase token"),
    ("dop_v1_", 60, "a DigitalOcean token"),
    ("lsv2_", 40, "a LangSmith key"),
    ("tvly-", 32, "a Tavily key"),
    ("eyJ", 40, "a JSON Web Token"),
    ("PRIVATE KEY-", 40, "a private key"),
    ("://", 3, "a password in a URL"),
];

/// The last three bytes of each start. Every baked file is searched, and these are far rarer in
/// prose than the first three (`git`, `lin`), which makes the search several times faster.
static ENDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let ends = BTreeSet::from(SHAPES.map(|(start, ..)| &start[start.len() - 3..]));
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
    ENDS.find_iter(text).filter_map(move |found| {
        let (before, rest) = text.split_at(found.end());
        let (start, least, kind) = SHAPES.into_iter().find(|(start, ..)| before.ends_with(start))?;
        let first = found.end() - start.len();
        if start == "://" {
            return url_password(rest).map(|range| Shaped::at(found.end(), range, kind));
        }
        if first < judged {
            return None;
        }
        if start.starts_with("PRIVATE") {
            return key_body(rest, least).map(|range| Shaped::at(found.end(), range, kind));
        }
        if text[..first].ends_with(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return None;
        }
        let tail = until(rest, |c| !c.is_ascii_alphanumeric() && !"_-.".contains(c)).trim_end_matches('.');
        judged = found.end() + tail.len();
        completes(start, tail, least).then_some(Shaped { range: first..judged, kind })
    })
}

impl Shaped {
    fn at(offset: usize, range: Range<usize>, kind: &'static str) -> Self {
        Self { range: offset + range.start..offset + range.end, kind }
    }
}

/// The password in what follows a URL's `://`.
fn url_password(rest: &str) -> Option<Range<usize>> {
    let url = until(&rest[..rest.floor_char_boundary(4096)], |c| c.is_whitespace() || "\"'`".contains(c));
    let mut authority = until(url, |c| c == '/');
    // People leave a password's `/` unescaped. What follows the colon is then no port.
    let is_port =
        |text: &str| text.bytes().all(|b| b.is_ascii_digit()) || text.contains(['$', '{', '<', ']', '\\']);
    if !authority.contains('@') && authority.split_once(':').is_some_and(|(_, port)| !is_port(port)) {
        authority = &url[..url.find('@')? + 1];
    }
    let (login, _) = authority.rsplit_once('@')?;
    let (user, password) = login.split_once(':')?;
    (!is_stand_in(password)).then(|| user.len() + 1..login.len())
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
