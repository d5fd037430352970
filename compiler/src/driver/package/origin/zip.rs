//! A package that is a ZIP.
//!
//! The central directory is streamed, so a refusal costs little however much it lists. No member
//! may expand past the size that it declares, so limits on those sizes bind the real bytes too.

use std::io::{Read, Write};
use std::path::Path;

use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ReaderAt, ZipLocator, ZipVerification};

use crate::driver::package::listing::{Listing, Litter, Progress, not_regular, quoted, refusal};
use crate::driver::package::{Failure, Kind, Outcome};
use crate::{During, limits};

/// Room for a record whose name, extra field and comment are each as long as they can be.
const RECORD_BYTES: usize = 256 << 10;

/// Gives the name of the folder that was wrapped around the package, if one was, and what was not copied.
pub fn stage(
    reader: impl ReaderAt + Sync,
    size: u64,
    limits: limits::Package,
    root: &Path,
    progress: &dyn Progress,
) -> Outcome<(Option<String>, Litter)> {
    let mut buffer = vec![0; RECORD_BYTES];
    let archive =
        ZipLocator::new().locate_in_reader(reader, &mut buffer, size).map_err(|(_, error)| damaged(error))?;
    let mut listing = Listing::new(limits);
    let mut entries = archive.entries(&mut buffer);
    while let Some(entry) = entries.next_entry().map_err(damaged)? {
        let (path, mode) = (entry.file_path().as_bytes(), entry.external_attributes() >> 16);
        let method = entry.compression_method();
        match mode & 0o170_000 {
            0o120_000 => return Err(not_regular(path, "a link")),
            0 | 0o100_000 | 0o040_000 => {}
            _ => return Err(not_regular(path, "a special file")),
        }
        if entry.flags().is_encrypted() {
            return Err(refusal(&String::from_utf8_lossy(path), "is encrypted"));
        } else if path.ends_with(b"/") || path.ends_with(b"\\") {
            listing.add_folder(path)?;
        } else if [CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&method) {
            let handle = (entry.wayfinder(), method, entry.crc32());
            listing.add(path, entry.uncompressed_size_hint(), mode & 0o100 != 0, handle)?;
        } else {
            return Err(refusal(
                &String::from_utf8_lossy(path),
                "is compressed by a method other than deflate",
            ));
        }
    }

    let wrapper = listing.unwrap_folder();
    let litter = listing.write(root, progress, |member, target| {
        let (place, method, crc) = member.handle;
        let stored = archive.get_entry(place).map_err(damaged)?.reader();
        let expanded: Box<dyn Read> = match method {
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored)),
            _ => Box::new(stored),
        };
        let mut expanded = flate2::CrcReader::new(expanded.take(member.size + 1));
        let mut chunk = vec![0; member.size.min(1 << 17) as usize + 1];
        while let length @ 1.. = expanded.read(&mut chunk).map_err(damaged)? {
            target.write_all(&chunk[..length]).during("write", &root.join(&member.path))?;
        }
        let uncompressed_size = member.size + 1 - expanded.get_ref().limit();
        if uncompressed_size > member.size {
            let path = quoted(&member.path);
            return Err(
                Kind::TooLarge.because(format_args!("{path} expands past the size that the ZIP declares"))
            );
        }
        let declared = ZipVerification { crc, uncompressed_size: member.size };
        declared.valid(ZipVerification { crc: expanded.crc().sum(), uncompressed_size }).map_err(damaged)
    })?;
    Ok((wrapper, litter))
}

fn damaged(cause: impl std::fmt::Display) -> Failure {
    Kind::Invalid.because(format_args!("the package is not a ZIP, or a damaged one ({cause})"))
}
