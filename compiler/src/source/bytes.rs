//! Reading and hashing with as few system calls, and as many cores, as a file allows.

use std::borrow::Cow;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use blake3::hazmat::{
    ChainingValue, HasherExt, Mode, left_subtree_len, merge_subtrees_non_root, merge_subtrees_root,
};
use blake3::{Hash, Hasher};

use super::FileSystem;
use crate::limits;

/// One thread hashes this much of a file.
const SHARE: u64 = 4 * limits::MIB;
/// Past this size, hashing a file as it streams by is cheaper than holding it.
pub const BULK: u64 = 64 << 10;

/// Reads a file that was `size` bytes long a moment ago, in one call if it still is.
pub fn read(fs: &dyn FileSystem, path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let mut file = fs.open(path)?;
    let mut bytes = vec![0; size as usize + 1];
    let length = file.read(&mut bytes)?;
    bytes.truncate(length);
    if length as u64 != size {
        file.take(size + limits::PARSED_BYTES).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// How far into a file a NUL shows it to be binary, which is git's rule.
const START: usize = 8000;

fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(START)]).is_some()
}

/// `None` for a binary file.
pub fn as_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let lossy = |_| String::from_utf8_lossy(bytes);
    // The strict check is several times faster on text that passes it.
    (!is_binary(bytes)).then(|| std::str::from_utf8(bytes).map_or_else(lossy, Cow::Borrowed))
}

pub fn starts_binary(fs: &dyn FileSystem, path: &Path) -> bool {
    let mut start = [0; START];
    fs.open(path).and_then(|mut file| file.read(&mut start)).is_ok_and(|length| is_binary(&start[..length]))
}

/// The BLAKE3 hash of the first `size` bytes of a file. A large one is shared between threads,
/// along the hash's own tree.
pub fn hash(fs: &dyn FileSystem, path: &Path, size: u64) -> io::Result<Hash> {
    if size <= SHARE {
        return Ok(absorb(fs, path, 0, size)?.finalize());
    }
    let (left, right) = halves(fs, path, 0, size)?;
    Ok(merge_subtrees_root(&left, &right, Mode::Hash))
}

fn halves(
    fs: &dyn FileSystem,
    path: &Path,
    offset: u64,
    length: u64,
) -> io::Result<(ChainingValue, ChainingValue)> {
    let subtree = |offset, length| -> io::Result<ChainingValue> {
        if length <= SHARE {
            return Ok(absorb(fs, path, offset, length)?.finalize_non_root());
        }
        let (left, right) = halves(fs, path, offset, length)?;
        Ok(merge_subtrees_non_root(&left, &right, Mode::Hash))
    };
    let middle = left_subtree_len(length);
    let (left, right) = rayon::join(|| subtree(offset, middle), || subtree(offset + middle, length - middle));
    Ok((left?, right?))
}

fn absorb(fs: &dyn FileSystem, path: &Path, offset: u64, length: u64) -> io::Result<Hasher> {
    let mut file = fs.open(path)?;
    if offset > 0 {
        file.seek(SeekFrom::Start(offset))?;
    }
    let mut hasher = Hasher::new();
    match hasher.set_input_offset(offset).update_reader(file.take(length))?.count() == length {
        true => Ok(hasher),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
