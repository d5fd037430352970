//! The host's variables that a process gets without a grant. A trailing `*` matches any ending.

/// Every process gets these anyway, so a package needs no leave to name them.
pub const AMBIENT: [&str; 3] = ["HOME", "PATH", "TMPDIR"];
const COMMON: [&str; 4] = ["LANG", "TEMP", "TMP", "TZ"];
const PROXIES: [&str; 8] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];
const CERTIFICATES: [&str; 5] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];

pub fn for_servers() -> Vec<&'static str> {
    [&AMBIENT[..], &COMMON, &["LANGUAGE", "LC_*"], &PROXIES, &CERTIFICATES].concat()
}

pub fn for_scripts() -> Vec<&'static str> {
    [&AMBIENT[..], &COMMON, &["LC_ALL", "LC_CTYPE"]].concat()
}
