//! ZIPs written byte by byte, since no library will write the faulty ones.

use std::io::Write;

use flate2::write::DeflateEncoder;

use crate::harness::manifest;

#[derive(Clone)]
pub struct Member {
    pub name: Vec<u8>,
    pub data: Vec<u8>,
    pub method: u16,
    pub flags: u16,
    pub mode: u32,
    pub crc: u32,
    pub size: u32,
}

pub fn stored(name: impl AsRef<[u8]>, content: impl AsRef<[u8]>) -> Member {
    let (name, data) = (name.as_ref().to_vec(), content.as_ref().to_vec());
    let mut crc = flate2::Crc::new();
    crc.update(&data);
    Member { name, size: data.len() as u32, data, method: 0, flags: 0, mode: 0o100_644, crc: crc.sum() }
}

/// A deflated file of `size` zero bytes.
pub fn zeros(name: &str, size: usize) -> Member {
    let plain = stored(name, vec![0; size]);
    let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&plain.data).unwrap();
    Member { data: encoder.finish().unwrap(), method: 8, ..plain }
}

/// A ZIP of a manifest for `name`, and `members`.
pub fn package(name: &str, members: impl IntoIterator<Item = Member>) -> Vec<u8> {
    zip(std::iter::once(stored("plugin.json", manifest(name, "1"))).chain(members))
}

pub fn zip(members: impl IntoIterator<Item = Member>) -> Vec<u8> {
    let short = |values: &[u16]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    let long = |values: &[u32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    let (mut files, mut directory, mut count) = (Vec::new(), Vec::new(), 0u32);
    for Member { name, data, method, flags, mode, crc, size } in members {
        let sizes = long(&[crc, data.len() as u32, size]);
        let header = [short(&[20, flags, method, 0, 33]), sizes, short(&[name.len() as u16, 0])].concat();
        let place = long(&[mode << 16, files.len() as u32]);
        directory.extend([b"PK\x01\x02\x14\x03", &header[..], &[0; 6], &place, &name].concat());
        files.extend([b"PK\x03\x04", &header[..], &name, &data].concat());
        count += 1;
    }
    // Past 65,535 members the count wraps, as it does in old tools.
    let end =
        [short(&[0, 0, count as u16, count as u16]), long(&[directory.len() as u32, files.len() as u32])];
    [&files[..], &directory, b"PK\x05\x06", &end.concat(), &[0; 2]].concat()
}
