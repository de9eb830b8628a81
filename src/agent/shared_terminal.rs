//! The terminal that a person sees, and types into, after joining the agent's main shell.
//!
//! The shell has no prompt and no line editor, so this draws a terminal for a person: each command
//! after a `$`, then its output. A person's keys go to the command that is running. While none is,
//! they are collected into a line, which runs as a command when Enter is pressed.

use std::collections::VecDeque;
use std::time::Duration;

use super::without_waiting;
use crate::asynchronous::{Running, Shell};
use crate::{Command, CommandId, Event, Prompt, Secret};

/// How much of the terminal's output is kept, for a person who joins late or reads slowly.
const HISTORY: usize = 256 * 1024;
/// The longest line that a person can type, as in a terminal.
const MAX_LINE: usize = 4096;
const CTRL_C: u8 = 0x03;
const CTRL_U: u8 = 0x15;

#[derive(Default)]
pub(super) struct SharedTerminal {
    history: VecDeque<u8>,
    /// How many bytes have been drawn in all.
    drawn: u64,
    /// The foreground commands that have not ended, oldest first.
    commands: Vec<Foreground>,
    /// The question that the running command or the login has asked.
    question: Option<Prompt>,
    /// What a person has typed so far of a command, or of a password.
    line: Vec<u8>,
    is_line_secret: bool,
    /// The cursor is at the prompt that this has drawn.
    is_at_prompt: bool,
}

/// What a person who [watches](super::AsyncAgent::watch) sees of a command of your own.
#[derive(Clone, Copy, Debug)]
pub enum Shown<'a> {
    /// This text, and then its output.
    As(&'a str),
    /// Nothing. This is for a command whose output is data, such as a file's content.
    Nothing,
}

struct Foreground {
    handle: Running,
    /// `None` if nothing of it is drawn.
    text: Option<String>,
    /// It is not the model's command.
    is_guest: bool,
    is_running: bool,
}

impl SharedTerminal {
    /// Whether a command that is not the model's holds the shell, or waits for it.
    pub(super) fn has_guest(&self) -> bool {
        self.commands.iter().any(|command| command.is_guest)
    }

    /// What has been drawn from `offset` on, as far as it is kept, and the offset after it.
    pub(super) fn since(&self, offset: u64) -> Option<(Vec<u8>, u64)> {
        let count = self.drawn.checked_sub(offset).filter(|count| *count > 0)?;
        let start = (self.history.len() as u64).saturating_sub(count) as usize;
        Some((self.history.range(start..).copied().collect(), self.drawn))
    }

    /// Notes a command or a job of the model's.
    pub(super) fn on_submit(&mut self, handle: &Running, text: &str, is_job: bool) {
        match is_job {
            true => self.draw_command(&format!("{text} &")),
            false => self.add(handle, Shown::As(text), false),
        }
        self.draw_prompt();
    }

    /// Starts a command that is not the model's.
    pub(super) fn start(
        &mut self,
        shell: &Shell,
        command: Command,
        shown: Shown<'_>,
    ) -> crate::Result<Running> {
        let handle = shell.start(command)?;
        self.add(&handle, shown, true);
        Ok(handle)
    }

    fn add(&mut self, handle: &Running, shown: Shown<'_>, is_guest: bool) {
        self.commands.push(Foreground {
            handle: handle.clone(),
            text: match shown {
                Shown::As(text) => Some(text.chars().take(MAX_LINE).collect()),
                Shown::Nothing => None,
            },
            is_guest,
            is_running: false,
        });
    }

    fn position(&self, id: CommandId) -> Option<usize> {
        self.commands.iter().position(|it| it.handle.id() == id)
    }

    pub(super) fn on_event(&mut self, event: &Event) {
        let index = event.command().and_then(|id| self.position(id));
        match (event, index) {
            (Event::Started { .. }, Some(index)) => {
                self.commands[index].is_running = true;
                if let Some(text) = self.commands[index].text.clone() {
                    self.draw_command(&text);
                }
            }
            (Event::Output { .. }, Some(index)) if self.commands[index].text.is_none() => {}
            (Event::Output { bytes, .. }, Some(_)) | (Event::Between { bytes, .. }, _) => {
                self.question = None;
                self.is_at_prompt = false;
                self.draw(bytes);
            }
            (Event::AwaitingInput { id, prompt }, _) if id.is_none() || index.is_some() => {
                self.question = Some(prompt.clone());
            }
            (Event::Finished { status, .. }, Some(index)) if !status.success() => {
                self.end(index, Some(status.to_string()));
            }
            (Event::Finished { .. }, Some(index)) => self.end(index, None),
            (Event::Failed { failure, .. }, Some(index)) => {
                self.end(index, Some(failure.to_string()))
            }
            (Event::Ready { inside, .. }, _) => {
                self.commands.retain(|it| Some(it.handle.id()) != *inside);
                self.question = None;
                self.draw_prompt();
            }
            (Event::Exited { .. }, _) => {
                self.question = None;
                self.draw_note("the shell has ended");
            }
            _ => {}
        }
    }

    fn end(&mut self, index: usize, note: Option<String>) {
        let is_shown = self.commands.remove(index).text.is_some();
        self.question = None;
        if let Some(note) = note.filter(|_| is_shown) {
            self.draw_note(&note);
        }
        self.draw_prompt();
    }

    /// Takes a person's keys. `is_ready` is false while the shell is still logging in.
    pub(super) fn on_keys(
        &mut self,
        shell: &Shell,
        is_ready: bool,
        keys: &[u8],
    ) -> crate::Result<()> {
        // These are a terminal's answers to queries, which the session has answered already.
        if let [0x1b, b'[', b'?' | b'>', ..] | [0x1b, b']' | b'P', _, ..] | [0x1b, b'[', .., b'R'] =
            keys
        {
            return Ok(());
        }
        let running = self.commands.iter().find(|it| it.is_running);
        let running = running.map(|command| command.handle.clone());
        let has_reader = running.is_some() || !is_ready;
        if self.line.is_empty() {
            self.is_line_secret = self.question.as_ref().is_some_and(Prompt::is_secret);
        }
        if has_reader && self.line.is_empty() && (!self.is_line_secret || keys == [CTRL_C]) {
            return match running {
                Some(command) => command.send(keys),
                None => shell.send(keys),
            };
        }
        // Arrows and the like do nothing in so simple an editor.
        for &key in keys.iter().take_while(|key| **key != 0x1b) {
            if !matches!(key, b'\r' | b'\n') {
                self.edit(key);
                continue;
            }
            let line = std::mem::take(&mut self.line);
            match &running {
                // The session hides a secret even if the program prints it.
                Some(command) if self.is_line_secret => {
                    return command.send_secret(Secret::brief(line));
                }
                None if self.is_line_secret && !is_ready => {
                    return shell.send_secret(Secret::brief(line));
                }
                // Its question has gone, and it must not run as a command.
                None if self.is_line_secret => return Ok(()),
                _ => {
                    let text = String::from_utf8_lossy(&line);
                    let command = Command::new(&line)
                        .timeout(Duration::MAX)
                        .scoped_options(true);
                    // A handle that is waited on does not hold the shell up when nobody reads it.
                    let handle = self.start(shell, command, Shown::As(&text))?;
                    without_waiting(handle.wait_timeout(Duration::ZERO));
                }
            }
        }
        Ok(())
    }

    fn edit(&mut self, key: u8) {
        match key {
            CTRL_C | CTRL_U => self.line.clear(),
            0x08 | 0x7f => while self.line.pop().is_some_and(|byte| byte & 0xc0 == 0x80) {},
            b' '.. if self.line.len() < MAX_LINE => {
                self.line.push(key);
                if self.is_at_prompt && !self.is_line_secret {
                    return self.draw(&[key]);
                }
            }
            _ => {}
        }
        if !self.is_line_secret {
            self.draw_prompt();
        }
    }

    /// Draws the prompt and the line that is being typed, unless a command is running.
    fn draw_prompt(&mut self) {
        if self.commands.is_empty() {
            self.start_line();
            let line = if self.is_line_secret {
                &[]
            } else {
                &self.line[..]
            };
            self.draw(&[b"$ ", line].concat());
            self.is_at_prompt = true;
        }
    }

    fn draw_command(&mut self, text: &str) {
        self.start_line();
        // A command's text must not steer the person's terminal.
        let text = text.replace(
            |c: char| c.is_control() && !matches!(c, '\n' | '\t'),
            "\u{fffd}",
        );
        self.draw(format!("$ {}\n", text.trim_end()).as_bytes());
    }

    fn draw_note(&mut self, note: &str) {
        self.start_line();
        self.draw(format!("[{note}]\n").as_bytes());
    }

    /// Moves to the start of an empty line. A prompt is erased.
    fn start_line(&mut self) {
        if std::mem::take(&mut self.is_at_prompt) {
            self.draw(b"\r\x1b[K");
        } else if self.history.back().is_some_and(|last| *last != b'\n') {
            self.draw(b"\n");
        }
    }

    fn draw(&mut self, bytes: &[u8]) {
        self.history.extend(bytes);
        self.history
            .drain(..self.history.len().saturating_sub(HISTORY));
        self.drawn += bytes.len() as u64;
    }
}
