//! Which of the host's variables a process gets.

use crate::Template;

/// Every process gets these anyway, so a package needs no leave to name them.
pub const AMBIENT: [&str; 3] = ["HOME", "PATH", "TMPDIR"];
const COMMON: [&str; 4] = ["LANG", "TEMP", "TMP", "TZ"];
/// By name, because people pass secrets through SSH under other names that start with `LC_`.
const LOCALE: &str = "LANGUAGE LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT
    LC_MESSAGES LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME";
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
const LOWER_PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
const CERTIFICATES: [&str; 5] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];

pub fn for_servers() -> Vec<&'static str> {
    let locale = Vec::from_iter(LOCALE.split_whitespace());
    [&AMBIENT[..], &COMMON, &locale, &PROXIES, &LOWER_PROXIES, &CERTIFICATES].concat()
}

pub fn for_scripts() -> Vec<&'static str> {
    [&AMBIENT[..], &COMMON, &["LC_ALL", "LC_CTYPE"]].concat()
}

/// What one server asks for beyond those, and whether it cannot connect without each.
pub(crate) fn read_by<'a>(
    values: impl Iterator<Item = &'a Template>,
    allow_env: &'a [String],
) -> impl Iterator<Item = (&'a str, bool)> {
    values.flat_map(Template::variables).chain(allow_env.iter().map(|name| (name.as_str(), false)))
}
