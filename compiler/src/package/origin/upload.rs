//! A package that is given as JSON, file by file, as a service receives one.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use agentbake_backends::manifest::Manifest;
use agentbake_ir::{Plugin, Project};
use base64::prelude::*;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};

use super::Staged;
use crate::limits::{self, MIB};
use crate::package::listing::{Limits, Listing, over, refusal};
use crate::package::{Failure, Outcome};
use crate::{During, paths};

/// Room for the largest package in base64, and its paths.
const REQUEST_BYTES: u64 = 24 * MIB;
const MANIFEST_BYTES: u64 = 24_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    enabled: Option<bool>,
    #[serde(deserialize_with = "few_files")]
    files: Vec<Upload>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Upload {
    path: String,
    content: Option<String>,
    content_b64: Option<String>,
}

/// Keeps one file more than the limit, which is enough to be refused.
fn few_files<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Upload>, D::Error> {
    struct Few;
    impl<'de> Visitor<'de> for Few {
        type Value = Vec<Upload>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a list of files")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let kept =
                std::iter::from_fn(|| items.next_element().transpose()).take(Limits::UPLOADED.files + 1);
            let files = kept.collect::<Result<Vec<_>, _>>()?;
            while files.len() > Limits::UPLOADED.files && items.next_element::<IgnoredAny>()?.is_some() {}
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
    let mut input = BufReader::new(input.take(REQUEST_BYTES + 1));
    if io::BufRead::fill_buf(&mut input).during("read", path)?.starts_with("\u{FEFF}".as_bytes()) {
        io::BufRead::consume(&mut input, 3);
    }
    let request = serde_json::from_reader::<_, Request>(&mut input);
    if input.get_ref().limit() == 0 {
        let (request, package) = (limits::size(REQUEST_BYTES), limits::size(Limits::UPLOADED.bytes));
        return Err(over("the JSON", &format!("{request}, for a package of {package}")));
    }
    let request = request.map_err(|error| Failure::of_json("the list of files", &error))?;

    let mut listing = Listing::new(Limits::UPLOADED);
    for Upload { path, content, content_b64 } in request.files {
        let bytes = match (content, content_b64) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(text)) => {
                decode(text).ok_or_else(|| refusal(&path, "has `content_b64` that is not base64"))?
            }
            _ => return Err(refusal(&path, "needs either `content` or `content_b64`")),
        };
        listing.add(path.as_bytes(), bytes.len() as u64, false, bytes)?;
    }
    listing.write(root, &(), |member, target| {
        Ok(target.write_all(&member.handle).during("write", &root.join(&member.path))?)
    })?;
    Ok(Staged { enabled: request.enabled, ..Staged::default() })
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
    if own + entry.len() as u64 > MANIFEST_BYTES {
        return Err(over("the manifest, with its entry in manifest.json,", "24,000 bytes"));
    }
    Ok(())
}
