//! Types what the model sends, into a command or at a login's question.
//!
//! The session drops any keys that a command leaves unread, so they never run. But a program that
//! does read them may be a shell, which would run them past an allow-list. So under an allow-list,
//! keys go only to a command that waits for input and does not seem to be a shell.

use std::time::Instant;

use super::MAIN_SHELL;
use super::answer::State;
use super::arguments::Input;
use super::record::{Record, Stage};
use super::shell::Phase;
use super::state::AgentState;
use crate::Secret;

impl AgentState {
    /// Types into a command. If only a part could be typed, the next answer says so.
    pub(super) fn type_into(
        &mut self,
        id: u64,
        input: &Input,
        is_restricted: bool,
    ) -> Result<(), String> {
        let record = self.find_mut(Some(id))?;
        let handle = record
            .handle
            .clone()
            .filter(|_| record.stage != Stage::Entered);
        let handle = handle.ok_or_else(|| {
            format!(
                "only a running command takes keys. {}",
                record.report(true).summary
            )
        })?;
        if is_restricted {
            check_reader(record, input)?;
        }
        // No key is pressed if one has an unknown name, so no text should be typed either.
        if let Some(name) = input.keys.iter().find(|name| !crate::screen::is_key(name)) {
            return Err(crate::Error::UnknownKey(name.clone()).to_string());
        }
        let text = input.text.replace("\r\n", "\n");
        // Enter sends CR. But later lines are typed ahead, and if a line editor has the terminal when
        // they arrive, a CR among them is not translated for the program that reads next.
        let text = match record.transcript.is_full_screen() || input.secret {
            true => text.replace('\n', "\r"),
            false => text.replacen('\n', "\r", 1),
        };
        let has_text = input.secret || !text.is_empty();
        let typed = match input.secret {
            true => handle.send_secret(Secret::brief(text.trim_end_matches('\r'))),
            false if has_text => handle.send(text),
            false => Ok(()),
        };
        typed.map_err(|error| error.to_string())?;
        if !input.keys.is_empty() {
            match handle.press(&input.keys) {
                Err(error) if has_text => {
                    record.notes.push(format!("No key was pressed: {error}."))
                }
                pressed => pressed.map_err(|error| error.to_string())?,
            }
        }
        record.on_keys();
        Ok(())
    }

    /// Takes the keys of a person who shares the main shell. The allow-list is not for them.
    pub(super) fn on_persons_keys(&mut self, keys: &[u8]) -> crate::Result<()> {
        let main = &self.shells[MAIN_SHELL];
        let is_ready = match main.phase {
            Phase::Ready => true,
            Phase::Asking(_) => false,
            // Nothing reads keys while a shell starts.
            _ => return Ok(()),
        };
        if let Some(shell) = main.innermost() {
            self.terminal.on_keys(shell, is_ready, keys)?;
        }
        if !is_ready && keys.iter().any(|key| matches!(key, b'\r' | b'\n')) {
            self.shell_mut(MAIN_SHELL).phase = Phase::Starting;
        }
        let holder = self.holder(MAIN_SHELL).map(|record| record.id);
        if let Some(Ok(record)) = holder.map(|id| self.find_mut(Some(id))) {
            record.on_keys();
        }
        Ok(())
    }

    /// The name of the shell that `input` is for, if that shell's login asks a question.
    pub(super) fn login_for(&self, input: &Input) -> Option<String> {
        let name = self.login.clone().filter(|_| input.id.is_none())?;
        matches!(self.shells.get(&name)?.phase, Phase::Asking(_)).then_some(name)
    }

    /// Answers a question that comes before the shell. That takes one line, and no more.
    pub(super) fn answer_login(&mut self, name: &str, input: &Input) -> Result<(), String> {
        let line = input.text.trim_end_matches(['\r', '\n']);
        if line.contains(char::is_control) {
            return Err("the login takes one line of `text`".into());
        }
        let named = self.shell_mut(name);
        let shell = named.outermost().ok_or("the login has ended")?;
        let typed = match input.secret {
            true => shell.send_secret(Secret::brief(line)),
            false => shell.send(format!("{line}\r")),
        };
        typed.map_err(|error| error.to_string())?;
        named.phase = Phase::Starting;
        Ok(())
    }
}

/// Says whether the allow-list lets these keys go to this command.
fn check_reader(record: &Record, input: &Input) -> Result<(), String> {
    // The kernel sees `ssh` or `su` itself read a password, with the echo off. No line editor does so.
    let is_password = record
        .question()
        .is_some_and(|it| it.is_certain() && it.is_secret());
    let is_one_secret =
        input.secret && input.keys.is_empty() && !input.text.trim_end().contains(char::is_control);
    if record.may_be_shell() && !(is_password && is_one_secret) {
        return Err(
            "under an allow-list, a command that may give a shell takes no keys but a \
                    password, with `secret`, since that shell would run them"
                .into(),
        );
    }
    match record.state(Instant::now()) {
        State::Running if !record.is_job => Err(format!(
            "under an allow-list, keys go only to a command that waits for input. {}",
            record.report(true).summary
        )),
        _ => Ok(()),
    }
}
