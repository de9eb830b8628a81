//! Fetches a file from the shell's machine.
//!
//! A file comes in pieces, one for each request, so that other commands get their turn in between.
//! Each piece is verified before it is passed on, and the next is asked for meanwhile. A last checksum
//! of the whole file shows whether it has changed on the way.
//!
//! The bytes travel as they are if the link carries every value. That is fast, but the output of a
//! background process can get mixed in. After a piece has failed its check, the rest comes in tagged
//! replies, which are slower and safe from that.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;

use super::Transfer;
use super::checksum::Checksum;
use super::request::{Pending, Requests, Route};
use crate::adapter::handle::Handle;
use crate::adapter::io::Sink;
use crate::{Outcome, Result, TransferErrorKind as Kind};

/// Raw pieces are made of blocks of this size, which `files.sh` relies on.
const BLOCK: u64 = 64 * 1024;
const SMALLEST_PIECE: u64 = 12 * 1024;
const LARGEST_RAW_PIECE: u64 = 240 * BLOCK;
const LARGEST_TAGGED_PIECE: u64 = 32 * BLOCK;
/// Pieces grow while they take less time than this, so that a slow link still shows progress.
const QUICK: Duration = Duration::from_millis(700);
/// How many requests are queued at once.
const AHEAD: usize = 2;
/// How often the same bytes are fetched before the download fails.
pub(super) const ATTEMPTS: usize = 5;

/// The size and the permissions of a file that has been downloaded.
pub(super) struct Downloaded {
    pub(super) size: u64,
    #[cfg_attr(not(feature = "files"), expect(dead_code))]
    pub(super) mode: u32,
}

/// Writes a file of the shell's machine to `sink`.
pub(super) async fn download_file(
    shell: &Handle,
    transfer: &mut Transfer<'_>,
    mut sink: impl Sink,
) -> Result<Downloaded> {
    let mut requests = Requests::new(shell, transfer)?;
    let route = opening_route(shell);
    let first = match route {
        Route::InReplyWithByteTest => BLOCK,
        _ => SMALLEST_PIECE,
    };
    let open = requests.command(route, "files_open", &[first.to_string().as_bytes()]);
    let opened = requests.run(open).await?;
    let ([tool, path, size, permissions, sum], start) = requests.fields(&opened)?;
    let (size, mode) = (requests.number(size)?, mode_of(permissions));
    requests.path = path.to_vec();
    let mut pieces = Pieces {
        requests: &requests,
        empty: Checksum::of_tool(tool),
        size,
        is_raw: has_passed_byte_test(&opened),
        length: 4 * first,
        asked: 0,
        pending: VecDeque::new(),
    };
    let (mut done, mut whole, mut failures) = (0, pieces.empty.clone(), 0);
    (transfer.on_progress)(0, Some(size));
    if start.len() as u64 == size.min(first) && pieces.is_intact(start, sum) {
        (done, pieces.asked) = (start.len() as u64, start.len() as u64);
        pieces.ask_ahead()?;
        sink.put(start).await?;
        whole.update(start);
        (transfer.on_progress)(done, Some(size));
        if done == size {
            return Ok(Downloaded { size, mode });
        }
    }
    while done < size {
        let (outcome, count) = pieces.next().await?;
        let Some(bytes) = pieces.verified(&outcome, count)? else {
            failures += 1;
            if failures == ATTEMPTS {
                let cause = "it keeps changing, or the link keeps damaging it";
                return Err(requests.error(Kind::Damaged, cause));
            }
            pieces.start_again_at(done);
            continue;
        };
        pieces.ask_ahead()?;
        whole.update(&bytes);
        sink.put_shared(bytes).await?;
        (done, failures) = (done + count, 0);
        (transfer.on_progress)(done, Some(size));
    }
    let verify = requests.command(
        Route::InReply,
        "files_verify",
        &[size.to_string().as_bytes()],
    );
    let outcome = requests
        .run(verify.timeout(requests.time_for(size)))
        .await?;
    match requests.fields(&outcome)? {
        ([sum], _) if sum == whole.text().as_bytes() => Ok(Downloaded { size, mode }),
        _ => Err(requests.error(Kind::Changed, "it has changed while it was read")),
    }
}

/// The requests for the pieces of one file.
struct Pieces<'a> {
    requests: &'a Requests<'a>,
    /// The checksum of no bytes, of the kind that the other machine computes.
    empty: Checksum,
    size: u64,
    is_raw: bool,
    /// The length of the next piece that is asked for.
    length: u64,
    /// The offset up to which pieces have been asked for.
    asked: u64,
    /// Each request, with the length of its piece.
    pending: VecDeque<(Pending, u64)>,
}

impl Pieces<'_> {
    fn ask_ahead(&mut self) -> Result<()> {
        while self.pending.len() < AHEAD && self.asked < self.size {
            let count = self.length.min(self.size - self.asked);
            let (route, function, unit) = match self.is_raw {
                true => (Route::Raw, "files_read_blocks", BLOCK),
                false => (Route::InReply, "files_read", 1),
            };
            let [first, units] = [self.asked / unit, count.div_ceil(unit)].map(|it| it.to_string());
            let arguments = [first.as_bytes(), units.as_bytes()];
            let read = self.requests.command(route, function, &arguments);
            self.pending.push_back((self.requests.submit(read)?, count));
            self.asked += count;
        }
        Ok(())
    }

    /// The result of the next request, and the length that its piece should have.
    async fn next(&mut self) -> Result<(Outcome, u64)> {
        self.ask_ahead()?;
        let (request, count) = (self.pending.pop_front()).expect("a piece is missing");
        let outcome = request.0.outcome().await?;
        let largest = match self.is_raw {
            true => LARGEST_RAW_PIECE,
            false => LARGEST_TAGGED_PIECE,
        };
        if outcome.duration() < QUICK {
            // The next piece is to take about four times `QUICK`.
            let growth = 4 * QUICK.as_millis() / outcome.duration().as_millis().max(1);
            self.length = (self.length).max(largest.min(count * growth.min(64) as u64));
            if self.is_raw {
                self.length = self.length.next_multiple_of(BLOCK);
            }
        }
        Ok((outcome, count))
    }

    /// The piece that a request has brought, or `None` if it has to be fetched again.
    fn verified(&self, outcome: &Outcome, count: u64) -> Result<Option<Bytes>> {
        self.requests.check_ended(outcome)?;
        let Ok(([sum], tagged)) = self.requests.parse(outcome.bytes()) else {
            return Ok(None);
        };
        let (output, bytes) = match self.is_raw {
            true => (outcome.stderr(), outcome.stderr().bytes()),
            false => (outcome.stdout(), tagged),
        };
        if !self.is_intact(bytes, sum) {
            return Ok(None);
        }
        // The last block may hold more, if the file has grown. A block may also be short without the
        // file being so, as in /proc.
        match bytes.get(..count as usize) {
            None if !self.is_raw => Err(self.requests.error(Kind::Changed, "it has shrunk")),
            piece => Ok(piece.map(|piece| output.share(piece))),
        }
    }

    fn is_intact(&self, bytes: &[u8], sum: &[u8]) -> bool {
        let mut checksum = self.empty.clone();
        checksum.update(bytes);
        checksum.text().as_bytes() == sum
    }

    fn start_again_at(&mut self, offset: u64) {
        self.pending.clear();
        (self.asked, self.is_raw, self.length) = (offset, false, SMALLEST_PIECE);
    }
}

/// The route of the first request, which tests the link unless raw bytes could do harm on it.
pub(super) fn opening_route(shell: &Handle) -> Route<'static> {
    match shell
        .driver
        .with(|driver, _| driver.session.may_carry_raw_bytes())
    {
        true => Route::InReplyWithByteTest,
        false => Route::InReply,
    }
}

pub(super) fn has_passed_byte_test(outcome: &Outcome) -> bool {
    let values: Vec<u8> = (0..=255).rev().collect();
    memchr::memmem::find(outcome.stderr().bytes(), &values).is_some()
}

/// Reads permissions in the form that `ls -l` prints, such as `-rwxr-x---`.
fn mode_of(listed: &[u8]) -> u32 {
    let is_set = |letter: &u8| letter.is_ascii_lowercase();
    (1..10).fold(0, |mode, at| {
        mode << 1 | u32::from(listed.get(at).is_some_and(is_set))
    })
}
