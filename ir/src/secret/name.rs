//! Credentials that the name of their header, variable, flag or parameter gives away.

/// However the words are joined: `PGPASSWORD`, `apiKey`, `X-Api-Key`.
const SURE_ENDINGS: [&str; 21] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "apikey",
    "apikeys",
    "accesskey",
    "secretkey",
    "privatekey",
    "authkey",
    "licensekey",
    "encryptionkey",
    "signingkey",
    "masterkey",
    "adminkey",
    "accountkey",
];
/// Too short to go by, unless they are a word of their own.
const SURE_WORDS: [&str; 4] = ["pass", "pat", "pwd", "pw"];
/// As often a column or a mode as a credential: `--key id`, `AUTH=azcli`.
const VAGUE_WORDS: [&str; 4] = ["key", "auth", "sig", "signature"];
const PUBLIC_KEYS: [&str; 9] = [
    "publickey",
    "publishablekey",
    "primarykey",
    "sortkey",
    "partitionkey",
    "cachekey",
    "projectkey",
    "spacekey",
    "kmskey",
];
/// They say which credential it is, and may follow any of the above: `DB_PASSWORD_PROD`.
const QUALIFIERS: [&str; 11] =
    ["prod", "production", "staging", "dev", "test", "live", "value", "base", "b", "v", ""];
/// A name that starts with one of these usually holds a count or a switch.
const SETTINGS: [&str; 4] = ["max", "min", "num", "allow"];

const SCHEMES: [&str; 5] = ["bearer", "basic", "token", "apikey", "bot"];
const SWITCHES: [&str; 19] = [
    "", "true", "false", "none", "null", "0", "1", "yes", "no", "on", "off", "oauth", "oauth2", "auto",
    "enabled", "disabled", "required", "optional", "default",
];
/// How a placeholder, a relative path or a reference into a store of secrets starts.
const POINTERS: [&str; 11] =
    ["${", "{{", "./", "../", "~/", "file:/", "op://", "sm://", "vault:", "arn:aws", "projects/"];

enum Hint {
    Vague,
    /// `pwd` is also the working folder.
    PasswordOrFolder,
    Sure,
}

fn hint(name: &str) -> Option<Hint> {
    let words = words(name);
    let words = words.split('_').map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    let mut words: Vec<&str> = words.skip_while(|word| word.is_empty()).collect();
    while words.pop_if(|word| QUALIFIERS.contains(word)).is_some() {}
    let (first, last, joined) = (words.first()?, words.last()?, words.concat());
    let ends = |endings: &[&str]| endings.iter().any(|ending| joined.ends_with(ending));
    if ends(&PUBLIC_KEYS) {
        None
    } else if joined == "pwd" {
        Some(Hint::PasswordOrFolder)
    } else if ends(&SURE_ENDINGS) || SURE_WORDS.contains(last) {
        Some(if SETTINGS.contains(first) { Hint::Vague } else { Hint::Sure })
    } else {
        VAGUE_WORDS.contains(last).then_some(Hint::Vague)
    }
}

/// `name` in snake case.
fn words(name: &str) -> String {
    let mut words = String::with_capacity(name.len());
    let mut follows_lowercase = false;
    for c in name.chars() {
        if follows_lowercase && c.is_ascii_uppercase() {
            words.push('_');
        }
        words.push(if c == '-' || c == '.' { '_' } else { c.to_ascii_lowercase() });
        follows_lowercase = c.is_ascii_lowercase();
    }
    words
}

/// Whether a value under this name is better not shown.
pub fn is_secret_name(name: &str) -> bool {
    hint(name).is_some()
}

/// Whether `value` under `name` is surely enough a credential to fail a build.
pub(super) fn is_credential(name: &str, value: &str) -> bool {
    let is_literal = || !value.contains("${") && !is_stand_in(value);
    let fits = |hint| match hint {
        Hint::Sure => true,
        Hint::PasswordOrFolder => !value.contains(['/', '\\']) && !is_ordinary(value),
        Hint::Vague => !is_ordinary(value),
    };
    hint(name).is_some_and(fits) && is_literal()
}

/// A few words, a small number, a version or a file: nothing that an issuer would generate.
fn is_ordinary(value: &str) -> bool {
    let is_word = |word: &str| word.len() < 16 && word.bytes().all(|b| b.is_ascii_alphabetic());
    let is_number = |word: &str| word.len() <= 6 && word.bytes().all(|b| b.is_ascii_digit());
    // Without an extension, `admin/letmein` is a login.
    let is_file = value.rsplit_once('.').is_some_and(|(_, extension)| extension.len() <= 7);
    let mut words = value.split(|c| "_-.,=".contains(c) || (is_file && c == '/'));
    words.all(|word| is_word(word) || is_number(word))
}

/// Whether `value`, given under a credential's name, only stands for one or says where one is.
pub fn is_stand_in(value: &str) -> bool {
    let value = without_scheme(value.trim());
    let lower = value.to_ascii_lowercase();
    let is_bracketed = |(open, close)| value.starts_with(open) && value.ends_with(close);
    SWITCHES.contains(&lower.as_str())
        || POINTERS.iter().any(|start| lower.starts_with(start))
        || [('<', '>'), ('{', '}'), ('%', '%')].into_iter().any(is_bracketed)
        || [".json", ".pem", ".p12", ".key"].iter().any(|end| lower.ends_with(end))
        || value.strip_prefix('$').is_some_and(is_shell_variable)
        || is_absolute_path(value)
        || value.chars().all(|c| "*·•𝄪…".contains(c))
}

/// What follows `Bearer ` or its like, or else all of `value`.
pub(super) fn without_scheme(value: &str) -> &str {
    let strip = |scheme: &&str| {
        let (start, rest) = value.split_at_checked(scheme.len())?;
        let is_scheme = start.eq_ignore_ascii_case(scheme) && (rest.is_empty() || rest.starts_with(' '));
        is_scheme.then(|| rest.trim_start_matches(' '))
    };
    SCHEMES.iter().find_map(strip).unwrap_or(value)
}

/// `$TOKEN` and `$token` are variables, and `$Ecret1` is a password.
fn is_shell_variable(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_lowercase() || c == '_')
        || (!name.starts_with(|c: char| c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'))
}

/// A key in Base64 may start with `/` too, but hardly with a word between two of them.
fn is_absolute_path(value: &str) -> bool {
    let is_top_folder = |name: &str| {
        ["Users", "Volumes"].contains(&name)
            || (name.len() > 2 && name.bytes().all(|b| b.is_ascii_lowercase()))
    };
    let top = value.strip_prefix('/').and_then(|path| path.split_once('/'));
    top.is_some_and(|(name, _)| is_top_folder(name)) || matches!(value.get(1..3), Some(":\\" | ":/"))
}

#[cfg(test)]
mod tests {
    use super::super::tests::KEY;
    use super::*;

    #[test]
    fn a_sure_name_makes_any_literal_a_credential() {
        for name in ["PGPASSWORD", "apiKey", "X-Api-Key", "--token", "DB_PASSWORD_PROD", "MYSQL_PWD"] {
            assert!(is_credential(name, "opensesame"), "{name}");
            for value in
                ["", "true", "${A}", "$TOKEN", "<yours>", "./key", "/run/secrets/db", "op://a/b", "***"]
            {
                assert!(!is_credential(name, value), "{name}={value}");
            }
        }
    }

    #[test]
    fn a_vague_name_needs_an_odd_value() {
        for (name, ordinary) in
            [("--key", "order_id"), ("MAX_TOKEN", "4096"), ("PWD", "/app"), ("--pwd", ".")]
        {
            assert!(is_credential(name, KEY) && !is_credential(name, ordinary), "{name}");
        }
        assert!(!is_secret_name("STRIPE_PUBLISHABLE_KEY") && !is_secret_name("TOKENIZER"));
    }
}
