//! Defines the query that asks tmux for a pane's state, and parses the answer: the pane's ids, its
//! process, and its exit status if it has ended.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use rustix::process::Pid;

use super::report::{End, Reason};
use crate::{Signal, Status};

/// The fields to ask for. An older tmux leaves a field that it does not know empty.
pub(super) const FORMAT: &str = "#{pane_id},#{session_id},#{pid},#{pane_pid},#{pane_dead},\
    #{pane_dead_status},#{pane_dead_signal},#{pane_dead_time},#{pane_tty}";

/// A pane's state, as tmux reported it.
#[derive(Clone, Debug)]
pub(super) struct PaneState {
    pub(super) pane: u32,
    pub(super) session: u32,
    pub(super) server: Pid,
    pub(super) process: Pid,
    /// tmux has closed the terminal. It may not have reaped the process yet.
    pub(super) is_dead: bool,
    pub(super) status: Status,
    time: Option<SystemTime>,
    pub(super) device: PathBuf,
}

impl PaneState {
    pub(super) fn read(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.splitn(9, ',').collect();
        let [
            pane,
            session,
            server,
            process,
            dead,
            code,
            signal,
            time,
            device,
        ] = fields[..]
        else {
            return None;
        };
        // tmux gives the signal as a number on Linux, and as a name where libc has a table of them.
        let signal = match signal.parse() {
            Ok(number @ 1..) => Some(Signal::from_number(number)),
            _ => Signal::from_name(signal),
        };
        let code = code.parse().ok().map(Status::Code);
        let seconds = time.parse().ok().filter(|&seconds| seconds > 0);
        Some(Self {
            pane: pane.strip_prefix('%')?.parse().ok()?,
            session: session.strip_prefix('$')?.parse().ok()?,
            server: read_pid(server)?,
            process: read_pid(process)?,
            is_dead: dead == "1",
            status: signal
                .map(Status::Signal)
                .or(code)
                .unwrap_or(Status::Unknown),
            time: seconds.and_then(|n| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(n))),
            device: device.into(),
        })
    }

    pub(super) fn completion(&self) -> End {
        End {
            reason: Reason::CommandCompleted,
            status: self.status,
            time: self.time,
        }
    }
}

pub(super) fn read_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|&number| number > 0)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(fields: &str) -> Status {
        let line = format!("%1,$0,10,11,1,{fields},/dev/pts/1");
        PaneState::read(&line).unwrap().status
    }

    #[test]
    fn a_signal_is_a_number_or_a_name() {
        assert_eq!(status(",15,1700000000"), Status::Signal(Signal::TERM));
        assert_eq!(status(",term,1700000000"), Status::Signal(Signal::TERM));
    }

    #[test]
    fn an_older_tmux_gives_a_code_or_nothing() {
        assert_eq!(status("3,,"), Status::Code(3));
        assert_eq!(status(",,"), Status::Unknown);
    }

    #[test]
    fn a_missing_pane_is_no_answer() {
        assert!(PaneState::read(",,10,,,,,,").is_none());
    }
}
