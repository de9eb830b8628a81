//! Keeps secrets out of a stream.

pub(crate) const PLACEHOLDER: &[u8] = b"[secret]";

/// Replaces secrets in one stream, also across chunks.
#[derive(Default)]
pub(crate) struct Redactor {
    /// The end of the stream so far, which may be the start of a secret.
    held: Vec<u8>,
}

impl Redactor {
    /// What can be released of the stream once `chunk` is added. With `last`, all of it.
    ///
    /// `secrets` must be sorted longest first, so that none leaves a piece of a longer one behind.
    pub(crate) fn redact(&mut self, secrets: &[Vec<u8>], chunk: &[u8], last: bool) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        let mut starts = [false; 256];
        for secret in secrets {
            starts[usize::from(secret[0])] = true;
        }
        let mut out = Vec::with_capacity(self.held.len());
        let mut rest = &self.held[..];
        loop {
            let next = rest.iter().position(|&byte| starts[usize::from(byte)]);
            let (plain, after) = rest.split_at(next.unwrap_or(rest.len()));
            out.extend_from_slice(plain);
            rest = after;
            let may_grow = |secret: &Vec<u8>| secret.len() > rest.len() && secret.starts_with(rest);
            if rest.is_empty() || (!last && secrets.iter().any(may_grow)) {
                break;
            }
            let secret = secrets.iter().find(|secret| rest.starts_with(secret));
            out.extend_from_slice(secret.map_or(&rest[..1], |_| PLACEHOLDER));
            rest = &rest[secret.map_or(1, Vec::len)..];
        }
        let released = self.held.len() - rest.len();
        self.held.drain(..released);
        out
    }
}
