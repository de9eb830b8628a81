//! Replaces secrets with `[secret]` in a stream of output, even when a secret is split across chunks.

pub(crate) const PLACEHOLDER: &[u8] = b"[secret]";
pub(crate) const MAX_SECRETS: usize = 64 * 1024;

/// The texts that must appear nowhere.
#[derive(Default)]
pub(crate) struct Secrets {
    /// All the secrets, longest first.
    all: Vec<Vec<u8>>,
    /// The secrets that stay hidden for the whole session.
    lasting: Vec<Vec<u8>>,
}

impl Secrets {
    /// Adds each line of `secret`, as typed and as a terminal echoes it, if there is room.
    pub(crate) fn add(&mut self, secret: &[u8], is_temporary: bool) -> bool {
        let all = with(&self.all, secret);
        if all.iter().map(Vec::len).sum::<usize>() > MAX_SECRETS {
            return false;
        }
        self.all = all;
        if !is_temporary {
            self.lasting = with(&self.lasting, secret);
        }
        true
    }

    #[inline]
    pub(crate) fn all(&self) -> &[Vec<u8>] {
        &self.all
    }

    pub(crate) fn forget_temporary(&mut self) {
        if self.all.len() > self.lasting.len() {
            self.all.clone_from(&self.lasting);
        }
    }
}

fn with(known: &[Vec<u8>], text: &[u8]) -> Vec<Vec<u8>> {
    let mut secrets = known.to_vec();
    for line in text.split(|byte| matches!(byte, b'\r' | b'\n')) {
        let echoed = line.iter().flat_map(|&byte| match byte {
            b'\t' | 0x20.. => vec![byte],
            control => vec![b'^', control ^ 0x40],
        });
        secrets.extend([echoed.collect(), line.to_vec()]);
    }
    secrets.retain(|secret| !secret.is_empty());
    secrets.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
    secrets.dedup();
    secrets
}

/// Replaces secrets in one stream, also across chunks.
#[derive(Default)]
pub(crate) struct Redactor {
    /// The end of the stream so far, which may be the start of a secret.
    held: Vec<u8>,
}

impl Redactor {
    /// Adds `chunk`, and returns as much of the stream as is safe to release. With `last`, that is all
    /// of it.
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
