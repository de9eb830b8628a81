//! Reaches folders through the shell: the words for `errands.sh`, and what its answers mean.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::JobError;
use super::folder::{Report, Sight, Visit};
use crate::Command;
use crate::output::tail::excerpt;
use crate::wrap::aside::escaped;
use crate::wrap::job::ERRANDS;

/// One command's work on any number of folders.
#[derive(Default)]
pub(super) struct Errand {
    words: Vec<String>,
    looks: Vec<String>,
}

impl Errand {
    /// `task` is one of those that take a name or a path alone.
    pub(super) fn add(&mut self, task: &str, object: &[u8]) {
        self.words.extend([task.to_owned(), escaped(object)]);
    }

    pub(super) fn visit(&mut self, name: &str, folder: &[u8], visit: &Visit) {
        let path = |file: &str| [folder, b"/", file.as_bytes()].concat();
        if visit.stops {
            self.add("stop", folder);
        }
        for part in &visit.spent {
            self.add("delete", &path(part));
        }
        for (stream, read) in visit.reads.iter().enumerate() {
            if let Some((part, range)) = read {
                self.add("read", &path(part));
                self.words.push(format!("{name}/{stream}"));
                let numbers = [range.start + 1, range.end - range.start];
                self.words.extend(numbers.map(|number| number.to_string()));
            }
        }
        self.looks.push(escaped(folder));
    }

    pub(super) fn into_command(mut self) -> Command {
        if !self.looks.is_empty() {
            self.words.push("look".to_owned());
            self.words.append(&mut self.looks);
        }
        Command::aside(ERRANDS, self.words)
    }

    pub(super) fn single(task: &str, object: &[u8]) -> Command {
        let mut errand = Self::default();
        errand.add(task, object);
        errand.into_command()
    }
}

/// What an errand has printed. The shell's own background jobs may have printed in between.
#[derive(Default)]
pub(super) struct Answer<'a> {
    /// In base64, by job and stream.
    data: HashMap<&'a str, String>,
    /// By job.
    facts: HashMap<&'a str, &'a str>,
    /// By job and part.
    sizes: HashMap<(&'a str, &'a str), u64>,
}

impl<'a> Answer<'a> {
    pub(super) fn new(printed: &'a str) -> Self {
        let (mut answer, mut reading) = (Self::default(), None);
        for line in printed.lines() {
            match line.trim_start().split_once(' ') {
                Some(("data", key)) => reading = Some(key),
                Some(("job", rest)) => {
                    let whole = rest.strip_suffix(';').and_then(|rest| rest.split_once(' '));
                    answer.facts.extend(whole);
                    reading = None;
                }
                Some((size, path)) => {
                    let mut names = path.rsplit('/');
                    let (part, job) = (names.next(), names.next());
                    answer.sizes.extend(job.zip(part).zip(size.parse().ok()));
                }
                None => {
                    if let Some(key) = reading {
                        answer.data.entry(key).or_default().push_str(line);
                    }
                }
            }
        }
        answer
    }

    pub(super) fn report(&self, name: &str) -> Report {
        let data = [0, 1].map(|stream| {
            let text = self.data.get(format!("{name}/{stream}").as_str())?;
            STANDARD.decode(text).ok()
        });
        Report {
            data: data.map(Option::unwrap_or_default),
            sight: self.sight(name),
        }
    }

    fn sight(&self, name: &str) -> Option<Sight> {
        let mut sight = Sight::default();
        for fact in self.facts.get(name)?.split(' ') {
            match fact.split_once('=') {
                Some(("status", status)) => sight.status = Some(status.to_owned()),
                _ if fact == "kept" => sight.is_kept = true,
                _ => sight.note(fact, || self.sizes.get(&(name, fact)).copied())?,
            }
        }
        Some(sight)
    }
}

/// The rest of each line that starts with `word`.
pub(super) fn said<'a>(printed: &'a [u8], word: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let lines = printed.split(|&byte| byte == b'\n');
    lines.filter_map(|line| line.strip_prefix(word.as_bytes()))
}

/// The refusal in what a command has printed, if there is one.
pub(super) fn refusal(printed: &[u8]) -> Option<JobError> {
    let says = |word| said(printed, word).any(<[u8]>::is_empty);
    match said(printed, "refused ").next() {
        Some(cause) => Some(JobError::Unavailable {
            cause: excerpt(cause),
        }),
        None if says("unknown") => Some(JobError::Unknown),
        None => says("running").then_some(JobError::Running),
    }
}

/// For a command that has said neither yes nor no.
pub(super) fn nonsense(printed: &[u8]) -> JobError {
    let cause = format!("/bin/sh answered {:?}", excerpt(printed));
    JobError::Unavailable { cause }
}
