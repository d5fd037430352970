use std::path::Path;
use std::sync::Arc;

/// A file that has been read and hashed.
#[derive(Clone, Debug)]
pub struct File {
    /// Relative to its plugin, project or artifact, with `/`.
    pub path: String,
    pub size: u64,
    pub executable: bool,
    pub hash: blake3::Hash,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Bytes(Arc<Vec<u8>>),
    /// Left on the disk, to keep a large project out of memory.
    Disk(Arc<Path>),
}

impl File {
    /// The same file at another path.
    pub fn at(&self, path: String) -> Self {
        Self { path, content: self.content.clone(), ..*self }
    }

    pub fn from_bytes(path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self {
            path: path.into(),
            size: bytes.len() as u64,
            executable: false,
            hash: blake3::hash(&bytes),
            content: Content::Bytes(Arc::new(bytes)),
        }
    }
}

/// One hash over the paths and bytes of `files`, whatever their order.
pub fn digest<'a>(files: impl IntoIterator<Item = &'a File>) -> String {
    let mut files: Vec<&File> = files.into_iter().collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let mut hasher = blake3::Hasher::new();
    // BLAKE3 is several times faster on a long input than on many short ones.
    for batch in files.chunks(512) {
        let pieces: Vec<&[u8]> =
            batch.iter().flat_map(|file| [file.path.as_bytes(), &[0], file.hash.as_bytes()]).collect();
        hasher.update(&pieces.concat());
    }
    hasher.finalize().to_hex().to_string()
}
