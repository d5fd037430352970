//! The file that `--out` names, which may take the place of that command's earlier output only.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::driver::artifact::resolve;
use crate::driver::atomic;
use crate::{During, Error, Result};

/// Refuses `path` unless nothing is lost by writing `kind` ("a report") there. `is_earlier` tells
/// whether a file is such an output.
pub(crate) fn claim(path: &Path, kind: &str, is_earlier: impl FnOnce(File) -> bool) -> Result<()> {
    let refuse = |why: &str| {
        Err(Error::Usage(format!("`{}` {why}; choose another place with `--out`", path.display())))
    };
    let real = resolve(path)?;
    if real.file_name().and_then(|name| name.to_str()).is_some_and(crate::is_input) {
        return refuse("is a name that agentbake reads");
    }
    let is_free = match real.symlink_metadata() {
        Err(_) => true,
        Ok(found) if !found.is_file() => false,
        // `mktemp` makes an empty file to be filled, but Python reads a meaning into an empty one.
        Ok(found) if found.len() == 0 => {
            real.extension().is_none_or(|extension| extension != "py" && extension != "typed")
        }
        Ok(_) => is_earlier(File::open(&real).during("read", path)?),
    };
    if is_free {
        Ok(())
    } else {
        refuse(&format!("is there already, and is not {kind} that agentbake wrote"))
    }
}

/// Writes the page of `agentbake report`.
pub fn write_report(path: &Path, page: &str) -> Result<()> {
    // A pipe or a device, such as `/dev/stdout`, holds nothing to lose.
    if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        return fs::write(path, page).during("write", path);
    }
    claim(path, "a report", |file| {
        let mut head = Vec::new();
        let mark = b"<meta name=\"generator\" content=\"agentbake ";
        file.take(1024).read_to_end(&mut head).is_ok()
            && head.starts_with(b"<!doctype html>")
            && memchr::memmem::find(&head, mark).is_some()
    })?;
    let real = resolve(path)?;
    fs::create_dir_all(real.parent().unwrap_or(&real)).during("write", path)?;
    atomic::write(&real, page.as_bytes())
}

/// Whether `pack` or `export` wrote this ZIP: other programs keep times, folders or their own order.
pub(crate) fn is_package(file: File) -> bool {
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let Ok(archive) = rawzip::ZipArchive::from_file(file, &mut buffer) else { return false };
    let (mut entries, mut paths) = (archive.entries(&mut buffer), Vec::new());
    while let Ok(Some(entry)) = entries.next_entry() {
        let time = entry.last_modified();
        if (time.year(), time.month(), time.day(), time.hour()) != (1980, 1, 1, 0)
            || entry.compression_method() != rawzip::CompressionMethod::DEFLATE
            || !entry.flags().has_data_descriptor()
            || ![0o100_644, 0o100_755].contains(&(entry.external_attributes() >> 16))
        {
            return false;
        }
        paths.push(entry.file_path().as_bytes().to_vec());
    }
    paths.is_sorted() && paths.iter().any(|path| path == b"plugin.json")
}
