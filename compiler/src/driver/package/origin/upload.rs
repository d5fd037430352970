//! A package that is given as JSON, file by file, as a service receives one.
//!
//! The request is in memory once. Each file's text is decoded from there a piece at a time.

use std::io::{self, Read, Write};
use std::path::Path;

use agentbake_backends::artifact::manifest::Manifest;
use agentbake_ir::{Plugin, Project};
use base64::prelude::*;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Staged;
use crate::driver::package::listing::{Listing, over, refusal};
use crate::driver::package::{Failure, Outcome};
use crate::{During, limits, paths};

const PIECE_BYTES: usize = 1 << 16;
/// The longest escape of JSON: a surrogate pair.
const ESCAPE_BYTES: usize = 12;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'a> {
    enabled: Option<bool>,
    #[serde(borrow, deserialize_with = "few_files")]
    files: Vec<Upload<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Upload<'a> {
    path: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    content_b64: Option<&'a RawValue>,
}

/// Keeps one file more than the limit, which is enough to be refused.
fn few_files<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Upload<'de>>, D::Error> {
    struct Few;
    impl<'de> Visitor<'de> for Few {
        type Value = Vec<Upload<'de>>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a list of files")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let kept =
                std::iter::from_fn(|| items.next_element().transpose()).take(limits::UPLOADED.files + 1);
            let files = kept.collect::<Result<Vec<_>, _>>()?;
            while files.len() > limits::UPLOADED.files && items.next_element::<IgnoredAny>()?.is_some() {}
            Ok(files)
        }
    }
    deserializer.deserialize_seq(Few)
}

pub(super) fn stage(path: &Path, root: &Path) -> Outcome<Staged> {
    let input: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(std::fs::File::open(path).during("read", path)?),
    };
    let most = limits::UPLOADED_JSON_BYTES;
    let mut bytes = Vec::with_capacity(most as usize + 1);
    if input.take(most + 1).read_to_end(&mut bytes).during("read", path)? as u64 > most {
        let (request, package) = (limits::size(most), limits::size(limits::UPLOADED.bytes));
        return Err(over("the JSON", &format!("{request}, for a package of {package}")));
    }
    let json = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
    let request: Request<'_> =
        serde_json::from_slice(json).map_err(|error| Failure::of_json("the list of files", &error))?;

    let mut listing = Listing::new(limits::UPLOADED);
    for Upload { path, content, content_b64 } in request.files {
        let (body, fault) = match (content, content_b64) {
            (Some(json), None) => (Body { json, is_base64: false }, "has `content` that is not text"),
            (None, Some(json)) => (Body { json, is_base64: true }, "has `content_b64` that is not base64"),
            _ => return Err(refusal(&path, "needs either `content` or `content_b64`")),
        };
        let size = body.pour(&mut io::sink()).map_err(|_| refusal(&path, fault))?;
        listing.add(path.as_bytes(), size, false, body)?;
    }
    let litter = listing.write(root, &(), |member, target| {
        Ok(member.handle.pour(target).map(drop).during("write", &root.join(&member.path))?)
    })?;
    Ok(Staged { enabled: request.enabled, litter, ..Staged::default() })
}

/// A file's bytes, as the request spells them.
struct Body<'a> {
    json: &'a RawValue,
    is_base64: bool,
}

impl Body<'_> {
    /// Gives the number of bytes.
    fn pour(&self, target: &mut impl Write) -> io::Result<u64> {
        let quoted = self.json.get().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let (mut rest, mut pending, mut size) = (quoted.ok_or(io::ErrorKind::InvalidData)?, String::new(), 0);
        while !rest.is_empty() {
            // A cut through a character or an escape does not parse, and one a little later does.
            let cuts = (PIECE_BYTES..=PIECE_BYTES + ESCAPE_BYTES)
                .map(|end| rest.split_at_checked(end.min(rest.len())));
            let parse =
                |(head, tail)| Some((serde_json::from_str::<String>(&format!("\"{head}\"")).ok()?, tail));
            let (text, tail) = cuts.flatten().find_map(parse).ok_or(io::ErrorKind::InvalidData)?;
            rest = tail;
            let bytes = if self.is_base64 {
                pending.extend(text.split_ascii_whitespace());
                let whole = if rest.is_empty() {
                    pending.len()
                } else {
                    pending.floor_char_boundary(pending.len() / 4 * 4)
                };
                decode(pending.drain(..whole).collect()).ok_or(io::ErrorKind::InvalidData)?
            } else {
                text.into_bytes()
            };
            target.write_all(&bytes)?;
            size += bytes.len() as u64;
        }
        Ok(size)
    }
}

/// The `base64` command breaks its lines, so white space is passed over.
pub fn decode(text: String) -> Option<Vec<u8>> {
    let mut text = text.into_bytes();
    text.retain(|byte| !byte.is_ascii_whitespace());
    BASE64_STANDARD.decode(text).ok()
}

/// Holds the package's manifest, with its entry in ours, to the limit of an uploaded package.
pub fn check_manifest(plugin: &Plugin) -> Outcome<()> {
    let path = plugin.name.span.path();
    let mut files = plugin.contents.files.iter().chain(&plugin.contents.withheld);
    let own = files.find(|file| paths::join(&plugin.folder, &file.path) == path).map_or(0, |file| file.size);
    let project = Project { plugins: vec![plugin.clone()], ..Project::default() };
    let entry = serde_json::to_vec(&Manifest::new(&project, "").plugins[0]).expect("every key is a string");
    if own + entry.len() as u64 > limits::UPLOADED_MANIFEST_BYTES {
        return Err(over("the manifest, with its entry in manifest.json,", "24,000 bytes"));
    }
    Ok(())
}
