//! The checksums that verify a transfer, in the form in which the tools of the shell's machine print them.
//!
//! POSIX's `cksum` is the first choice, because it is several times faster. Many builds of busybox
//! leave it out, but they have `md5sum`.

use crc_fast::{CrcAlgorithm, Digest};

#[derive(Clone)]
pub(super) enum Checksum {
    Cksum { digest: Box<Digest>, length: u64 },
    Md5(md5::Context),
}

impl Checksum {
    pub(super) fn cksum() -> Self {
        let digest = Box::new(Digest::new(CrcAlgorithm::Crc32Cksum));
        Self::Cksum { digest, length: 0 }
    }

    pub(super) fn md5() -> Self {
        Self::Md5(md5::Context::new())
    }

    /// The checksum that the program with this name computes.
    pub(super) fn of_tool(name: &[u8]) -> Self {
        match name {
            b"cksum" => Self::cksum(),
            _ => Self::md5(),
        }
    }

    pub(super) fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Cksum { digest, length } => {
                digest.update(bytes);
                *length += bytes.len() as u64;
            }
            Self::Md5(context) => context.consume(bytes),
        }
    }

    /// The checksum of all bytes so far.
    pub(super) fn text(&self) -> String {
        match self.clone() {
            Self::Cksum { mut digest, length } => {
                // POSIX appends the length, lowest byte first and in as few bytes as it takes.
                let used = 8 - length.leading_zeros() as usize / 8;
                digest.update(&length.to_le_bytes()[..used]);
                digest.finalize().to_string()
            }
            Self::Md5(context) => format!("{:x}", context.finalize()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Checksum;

    #[test]
    fn the_text_is_what_the_tools_print() {
        for (tool, bytes, printed) in [
            ("cksum", &b""[..], "4294967295"),
            ("cksum", b"123456789", "930766865"),
            ("md5sum", b"", "d41d8cd98f00b204e9800998ecf8427e"),
        ] {
            let mut checksum = Checksum::of_tool(tool.as_bytes());
            bytes.chunks(4).for_each(|part| checksum.update(part));
            assert_eq!(checksum.text(), printed);
        }
    }
}
