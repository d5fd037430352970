//! Where well-known programs keep credentials. Nothing can have these baked, so a name that a
//! harmless resource is likely to have, such as `token.json`, does not belong here.

use crate::paths;

/// Why one is left out.
pub const REASON: &str = "it is a credential store";

/// Files and folders that are known by their name alone.
const NAMES: [&str; 45] = [
    ".authinfo",
    ".authinfo.gpg",
    ".boto",
    ".credentials.json",
    ".databrickscfg",
    ".dev.vars",
    ".dockercfg",
    ".dockerconfigjson",
    ".envs",
    ".git-credentials",
    ".gitcookies",
    ".gnupg",
    ".htdigest",
    ".htpasswd",
    ".mcp-auth",
    ".msmtprc",
    ".my.cnf",
    ".mylogin.cnf",
    ".netrc",
    ".npmrc",
    ".passwd-s3fs",
    ".password-store",
    ".pg_service.conf",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".sentryclirc",
    ".smbcredentials",
    ".ssh",
    ".terraformrc",
    ".vault-token",
    ".vault_pass",
    "_netrc",
    "access_tokens.db",
    "accesstokens.json",
    "application_default_credentials.json",
    "credentials.tfrc.json",
    "key4.db",
    "kubeconfig",
    "login.keychain-db",
    "msal_token_cache.bin",
    "msal_token_cache.json",
    "pgpass.conf",
    "rclone.conf",
    "service_principal_entries.json",
];

/// Those that are known by their folder too. The folder's other files may be anything.
const PLACES: [(&str, &[&str]); 34] = [
    (".aws", &["cli", "config", "credentials", "login", "sso"]),
    (".azure", &["azureprofile.json", "credentials"]),
    (".bundle", &["config"]),
    (".cargo", &["credentials", "credentials.toml"]),
    (".codex", &["auth.json"]),
    (".composer", &["auth.json"]),
    (".config", &["doctl", "gcloud", "github-copilot", "hub", "op"]),
    (".dbt", &["profiles.yml"]),
    (".docker", &["config.json"]),
    (".fly", &["config.yml"]),
    (".gem", &["credentials"]),
    (".gemini", &["oauth_creds.json"]),
    (".gradle", &["gradle.properties"]),
    (".huggingface", &["token"]),
    (".kaggle", &["kaggle.json"]),
    (".kube", &["cache", "config"]),
    (".m2", &["settings-security.xml", "settings.xml"]),
    (".oci", &["config", "oci_api_key.pem", "sessions"]),
    (".pulumi", &["credentials.json"]),
    (".snowflake", &["config.toml", "connections.toml"]),
    (".streamlit", &["secrets.toml"]),
    (".subversion", &["auth"]),
    ("age", &["keys.txt"]),
    ("composer", &["auth.json"]),
    ("configstore", &["firebase-tools.json"]),
    ("containers", &["auth.json"]),
    ("gcloud", &["credentials.db"]),
    ("gh", &["hosts.yml"]),
    ("git", &["credentials"]),
    ("glab-cli", &["config.yml"]),
    ("huggingface", &["stored_tokens", "token"]),
    ("netlify", &["config.json"]),
    ("pypoetry", &["auth.toml"]),
    ("keyrings", &["login.keyring"]),
];

const SSH_KEYS: [&str; 4] = ["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
/// A copy of a store is one too.
const COPIES: [&str; 6] = [".backup", ".bak", ".local", ".old", ".orig", ".save"];

/// Whether `path` is a credential store, or lies in one.
pub fn is_in_store(path: &str, is_folder: bool) -> bool {
    is_store(path, is_folder) || paths::ancestors(path).any(|above| is_store(above, true))
}

/// Whether `path` itself is one.
pub fn is_store(path: &str, is_folder: bool) -> bool {
    let (folder, name) = paths::split(path);
    // Every file is asked about, and most are these.
    if !is_folder && matches!(name.as_bytes(), [.., b'.', b'm', b'd'] | [.., b'.', b'p', b'y']) {
        return false;
    }
    let name = COPIES.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
    let (folder, is) = (paths::split(folder).1, |known: &&str| name.eq_ignore_ascii_case(known));
    // A skill may well be named `kubeconfig`.
    if is_folder && !name.starts_with('.') && !folder.starts_with('.') {
        return name == "legacy_credentials";
    }
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    NAMES.iter().any(is)
        || PLACES.iter().any(|(place, names)| folder.eq_ignore_ascii_case(place) && names.iter().any(is))
        || (SSH_KEYS.iter().any(|key| stem.starts_with(key)) && ["", "key", "pem", "ppk"].contains(&extension))
        // The name under which Google's console hands out an OAuth client.
        || (stem.starts_with("client_secret") && extension.ends_with("googleusercontent.com.json"))
}
