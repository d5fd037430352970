//! The sizes past which input is refused.

pub const MIB: u64 = 1 << 20;

pub const PACKAGE_FILES: usize = 100_000;
pub const PACKAGE_BYTES: u64 = 2048 * MIB;
pub const PARSED_BYTES: u64 = 4 * MIB;
pub const LOCK_BYTES: u64 = 64 * MIB;
pub const PYTHON_BYTES: u64 = 128 << 10;
pub const DEPTH: usize = 64;
/// Links to folders multiply when they lie in one another, so these two bind long before the others.
pub const LINK_DEPTH: usize = 8;
pub const NESTED_LINKS: usize = 4096;
pub const NAME_BYTES: usize = 255;
pub const PATH_BYTES: usize = 1024;

/// What one package may hold, which depends on how it arrives.
#[derive(Clone, Copy)]
pub struct Package {
    pub files: usize,
    pub file_bytes: u64,
    pub bytes: u64,
}

pub const LOCAL: Package = Package { files: PACKAGE_FILES, file_bytes: PACKAGE_BYTES, bytes: PACKAGE_BYTES };

pub const UPLOADED: Package = Package { file_bytes: 16 * MIB, bytes: 16 * MIB, ..LOCAL };
/// Room for the largest package in base64, and its paths.
pub const UPLOADED_JSON_BYTES: u64 = 24 * MIB;
pub const UPLOADED_MANIFEST_BYTES: u64 = 24_000;

pub const ATTACHED: Package = Package { files: 256, file_bytes: 4 * MIB, bytes: 32 * MIB };
pub const ATTACHED_PLUGINS: usize = 16;
pub const ATTACHED_ZIP_BYTES: u64 = 8 * MIB;
/// Room for the largest ZIP in base64, with line breaks.
pub const ATTACHED_LINE_BYTES: u64 = 12 * MIB;

/// "128 KiB", "4 MiB", "2 GiB": a limit in the largest unit that divides it.
pub fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB"), (0, "bytes")];
    let (shift, unit) =
        units.into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift).unwrap_or((0, "bytes"));
    format!("{} {unit}", bytes >> shift)
}
