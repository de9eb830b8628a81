//! What `send` types.

use std::time::Duration;

use exitmark::tokio::{Running, Shell};
use exitmark::{Error, Secret};

use super::answer::Standing;
use super::tools;
use super::tracked::{Patience, Tracked};

const LEAST_WAIT: Duration = Duration::from_secs(1);
/// Each takes a fifth of a second.
const MAX_ONE_BY_ONE: usize = 200;

/// What is typed in one go.
pub(super) enum Stroke {
    Text(String),
    Secret(Secret),
    Keys(Vec<String>),
}

impl Stroke {
    /// With `one_by_one`, each key is a stroke of its own.
    pub(super) fn all(call: &tools::Send, one_by_one: bool) -> Result<Vec<Self>, String> {
        let text = call.text.replace("\r\n", "\r").replace('\n', "\r");
        let mut strokes = Vec::new();
        if one_by_one && text.chars().count() + call.keys.len() > MAX_ONE_BY_ONE {
            return Err(format!(
                "under an allow-list, at most {MAX_ONE_BY_ONE} keys are typed; give more as `stdin` of `run`"
            ));
        }
        if call.secret {
            let secret = text.trim_end_matches('\r');
            if one_by_one && secret.contains(char::is_control) {
                return Err("under an allow-list, a secret is one line".into());
            }
            strokes.push(Self::Secret(Secret::brief(secret)));
        } else if one_by_one {
            strokes.extend(text.chars().map(|key| Self::Text(key.into())));
        } else if !text.is_empty() {
            strokes.push(Self::Text(text));
        }
        let together = if one_by_one { 1 } else { usize::MAX };
        strokes.extend(
            call.keys
                .chunks(together)
                .map(|keys| Self::Keys(keys.to_vec())),
        );
        match strokes.is_empty() {
            true => Err("give `text` or `keys`".into()),
            false => Ok(strokes),
        }
    }

    /// Waits until the command would read all of this stroke. What it leaves unread would go to the
    /// shell, and run there past the allow-list.
    pub(super) async fn await_reader(
        &self,
        tracked: &Tracked,
        limit: Duration,
    ) -> Result<(), String> {
        let limit = limit.max(LEAST_WAIT);
        let is_line = matches!(self, Self::Secret(_));
        match tracked.follow(&Patience { limit, until: None }).await {
            Standing::WaitingForInput { secret, .. } if secret || !is_line => Ok(()),
            other => Err(format!(
                "under an allow-list, keys go only to a command that waits for input, and a secret \
                 to one that waits for a password. This one {other}"
            )),
        }
    }

    pub(super) fn type_into(&self, running: &Running) -> Result<(), Error> {
        match self {
            Self::Text(text) => running.send(text),
            Self::Secret(secret) => running.send_secret(secret.clone()),
            Self::Keys(keys) => running.press(keys),
        }
    }
}

/// Answers a question that comes before the shell. That takes one line, and no more.
pub(super) fn answer_login(call: &tools::Send, login: &Shell) -> Result<(), String> {
    let line = call.text.trim_end_matches(['\r', '\n']);
    if line.contains(char::is_control) {
        return Err("the login takes one line of `text`".into());
    }
    let typed = match call.secret {
        true => login.send_secret(Secret::brief(line)),
        false => login.send(format!("{line}\r")),
    };
    typed.map_err(|error| error.to_string())
}
