//! Puts an answer together: a command's state and output, and what else has happened since the
//! last answer.

use std::io;

use regex::bytes::Regex;

use super::answer::Answer;
use super::record::Record;
use super::state::AgentState;
use super::store::{MAX_FILE, Store};
use super::{MAIN_SHELL, excerpt};
use crate::screen::Screen;

/// The number by which `read` knows what was printed between commands.
pub(super) const BETWEEN_ID: u64 = 0;
/// How many highlighted pieces of a screen are named.
const MAX_HIGHLIGHTS: usize = 8;

/// Which of a command's output an answer gives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum View {
    /// The text that no answer has given yet, or the screen of a full-screen program.
    New,
    Screen,
    /// None: the caller fills it in from the stored text.
    Stored,
}

impl AgentState {
    /// The answer about one command, with at most `limit` bytes of output.
    pub(super) fn answer(&mut self, id: u64, view: View, limit: usize) -> Result<Answer, String> {
        let record = self.find_mut(Some(id))?;
        let mut answer = Answer::default();
        let is_full_screen = view == View::New && record.transcript.is_full_screen();
        match &record.handle {
            Some(handle) if view == View::Screen || is_full_screen => {
                show_screen(&mut answer, &handle.screen());
                record.transcript.on_screen_shown();
            }
            _ if view == View::Stored => {}
            _ => answer.output = record.transcript.take_new(id, limit).map_err(unreadable)?,
        }
        answer
            .notes
            .extend(note_on_dropped(record.transcript.store()));
        answer.notes.append(&mut record.notes);
        let report = record.report(false);
        record.is_reported = report.state != super::State::Running;
        answer.report = Some(report);
        let shell = record.shell.clone();
        self.add_updates(&mut answer, &shell, limit);
        Ok(answer)
    }

    /// An answer that [`add_stored`] can fill in, with a snapshot of the command's text and its number.
    pub(super) fn stored(
        &mut self,
        id: Option<u64>,
        offset: u64,
        limit: usize,
    ) -> Result<(Answer, Store, u64), String> {
        let (store, id) = match id {
            Some(BETWEEN_ID) => (self.between.stored().clone(), BETWEEN_ID),
            _ => self
                .find_mut(id)
                .map(|it| (it.transcript.stored().clone(), it.id))?,
        };
        if offset > store.len() {
            return Err(format!(
                "`offset` is past the end of the output, which has {} bytes",
                store.len()
            ));
        }
        let answer = match id {
            BETWEEN_ID => self.updates(MAIN_SHELL, limit),
            _ => self.answer(id, View::Stored, limit)?,
        };
        Ok((answer, store, id))
    }

    /// An answer with no command of its own, which only tells what has happened meanwhile.
    fn updates(&mut self, shell: &str, limit: usize) -> Answer {
        let mut answer = Answer::default();
        self.add_updates(&mut answer, shell, limit);
        answer
    }

    pub(super) fn list(&mut self, limit: usize) -> Answer {
        let listed = self.records.iter().filter(|it| it.is_job || !it.is_over());
        let jobs = Vec::from_iter(listed.map(|record| record.report(true)));
        let mut answer = self.updates(MAIN_SHELL, limit);
        answer
            .notes
            .extend(jobs.is_empty().then(|| "Nothing is running.".into()));
        answer.jobs = Some(jobs);
        answer
    }

    /// Adds what has happened since the last answer, such as a server's crash.
    fn add_updates(&mut self, answer: &mut Answer, shell: &str, limit: usize) {
        if let Some(shell) = self.shells.get_mut(shell) {
            answer.cwd = shell.cwd();
            answer.notes.splice(..0, shell.notes.drain(..));
            shell.has_unreported_exit = false;
        }
        // A call that is waiting for a command will report its end itself.
        let is_unreported =
            |it: &&mut Record| it.is_over() && !it.is_reported && it.waiting_calls == 0;
        for record in self.records.iter_mut().filter(is_unreported) {
            record.is_reported = true;
            let end = record.report(true).summary;
            answer
                .notes
                .push(format!("Meanwhile: {end}. `read` has its output."));
        }
        let between = self.between.take_new(BETWEEN_ID, limit / 4);
        let between = between.unwrap_or_else(unreadable);
        // A line that is typed just as a nested shell goes away is echoed by the outer terminal.
        let lines = between.split_inclusive('\n');
        let between = String::from_iter(lines.filter(|line| !line.contains("__exitmark_")));
        if !between.trim().is_empty() {
            answer.between_commands = between;
        }
    }
}

/// Fills in an answer's output from the stored text: the lines that match `search`, or else one page.
pub(super) fn add_stored(
    answer: &mut Answer,
    (store, id): (&Store, u64),
    offset: u64,
    search: Option<&Regex>,
    limit: usize,
) -> Result<(), String> {
    let Some(pattern) = search else {
        answer.output = excerpt::page(store, id, offset, limit).map_err(unreadable)?;
        return Ok(());
    };
    let found = excerpt::search(store, pattern, offset, limit).map_err(unreadable)?;
    let more = (found.more_at).map(|at| format!(" For the rest, search again with offset {at}."));
    let (count, more) = (found.count, more.unwrap_or_default());
    answer
        .notes
        .push(format!("Lines that match: {count}.{more}"));
    answer.output = found.text;
    Ok(())
}

fn note_on_dropped(store: &Store) -> Option<String> {
    let dropped = Some(store.dropped()).filter(|range| !range.is_empty())?;
    Some(format!(
        "The output from offset {} to {} is not stored: a command keeps at most {} GiB, and needs \
         room in the temporary folder.",
        dropped.start,
        dropped.end,
        MAX_FILE >> 30,
    ))
}

fn show_screen(answer: &mut Answer, screen: &Screen) {
    let cursor = screen.cursor();
    let (line, column) = (cursor.row + 1, cursor.col + 1);
    let note = format!("This is its screen. The cursor is at line {line}, column {column}.");
    answer.notes.push(note);
    for highlight in screen.highlighted().iter().take(MAX_HIGHLIGHTS) {
        let (line, text) = (highlight.row + 1, &highlight.text);
        answer
            .notes
            .push(format!("Highlighted in line {line}: {text:?}"));
    }
    answer.output = screen.text();
}

fn unreadable(error: io::Error) -> String {
    format!("the stored output cannot be read: {error}")
}
