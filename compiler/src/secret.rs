//! Telling a credential by its shape or by its name, and masking it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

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
        let run = |allowed: fn(char) -> bool| &rest[..rest.find(|c| !allowed(c)).unwrap_or(rest.len())];
        if start == "://" {
            let authority = run(|c| !c.is_whitespace() && !"/\"'`".contains(c));
            let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
            let at = found.end() + user.len() + 1;
            return (!is_stand_in(password)).then(|| Shaped { range: at..at + password.len(), kind });
        }
        if first < judged {
            return None;
        }
        if start.starts_with("PRIVATE") {
            let is_body =
                |c: char| c.is_ascii_alphanumeric() || c.is_ascii_whitespace() || "+/=\\".contains(c);
            let body = rest.strip_prefix("----")?.split(|c| !is_body(c)).next()?;
            let is_key = body.split_whitespace().any(|line| line.len() >= least);
            return is_key.then(|| Shaped { range: found.end() + 4..found.end() + 4 + body.len(), kind });
        }
        if text[..first].ends_with(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return None;
        }
        let tail = run(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)).trim_end_matches('.');
        judged = found.end() + tail.len();
        let fits = match start {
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
        };
        (fits && tail.len() >= least).then_some(Shaped { range: first..judged, kind })
    })
}

/// Whether a header, variable, flag or query parameter of this name holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let lower = lower.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let joined = lower.replace(['_', '-', '.'], "");
    let last_word = lower.rsplit(['_', '-', '.']).next().unwrap_or_default();
    let ends = |endings: &[&str]| endings.iter().any(|ending| joined.ends_with(ending));
    let public_key = [
        "publickey",
        "publishablekey",
        "primarykey",
        "sortkey",
        "partitionkey",
        "cachekey",
        "projectkey",
        "spacekey",
    ];
    ends(&[
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "authorization",
        "cookie",
        "credential",
        "credentials",
    ]) || ends(&["apikey", "accesskey", "secretkey", "privatekey", "authkey", "licensekey"])
        || (["key", "pass", "pat", "auth", "pwd"].contains(&last_word)
            && !ends(&public_key)
            && joined != "pwd")
}

/// Whether `value`, given under a credential's name, only stands for one or says where one is.
pub fn is_stand_in(value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    let schemes = ["bearer", "basic", "token", "apikey", "bot"];
    let value = schemes
        .iter()
        .find_map(|scheme| value.strip_prefix(scheme).filter(|rest| rest.is_empty() || rest.starts_with(' ')))
        .unwrap_or(&value)
        .trim();
    let words = ["", "true", "false", "none", "null", "0", "1", "yes", "no", "on", "off", "oauth", "auto"];
    words.contains(&value)
        || ["${", "{{", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || [("<", ">"), ("{", "}"), ("%", "%")]
            .iter()
            .any(|(open, close)| value.starts_with(open) && value.ends_with(close))
        || (value.starts_with('$') && value[1..].chars().all(|c| c.is_ascii_alphabetic() || c == '_'))
        || [".json", ".pem", ".p12", ".key"].iter().any(|end| value.ends_with(end))
        || ["/run/", "/etc/", "/var/"].iter().any(|start| value.starts_with(start))
}

pub struct Named<'a> {
    pub name: &'a str,
    pub range: Range<usize>,
}

/// Each value in `text` that follows a credential's name: `"API_KEY": "…"`, `token=…`,
/// `--password …`, `getenv("TOKEN", "…")`. It needs no parser, so it works on broken files too.
pub fn named(text: &str) -> Vec<Named<'_>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let quotes = ['"', '\''];
    let mut found = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(is_name) {
        let (name, after) =
            rest[start..].split_at(rest[start..].find(|c| !is_name(c)).unwrap_or(rest.len() - start));
        rest = after;
        if !is_secret_name(name) {
            continue;
        }
        let closed = after.trim_start_matches(['"', '\'', '\\']).trim_start_matches(']');
        let spaced = closed.trim_start_matches([' ', '\t']);
        let value = match [": str =", ":-", ":", "="].iter().find_map(|sign| spaced.strip_prefix(sign)) {
            Some(value) => value,
            None if after.starts_with(quotes) => spaced
                .strip_prefix(',')
                .filter(|_| name.starts_with('-') || !name.contains(char::is_lowercase))
                .or(spaced.starts_with(quotes).then_some(spaced))
                .unwrap_or(""),
            None if name.starts_with('-') => spaced,
            None => "",
        };
        let value = value.trim_start();
        let value =
            value.strip_prefix(['f', 'r', '\\']).filter(|value| value.starts_with(quotes)).unwrap_or(value);
        let (value, length) = match value.chars().next() {
            None | Some('{' | '[') => continue,
            Some(quote) if quotes.contains(&quote) => {
                let value = &value[1..];
                let mut escaped = false;
                let end = |c: char| {
                    let ends = !escaped && (c == '\n' || c == quote);
                    escaped = !escaped && c == '\\';
                    ends
                };
                (value, value.find(end))
            }
            Some(_) => (value, value.find(['"', '\'', '&', '\r', '\n'])),
        };
        let secret = &value[..length.unwrap_or(value.len())];
        if !is_stand_in(secret) && !secret.starts_with("os.") {
            let at = text.len() - value.len();
            found.push(Named { name, range: at..at + secret.len() });
            rest = &value[secret.len()..];
        }
    }
    found
}

/// `text` with the characters in `ranges` blanked. Each keeps its width in bytes, so spans and
/// columns still hold.
pub fn mask(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut hidden = vec![false; text.len()];
    ranges.into_iter().for_each(|range| hidden[range].fill(true));
    let blank =
        |c: char| if c == '\n' || c == '\r' { c } else { ['*', '·', '•', '𝄪'][c.len_utf8() - 1] };
    text.char_indices().map(|(at, c)| if hidden[at] { blank(c) } else { c }).collect()
}

/// `text` with every credential in it masked.
pub fn masked(text: &str) -> String {
    mask(text, ranges(text))
}

/// `text` for a reviewer. Prose, which has no `name`, loses only what has a credential's shape. The
/// value of a header, variable or flag also loses what a name gives away.
pub fn concealed(name: Option<&str>, text: &str) -> String {
    match name {
        None => mask(text, shaped(text).map(|found| found.range)),
        Some(name) if is_secret_name(name) && !is_stand_in(text) && !text.contains("${") => "*".repeat(8),
        Some(_) => masked(text),
    }
}

pub fn ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    shaped(text).map(|found| found.range).chain(named(text).into_iter().map(|found| found.range))
}
