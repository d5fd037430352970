//! A server's values. Judging and masking read one in the same way, so they cannot disagree.

use std::ops::Range;

use super::name::{is_credential, is_secret_name, is_stand_in, without_scheme};
use super::{COVER, Masked, assignment, cover, hidden_in_code, mask, mysql, place, shaped, url};
use crate::{Part, Template};

/// Flags that take no value, however their names end.
const SWITCHES: [&str; 6] = ["--no-", "--skip-", "--use-", "--require-", "--enable-", "--disable-"];

/// What gives a credential away.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// What it is: "a GitHub token".
    Shape(&'static str),
    /// The header, variable, flag or parameter that it stands under.
    Name(String),
}

/// For each of the `args` of `command`, the flag that it is the value of.
pub fn flags<'a>(
    command: &Template,
    args: impl Iterator<Item = &'a Template> + Clone,
) -> Vec<Option<&'a str>> {
    let mut words = vec![Plain::of(command).text];
    words.extend(args.clone().map(|arg| Plain::of(arg).text));
    let joined = mysql::passwords(words.iter().map(String::as_str)).skip(1);
    let before = args.scan(None, |previous: &mut Option<&'a str>, word| {
        let flag = word.as_literal().filter(|text| text.starts_with('-') && !text.contains('='));
        let takes_value = |flag: &&str| !SWITCHES.iter().any(|switch| flag.starts_with(switch));
        Some(std::mem::replace(previous, flag).filter(takes_value).filter(|_| flag.is_none()))
    });
    joined.zip(before).map(|(password, flag)| password.map(|_| mysql::FLAG).or(flag)).collect()
}

/// A value as it would be with no variable set: a default is as public as a literal.
struct Plain {
    text: String,
    /// Where each part lies in the text.
    places: Vec<Range<usize>>,
}

impl Plain {
    fn of(template: &Template) -> Self {
        let is_url = |name: &str| ["URL", "URI", "ENDPOINT"].iter().any(|end| name.ends_with(end));
        let (mut text, mut places) = (String::new(), Vec::new());
        for part in template.parts() {
            let start = text.len();
            text.push_str(match part {
                Part::Literal(literal) => literal,
                Part::Variable { default: Some(default), .. } if !default.is_empty() => default,
                // What follows it is a URL's path.
                Part::Variable { name, .. } if start == 0 && is_url(name) => "https://${}",
                _ => "${}",
            });
            places.push(start..text.len());
        }
        Self { text, places }
    }

    /// What stands under `name`.
    fn value(&self, name: &str) -> &str {
        self.text.strip_prefix("-p").filter(|_| name == mysql::FLAG).unwrap_or(&self.text)
    }

    /// One cookie may come from a variable while another is written out.
    fn cookies(&self, name: Option<&str>) -> impl Iterator<Item = &str> {
        let cookies = name.filter(|name| name.eq_ignore_ascii_case("cookie")).map(|_| self.text.split(';'));
        cookies.into_iter().flatten().filter_map(|cookie| Some(cookie.split_once('=')?.1))
    }
}

impl Template {
    /// Why it surely holds a credential, as the value of the header, variable or flag `name`.
    pub fn credential(&self, name: Option<&str>) -> Option<Evidence> {
        let plain = Plain::of(self);
        let text = plain.text.as_str();
        // A token fits where a variable's name belongs, too.
        let names = self.variables().map(|(name, _)| name);
        if let Some(shaped) = std::iter::once(text).chain(names).flat_map(shaped).next() {
            return Some(Evidence::Shape(shaped.kind));
        }
        let whole = name.filter(|name| {
            is_credential(name, plain.value(name))
                || plain.cookies(Some(name)).any(|value| is_credential("key", value))
        });
        let default = || {
            self.parts().iter().find_map(|part| match part {
                Part::Variable { name, default: Some(default) } if is_credential(name, default) => {
                    Some(&**name)
                }
                _ => None,
            })
        };
        if let Some(name) = whole.or_else(default) {
            return Some(Evidence::Name(name.to_owned()));
        }
        // One that has a name must not hide another, beside it, that its place gives away.
        let (named, placed): (Vec<_>, Vec<_>) =
            assignment::credentials_within(text).partition(|(_, it)| matches!(it, Evidence::Name(_)));
        let rest = mask(text, named.iter().map(|(range, _)| range.clone()));
        let keys = url::keys(text).map(|range| (range, Evidence::Shape("a key in a URL")));
        let mut placed = placed.into_iter().chain(keys);
        let nameless = placed.find(|(range, _)| rest.get(range.clone()) == text.get(range.clone()));
        nameless.or(named.into_iter().next()).map(|(_, evidence)| evidence)
    }

    /// Without whatever may be a credential under `name`. Its references stay.
    pub fn masked(&self, name: Option<&str>) -> Masked<Self> {
        let plain = Plain::of(self);
        let text = plain.text.as_str();
        let is_hidden = |name: &str, value: &str| is_secret_name(name) && !is_stand_in(value);
        let mut hidden = Vec::from_iter(hidden_in_code(text));
        let whole = name.filter(|name| is_hidden(name, plain.value(name)));
        hidden.extend(whole.map(|name| place(text, without_scheme(plain.value(name)))));
        hidden
            .extend(plain.cookies(name).filter(|value| !is_stand_in(value)).map(|value| place(text, value)));

        let hide = |own: &Range<usize>| {
            let inside = |range: &Range<usize>| {
                let [start, end] =
                    [range.start, range.end].map(|at| at.clamp(own.start, own.end) - own.start);
                start..end
            };
            cover(&text[own.clone()], hidden.iter().map(inside), COVER).into_owned()
        };
        let parts = self.parts().iter().zip(&plain.places).map(|(part, own)| match part {
            Part::Literal(_) => Part::Literal(hide(own)),
            Part::Variable { name, default: Some(default) } if !default.is_empty() => Part::Variable {
                name: name.clone(),
                default: Some(if is_hidden(name, default) { COVER.to_owned() } else { hide(own) }),
            },
            reference => reference.clone(),
        });
        Masked(parts.collect())
    }
}

/// The form that a person would type.
impl std::fmt::Display for Masked<Template> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.unmasked())
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{HEX, KEY};
    use super::*;

    /// `|` parts the pieces, and every second one is a variable.
    fn template(text: &str) -> Template {
        let part = |(index, piece): (usize, &str)| match (index % 2, piece.split_once(":-")) {
            (0, _) => Part::Literal(piece.to_owned()),
            (_, Some((name, default))) => Part::Variable { name: name.into(), default: Some(default.into()) },
            (_, None) => Part::Variable { name: piece.to_owned(), default: None },
        };
        text.split('|').enumerate().map(part).collect()
    }

    #[test]
    fn what_is_refused_is_masked_and_the_rest_stays() {
        for (name, written, secret, shown) in [
            (Some("DB_PASSWORD"), "§", "open sesame", "§"),
            (Some("Authorization"), "Bearer §", "abc", "Bearer §"),
            (Some("Cookie"), "a=|A|; sid=§", KEY, "§${A}§"),
            (Some("X"), "|API_TOKEN:-§|", "abc", "${API_TOKEN:-§}"),
            (None, "Host=|HOST|;Pwd=§;Db=x", "a&b c", "Host=${HOST};Pwd=§;Db=x"),
            (None, "git+https://§@|HOST|/x", HEX, "git+https://§@${HOST}/x"),
            (None, "|BASE_URL|/§/mcp", HEX, "${BASE_URL}/§/mcp"),
            (None, "|A:-https://host|/§", HEX, "${A:-https://host}/§"),
        ] {
            let value = template(&written.replace('§', secret));
            assert!(value.credential(name).is_some(), "{written}");
            assert_eq!(value.masked(name).to_string(), shown.replace('§', COVER));
        }
    }

    #[test]
    fn references_and_plain_values_are_neither() {
        for (name, written) in [
            (Some("Authorization"), "Bearer |TOKEN|".to_owned()),
            (Some("--token"), "|TOKEN:-|".to_owned()),
            (None, format!("|HOME|/.cache/{HEX}")),
            (None, format!("image@sha256:{HEX}{HEX}")),
        ] {
            let value = template(&written);
            assert_eq!((value.credential(name), value.masked(name).unmasked()), (None, value.unmasked()));
        }
    }

    #[test]
    fn a_joined_password_is_one_only_for_mysql_and_mariadb() {
        for (line, is_secret) in [
            ("mysql -uroot -p§", true),
            ("/usr/bin/mariadb-dump -p§ main", true),
            (r"C:\bin\mysqladmin.exe -p§", true),
            ("docker run -p8080:80 -i mysql:8 mysql -p§", true),
            ("kubectl exec db -- mysql -p§", true),
            ("mysql -P3306 -p main", false),
            ("mysql -p|PASSWORD|", false),
            ("server -p8080 -port 1", false),
            ("mysql-mcp-server -port 8080", false),
            ("dbhub mysql -port 8080", false),
            ("docker run --name mysql -p3306:3306 -i --rm -e A mcp/mysql -port 1", false),
        ] {
            let words = Vec::from_iter(line.replace('§', "sesame").split(' ').map(template));
            let args = Vec::from_iter(flags(&words[0], words[1..].iter()).into_iter().zip(&words[1..]));
            assert_eq!(args.iter().any(|(flag, arg)| arg.credential(*flag).is_some()), is_secret, "{line}");
            let shown = Vec::from_iter(args.iter().map(|(flag, arg)| arg.masked(*flag).to_string()));
            let expected = line.split(' ').skip(1).map(|arg| template(&arg.replace('§', COVER)).unmasked());
            assert_eq!(shown, Vec::from_iter(expected));
        }
    }

    #[test]
    fn a_flag_names_only_the_value_after_it() {
        let words =
            ["run", "--token", "a", "b", "--key", "--no-auth", "c", "--a=b", "d"].map(Template::literal);
        let named = Vec::from_iter(
            flags(&words[0], words.iter()).into_iter().enumerate().filter(|(_, flag)| flag.is_some()),
        );
        assert_eq!(named, [(2, Some("--token"))]);
    }
}
