//! Reaches a job's folder through the shell, for a job on another machine or of another user.
//!
//! This file makes the requests for the functions in `src/wrap/helper/jobs.sh`, and parses what they
//! print.

use std::time::Duration;

use memchr::{memchr, memmem};

use super::JobError;
use super::folder::{Chunk, Poll, Report, STREAM_NAMES};
use super::keyboard::Batch;
use crate::Command;
use crate::output::tail::excerpt;
use crate::wrap::job::typing;

/// The reader's name for a job that is not to report by itself.
pub(super) const NO_READER: &str = "none";

/// One request that polls any number of jobs.
#[derive(Default)]
pub(super) struct PollRequest {
    arguments: Vec<Vec<u8>>,
}

impl PollRequest {
    pub(super) fn add(&mut self, folder: &[u8], reader: &str, poll: Poll) {
        let read_parts = match poll.deletes_read_parts {
            true => "delete",
            false => "keep",
        };
        let words = [
            poll.message.unwrap_or_default(),
            reader.to_owned(),
            poll.offsets[0].to_string(),
            poll.offsets[1].to_string(),
            poll.max_bytes.to_string(),
            read_parts.to_owned(),
        ];
        self.arguments.push(folder.to_vec());
        self.arguments.extend(words.map(String::into_bytes));
    }

    pub(super) fn into_command(self) -> Command {
        Command::request("job_poll", self.arguments)
    }
}

pub(super) fn stop(folder: &[u8]) -> Command {
    Command::request("job_tell", [folder, b"stop"])
}

pub(super) fn delete(paths: impl IntoIterator<Item = Vec<u8>>) -> Command {
    Command::request("job_delete", paths)
}

/// Its reply is `typed`, or `busy` if the job has not taken the previous keys yet.
pub(super) fn type_keys(folder: &[u8], batch: &Batch) -> Command {
    let (folder, message) = (folder.to_vec(), batch.message.unwrap_or_default());
    let keys = batch.bytes.clone();
    let write = move |dialect, _| typing(dialect, &folder, &keys, message);
    Command::quiet(Vec::new(), write).into_request()
}

/// The file whose deletion ends the process that reports on a job by itself.
pub(super) fn bookmark(folder: &[u8], reader: &str) -> Vec<u8> {
    [folder, b"/reader-", reader.as_bytes()].concat()
}

/// Takes the first whole report off `text`, with the name of its job.
///
/// Pieces of a report can be lost, as when Ctrl-C makes a terminal discard its output. What is damaged
/// is dropped, and what may be the start of a report is left in `text`.
pub(super) fn next_report(text: &mut &[u8]) -> Option<(String, Report)> {
    loop {
        let Some(start) = memmem::find(text, b"report exitmark-") else {
            *text = &[];
            return None;
        };
        *text = &text[start..];
        let (heading, body) = text.split_at(memchr(b'\n', text)? + 1);
        // A heading that was cut off runs into the next one.
        let is_whole = memmem::find(&heading[1..], b"report exitmark-").is_none();
        let Some((name, mut report, counts)) = parse_heading(heading).filter(|_| is_whole) else {
            *text = &text[1..];
            continue;
        };
        let (mut data, rest) = body.split_at_checked(counts[0] + counts[1])?;
        let (trailer, rest) = rest.split_at_checked(heading.len())?;
        if trailer != heading {
            *text = &text[1..];
            continue;
        }
        for (chunk, count) in report.chunks.iter_mut().zip(counts) {
            if let Some(chunk) = chunk {
                chunk.bytes = data[..count].to_vec();
                data = &data[count..];
            }
        }
        *text = rest;
        return Some((name, report));
    }
}

/// Gives the job's name, its report without any output, and how many bytes of each stream follow.
fn parse_heading(heading: &[u8]) -> Option<(String, Report, [usize; 2])> {
    /// No poll asks for this much.
    const MAX_COUNT: u64 = 1 << 20;
    let mut words = str::from_utf8(heading).ok()?.split_whitespace().skip(1);
    let name = words.next()?.to_owned();
    let (mut report, mut counts) = (Report::default(), [0; 2]);
    for word in words {
        match word.split_once('=') {
            None if word == "supervised" => report.state.is_supervised = true,
            None => report.state.note_file(word),
            Some(("status", status)) => report.state.status = Some(status.to_owned()),
            Some(("duration", seconds)) => {
                report.state.duration = seconds.parse().ok().map(Duration::from_secs);
            }
            Some((stem, numbers)) => {
                let stream = STREAM_NAMES.iter().position(|known| *known == stem)?;
                let numbers: Option<Vec<u64>> =
                    numbers.split(',').map(|it| it.parse().ok()).collect();
                let [asked, start, count @ ..=MAX_COUNT, end] = numbers?[..] else {
                    return None;
                };
                counts[stream] = count as usize;
                report.chunks[stream] = Some(Chunk {
                    asked,
                    start,
                    bytes: Vec::new(),
                    end,
                });
            }
        }
    }
    Some((name, report, counts))
}

/// The rest of each line of `reply` that starts with `prefix`.
pub(super) fn lines_after<'a>(reply: &'a [u8], prefix: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let lines = reply.split(|&byte| byte == b'\n');
    lines.filter_map(|line| line.strip_prefix(prefix.as_bytes()))
}

pub(super) fn has_line(reply: &[u8], line: &str) -> bool {
    lines_after(reply, line).any(<[u8]>::is_empty)
}

/// The error that a reply states, if it states one.
pub(super) fn refusal(reply: &[u8]) -> Option<JobError> {
    match lines_after(reply, "refused ").next() {
        Some(cause) => Some(JobError::Unavailable {
            cause: excerpt(cause),
        }),
        None if has_line(reply, "unknown") => Some(JobError::Unknown),
        None => has_line(reply, "running").then_some(JobError::Running),
    }
}

/// The error for a reply that says neither yes nor no.
pub(super) fn unexpected(reply: &[u8]) -> JobError {
    let cause = format!("/bin/sh answered {:?}", excerpt(reply));
    JobError::Unavailable { cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(offset: u64, data: &str) -> String {
        let (count, end) = (data.len(), offset + data.len() as u64);
        let heading = format!("report exitmark-x stdout={offset},{offset},{count},{end}\n");
        format!("{heading}{data}{heading}")
    }

    fn outputs(mut text: &[u8]) -> Vec<Vec<u8>> {
        std::iter::from_fn(|| next_report(&mut text))
            .map(|(_, report)| report.chunks.into_iter().flatten().next().unwrap().bytes)
            .collect()
    }

    #[test]
    fn a_report_with_a_piece_missing_is_dropped_and_the_next_is_read() {
        let (first, second) = (report(0, "abcdefgh"), report(8, "ijklmnop"));
        assert_eq!(
            outputs((first.clone() + &second).as_bytes()),
            [b"abcdefgh", b"ijklmnop"]
        );
        for cut in 0..first.len() {
            let damaged = format!("{}{second}", &first[..cut]);
            assert_eq!(outputs(damaged.as_bytes()), [b"ijklmnop"], "{damaged}");
        }
    }

    #[test]
    fn the_start_of_a_report_is_kept_for_its_rest() {
        let whole = report(0, "abc");
        let mut text = &whole.as_bytes()[..whole.len() - 1];
        assert!(next_report(&mut text).is_none());
        assert_eq!(text.len(), whole.len() - 1);
    }
}
