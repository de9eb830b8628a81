//! Decodes the markers of a checked link into ordinary ones.
//!
//! On such a link the shell prints each marker four times, with a checksum, between two runs of control
//! bytes that are called fences. The decoder takes the first undamaged copy, and hides everything
//! between the fences.

use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::marker::{Format, Kind, MAX_BODY, Marker};
use crate::session::millis;
use crate::wrap::checked::{FENCE, FENCE_BYTES, fences, sound};

/// This many unbroken bytes of a fence are enough to recognise it.
const SAMPLE: usize = 6;
/// After this much silence, the bytes that are held back are either no marker, or one that was cut off.
const SILENCE: Duration = millis(500);
const MAX_HIDDEN: usize = 3 * MAX_BODY;

pub(in crate::session) enum Decoded {
    Text(Bytes),
    Marker(Kind, Bytes),
}

pub(super) struct MarkerDecoder {
    format: Format,
    fences: [[u8; FENCE]; 2],
    /// The end of the stream, which may be the start of a fence.
    held: Vec<u8>,
    /// What has come since an opening fence.
    hidden: Option<Vec<u8>>,
    /// How many of the next bytes may still belong to a closing fence.
    closing: usize,
    heard_at: Instant,
}

impl MarkerDecoder {
    pub(super) fn new(now: Instant, format: &Format) -> Self {
        Self {
            format: format.clone(),
            fences: fences(format),
            held: Vec::new(),
            hidden: None,
            closing: 0,
            heard_at: now,
        }
    }

    /// When to [`finish`](Self::finish).
    pub(super) fn deadline(&self) -> Option<Instant> {
        let is_holding = !self.held.is_empty() || self.hidden.is_some();
        is_holding.then_some(self.heard_at + SILENCE)
    }

    pub(super) fn feed(&mut self, now: Instant, chunk: &[u8]) -> Vec<Decoded> {
        self.heard_at = now;
        self.held.extend_from_slice(chunk);
        let mut decoded = Vec::new();
        while self.skip_closing()
            && let Some((at, is_opening, offset)) = self.find_fence()
        {
            // Before the sample there may be more of the fence, with a byte changed or lost.
            let before = at.saturating_sub(offset);
            let start = before + first_of_fence(&self.held[before..]).unwrap_or_default();
            self.release(start, &mut decoded);
            self.held.drain(..at - start + SAMPLE);
            if is_opening {
                self.hidden.get_or_insert_default();
            } else {
                decoded.extend(self.read_marker());
                self.closing = FENCE - offset - SAMPLE;
            }
        }
        let recent = self.held.len().saturating_sub(2 * SAMPLE);
        let unsure = first_of_fence(&self.held[recent..]).map(|at| recent + at);
        if self.closing == 0 {
            self.release(unsure.unwrap_or(self.held.len()), &mut decoded);
        }
        if self.hidden.as_ref().is_some_and(|it| it.len() > MAX_HIDDEN) {
            decoded.extend(self.read_marker());
        }
        decoded
    }

    /// Gives all that is held back.
    pub(super) fn finish(&mut self) -> Vec<Decoded> {
        let mut decoded = Vec::new();
        self.closing = self.closing.min(self.held.len());
        self.skip_closing();
        self.release(self.held.len(), &mut decoded);
        decoded.extend(self.read_marker());
        decoded
    }

    /// Drops the rest of a closing fence, and says whether that is done.
    fn skip_closing(&mut self) -> bool {
        let rest = &self.held[..self.closing.min(self.held.len())];
        let is_foreign = |pair: &[u8]| first_of_fence(pair).is_none();
        // One other byte may be a damaged byte of the fence. Two in a row are ordinary output.
        let end = rest.windows(2).position(is_foreign).map(|at| at + 2);
        let last = (rest[..end.unwrap_or(rest.len())].iter()).rposition(is_of_fence);
        let is_done = end.is_some() || rest.len() == self.closing;
        let skipped = last.map_or(0, |at| at + 1);
        self.held.drain(..skipped);
        self.closing = if is_done { 0 } else { self.closing - skipped };
        is_done
    }

    /// Finds the first sample of a fence. Returns its position, whether it is from the opening fence,
    /// and its offset within that fence.
    fn find_fence(&self) -> Option<(usize, bool, usize)> {
        let samples = self.held.windows(SAMPLE).enumerate();
        let mut samples = samples.filter(|(_, sample)| is_of_fence(&sample[0]));
        samples.find_map(|(at, sample)| {
            let within = |fence: &[u8]| fence.windows(SAMPLE).position(|it| it == sample);
            let opening = within(&self.fences[0]).map(|offset| (at, true, offset));
            opening.or_else(|| Some((at, false, within(&self.fences[1])?)))
        })
    }

    fn release(&mut self, length: usize, decoded: &mut Vec<Decoded>) {
        let bytes = self.held.drain(..length);
        match &mut self.hidden {
            Some(hidden) => hidden.extend(bytes),
            None if length > 0 => decoded.push(Decoded::Text(bytes.collect())),
            None => {}
        }
    }

    /// Rebuilds a marker from its first undamaged copy. It gets the line end that most of the copies
    /// had.
    fn read_marker(&mut self) -> Option<Decoded> {
        let hidden = self.hidden.take()?;
        let lines = hidden.split(|&byte| byte == b'\n').map(|line| {
            let returns = line.iter().rev().take_while(|&&byte| byte == b'\r');
            line.split_at(line.len() - returns.count())
        });
        let fields = lines.clone().find_map(|(line, _)| sound(line))?;
        let kind = Marker::parse(fields)?.kind();
        let mut ends: Vec<&[u8]> = lines.map(|(_, end)| end).collect();
        ends.sort_unstable();
        let mut marker = [self.format.opening().as_bytes(), fields].concat();
        let stop = self.format.stop();
        marker.extend((stop != b'\n').then_some(stop));
        if stop == b'\n' || kind == Kind::Begin {
            marker.extend([ends[ends.len() / 2], b"\n"].concat());
        }
        Some(Decoded::Marker(kind, marker.into()))
    }
}

fn is_of_fence(byte: &u8) -> bool {
    *byte < b' ' && FENCE_BYTES.contains(byte)
}

fn first_of_fence(bytes: &[u8]) -> Option<usize> {
    bytes.iter().position(is_of_fence)
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Instant;

    use super::{Decoded, FENCE, MarkerDecoder, SAMPLE};
    use crate::marker::Format;

    const KERNEL: &[u8] = b"[ 81.2] usb 1-1: new device\r\n";

    fn format() -> Format {
        Format::text("MARK").unwrap().with_id(0)
    }

    /// What `checked.sh` prints for an end marker.
    fn printed() -> Vec<u8> {
        let script = crate::wrap::checked::script(&format());
        let (functions, _) = script.trim_end().rsplit_once('\n').unwrap();
        let script = format!("{functions}\n__exitmark_out=1; __exitmark_say '7;E;10;/é'");
        Command::new("sh")
            .args(["-c", &script])
            .output()
            .unwrap()
            .stdout
    }

    /// The text, and the markers.
    fn decode(stream: &[u8], chunk: usize) -> [Vec<u8>; 2] {
        let mut decoder = MarkerDecoder::new(Instant::now(), &format());
        let chunks = stream.chunks(chunk);
        let mut decoded: Vec<_> = chunks
            .flat_map(|it| decoder.feed(Instant::now(), it))
            .collect();
        decoded.extend(decoder.finish());
        let mut sorted = [Vec::new(), Vec::new()];
        for piece in decoded {
            match piece {
                Decoded::Text(text) => sorted[0].extend(text),
                Decoded::Marker(_, marker) => sorted[1].extend(marker),
            }
        }
        sorted
    }

    #[test]
    #[cfg(unix)]
    fn any_one_fault_leaves_the_marker_whole_and_none_of_it_in_the_text() {
        let marker = printed();
        for at in 0..marker.len() {
            let flips = (0..7).map(|bit| vec![marker[at] ^ 1 << bit]);
            for fault in flips.chain([vec![], [KERNEL, &marker[at..=at]].concat()]) {
                let stream = [
                    b"before",
                    &marker[..at],
                    &fault,
                    &marker[at + 1..],
                    b"after",
                ];
                for chunk in [1, 7, 999] {
                    let [text, markers] = decode(&stream.concat(), chunk);
                    let markers = String::from_utf8_lossy(&markers);
                    assert!(markers.starts_with("MARK0000000000000000;7;E;10;/"), "{at}");
                    assert_eq!(markers.matches("MARK").count(), 1);
                    // At its very ends, a changed byte is like any noise.
                    let is_outer = at == 0 || at + 1 == marker.len();
                    let is_split = fault.len() > 1 && (at < FENCE || at + FENCE > marker.len());
                    let noise = text.strip_prefix(b"before").unwrap().strip_suffix(b"after");
                    let noise = String::from_utf8_lossy(noise.unwrap()).replace("\r\n", "|");
                    let shown = noise.replace("[ 81.2] usb 1-1: new device|", "");
                    match is_split {
                        true => {
                            assert!(shown.len() < SAMPLE && shown.chars().all(char::is_control))
                        }
                        false => assert!(noise.len() <= usize::from(is_outer), "{at} {noise:?}"),
                    }
                }
            }
        }
    }

    #[test]
    #[cfg(unix)]
    fn any_bytes_beside_a_marker_stay() {
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..300 {
            let mut some =
                || -> Vec<u8> { (0..random.usize(..99)).map(|_| random.u8(..40)).collect() };
            let (before, after) = (some(), some());
            let stream = [&before[..], &printed(), &after].concat();
            assert_eq!(
                decode(&stream, random.usize(1..50))[0],
                [before, after].concat()
            );
        }
    }
}
