//! Credentials in a URL: before its `@`, in its path and in its query.

use std::ops::Range;

use super::name::{is_secret_name, is_stand_in};
use super::random::{is_generated, is_hex, is_key, is_uuid, words};
use super::{place, until};

/// What follows one of these words, or its plural, names a thing and grants nothing.
const RESOURCES: [&str; 44] = [
    "account",
    "agent",
    "app",
    "archive",
    "blob",
    "board",
    "checksum",
    "commit",
    "d",
    "database",
    "dataset",
    "design",
    "digest",
    "doc",
    "document",
    "file",
    "folder",
    "hash",
    "id",
    "integrity",
    "ipfs",
    "md5",
    "org",
    "organization",
    "page",
    "proj",
    "project",
    "raw",
    "ref",
    "rev",
    "revision",
    "sha",
    "sha1",
    "sha256",
    "sha512",
    "space",
    "tarball",
    "team",
    "tenant",
    "tree",
    "user",
    "version",
    "workspace",
    "zone",
];
/// Their paths are full of commits and page ids, and never carry a key.
const PUBLISHERS: [&str; 9] = [
    "bitbucket.org",
    "codeberg.org",
    "github.com",
    "githubusercontent.com",
    "gitlab.com",
    "huggingface.co",
    "notion.site",
    "notion.so",
    "pythonhosted.org",
];
/// Whoever has such an address can post with it.
const WEBHOOKS: [&str; 6] = [
    "api.telegram.org/bot",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "hooks.slack.com/services/",
    "hooks.slack.com/triggers/",
    "hooks.slack.com/workflows/",
];

/// A URL as people write it, which a parser would refuse or change.
pub(super) struct Url<'a> {
    scheme: &'a str,
    user: Option<&'a str>,
    password: Option<&'a str>,
    host: &'a str,
    /// From the host to the end.
    address: &'a str,
}

impl<'a> Url<'a> {
    /// The URL whose `://` ends at `offset`. It ends where the next one starts.
    pub fn at(text: &'a str, offset: usize) -> Self {
        let (before, rest) = (&text[..offset - "://".len()], &text[offset..]);
        let scheme =
            before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '+').next().unwrap_or_default();
        let (bytes, mut end) = (rest.as_bytes(), 0);
        while let Some(byte) = bytes.get(end) {
            match byte {
                b'\t'..=b'\r' | b' ' | b'"' | b'\'' | b'`' => break,
                b':' if bytes[end..].starts_with(b"://") => break,
                0xC2.. if rest[end..].starts_with(char::is_whitespace) => break,
                _ => end += 1,
            }
        }
        let url = &rest[..end];
        let mut authority = until(url, |c| c == '/');
        // People leave a password's `/` unescaped. What follows the colon is then no port.
        let is_port = |text: &str| {
            text.bytes().all(|b| b.is_ascii_digit()) || text.contains(['$', '{', '<', ']', '\\'])
        };
        if !authority.contains('@') && authority.split_once(':').is_some_and(|(_, port)| !is_port(port)) {
            authority = url.find('@').map_or(authority, |at| &url[..=at]);
        }
        let login = authority.rsplit_once('@').map(|(login, _)| login);
        let address = until(&url[login.map_or(0, |login| login.len() + 1)..], |c| "<>".contains(c));
        Self {
            scheme,
            user: login.map(|login| until(login, |c| c == ':')),
            password: login.and_then(|login| Some(login.split_once(':')?.1)),
            host: until(address, |c| "/:?#".contains(c)),
            address,
        }
    }

    /// What is a credential wherever the URL stands, and of which kind.
    pub fn credentials(&self) -> impl Iterator<Item = (&'a str, &'static str)> + use<'a> {
        // Sentry's key only tells where reports go, and is made to be published.
        let is_token = |user: &&str| {
            self.is_web() && !self.host.contains("sentry") && !user.contains(['$', '{', '<', '@', '?'])
        };
        let token = self.user.filter(is_token).filter(|user| is_generated(user, 16) || is_uuid(user));
        let hook = WEBHOOKS.iter().find_map(|start| self.address.strip_prefix(start));
        let hook = hook.and_then(|path| words(until(path, |c| c == '?')).find(|word| is_key(word)));
        [
            (token, "a token in a URL"),
            (self.password.filter(|password| !is_stand_in(password)), "a password in a URL"),
            (hook, "a webhook's key"),
        ]
        .into_iter()
        .filter_map(|(part, kind)| Some((part?, kind)))
    }

    fn is_web(&self) -> bool {
        let scheme = self.scheme.rsplit('+').next().unwrap_or_default();
        ["http", "https", "ws", "wss"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
    }

    /// The long random words of its path and query.
    fn keys(&self) -> Vec<&'a str> {
        let rest = until(&self.address[self.host.len()..], |c| c == '#');
        let path = until(rest, |c| c == '?');
        let is_under = |site: &&str| {
            self.host.strip_suffix(site).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))
        };
        let is_published = PUBLISHERS.iter().any(is_under);
        let is_download =
            self.scheme.contains('+') || path.rsplit('/').next().is_some_and(|name| name.contains('.'));
        let mut previous = "";
        let is_a_key = |word: &&'a str| {
            let (label, start) = (std::mem::replace(&mut previous, word), place(rest, word).start);
            if word.len() < 16 || (is_published && start < path.len()) {
                return false;
            }
            let is_revision = rest[..start].ends_with('@') || (is_download && word.len() >= 40);
            match is_secret_name(label.trim_end_matches('s')) {
                true => is_key(word) || is_uuid(word) || is_generated(word, 16),
                false => is_key(word) && !is_named_id(label, word) && !(is_revision && is_hex(word)),
            }
        };
        if self.is_web() { words(rest).filter(is_a_key).collect() } else { Vec::new() }
    }
}

/// `accounts/…`, `?projectId=…`, `org_…`, or a blockchain's `0x…`.
fn is_named_id(label: &str, word: &str) -> bool {
    let is_resource =
        |name: &str| RESOURCES.iter().any(|it| it.eq_ignore_ascii_case(name.trim_end_matches('s')));
    label.ends_with("Id")
        || label.rsplit(['-', '_']).next().is_some_and(is_resource)
        || word.split_once(['-', '_']).is_some_and(|(prefix, _)| prefix.len() > 2 && is_resource(prefix))
        || word.strip_prefix("0x").is_some_and(is_hex)
}

fn urls(text: &str) -> impl Iterator<Item = Url<'_>> {
    text.match_indices("://").map(|(at, mark)| Url::at(text, at + mark.len()))
}

/// The keys in the paths and queries of the URLs in `text`.
pub(super) fn keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    urls(text).flat_map(|url| url.keys()).map(|key| place(text, key))
}

/// Each name before the `@` of a web address. Without a password it may be a user or a token.
pub(super) fn logins(text: &str) -> impl Iterator<Item = Range<usize>> {
    let alone = urls(text).filter(|url| url.is_web() && url.password.is_none_or(str::is_empty));
    alone.filter_map(|url| url.user).filter(|user| !is_stand_in(user)).map(|user| place(text, user))
}

#[cfg(test)]
mod tests {
    use super::super::marked;
    use super::super::tests::{HEX, KEY};

    const COMMIT: &str = "6a2ed9d41f0b7c508e36a34a6298d2cb28633924";
    const UUID: &str = "123e4567-e89b-42d3-a456-426614174000";

    #[test]
    fn a_key_is_found_in_each_part_of_a_url() {
        for (url, key) in [
            ("git+https://§@host/x", HEX),
            ("https://§:@host/x", KEY),
            ("https://§:${UNUSED}@host/x", COMMIT),
            ("--index=https://§@host/simple", UUID),
            ("postgres://me:§@db/main", "a/b"),
            ("https://host/§/mcp", KEY),
            ("https://host:8443/v3/§", HEX),
            ("wss://node.host/§/", COMMIT),
            ("https://host/api/s/§==/sse", KEY),
            ("https://host/keys/§/mcp", UUID),
            ("https://host/mcp?a=1&k=§", KEY),
            ("https://github.com/a/b?t=§", KEY),
            ("https://proxy/?to=https://host/§", KEY),
            ("https://hooks.slack.com/services/T012/B034/§", KEY),
        ] {
            let text = url.replace('§', key);
            let found = Vec::from_iter(marked(&text).map(|range| &text[range]));
            assert!(!found.is_empty() && found.iter().all(|found| *found == key), "{text}: {found:?}");
        }
    }

    #[test]
    fn commits_digests_and_ids_are_no_keys() {
        for url in [
            format!("git+https://host/x@{COMMIT}"),
            format!("git+https://host/x.git#{COMMIT}"),
            format!("https://host/x/y/{COMMIT}/server.py"),
            format!("https://host/x/archive/{COMMIT}.zip"),
            format!("https://gist.githubusercontent.com/me/{HEX}/raw/a.py"),
            format!("https://host/v2/image@sha256:{HEX}{HEX}"),
            format!("oci://host/image/{HEX}"),
            format!("https://host/servers/{UUID}/mcp"),
            format!("https://host/accounts/{HEX}/mcp"),
            format!("https://host/spreadsheets/d/{KEY}/edit"),
            format!("https://host/mcp?project_ref={KEY}&tenantId={HEX}"),
            format!("https://host/0x{COMMIT}"),
            format!("https://{HEX}@o1.ingest.sentry.io/2"),
            "https://my-organisation-2024@dev.azure.com/a".to_owned(),
            "git+ssh://git@host/x".to_owned(),
            "https://${TOKEN}@host/x".to_owned(),
        ] {
            assert_eq!(marked(&url).count(), 0, "{url}");
        }
    }
}
