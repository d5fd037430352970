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

/// "128 KiB", "4 MiB", "2 GiB": a limit in the largest unit that divides it.
pub fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB"), (0, "bytes")];
    let (shift, unit) =
        units.into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift).unwrap_or((0, "bytes"));
    format!("{} {unit}", bytes >> shift)
}
