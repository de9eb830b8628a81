//! The files that a command reads and writes. Each method of [`Effects`] records one way in which a
//! program can use an argument, such as reading it or changing it in place.

use super::path::Path;

/// Devices that any number of programs can read at once.
pub(super) const DEVICES: &[&str] = &["/dev/null", "/dev/urandom", "/dev/zero"];

#[derive(Clone, Debug, Default)]
pub(super) struct Effects {
    pub(super) reads: Vec<Path>,
    pub(super) writes: Vec<Path>,
    /// The reads that fail if the file does not exist.
    pub(super) inputs: Vec<Path>,
    pub(super) reads_stdin: bool,
    /// The writes that replace a file's whole content with `>`.
    pub(super) overwrites: Vec<Path>,
    /// The step runs `sleep`.
    pub(super) sleeps: bool,
    /// `sleep` is the step's last command.
    pub(super) sleeps_last: bool,
    /// The step runs something other than the [`INSTANT`](super::programs::INSTANT) builtins.
    pub(super) may_be_slow: bool,
}

/// A word, or a part of one, without any expansion but wildcards.
#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    pub(super) text: &'a str,
    pub(super) is_wildcard: bool,
}

/// Records what a program does with an argument, or returns `None` if that cannot be known.
pub(super) type Effect = fn(&mut Effects, Argument<'_>) -> Option<()>;

impl<'a> Argument<'a> {
    pub(super) fn exact(text: &'a str) -> Self {
        Self {
            text,
            is_wildcard: false,
        }
    }

    pub(super) fn wildcard(text: &'a str) -> Self {
        Self {
            text,
            is_wildcard: true,
        }
    }

    /// The files that the argument stands for, or `None` if they cannot be compared with others.
    pub(super) fn path(self) -> Option<Path> {
        let path = if self.is_wildcard {
            Path::wildcard(self.text)
        } else {
            Path::exact(self.text)
        };
        // Shells differ on how many folders `**/` stands for.
        let is_recursive = self.is_wildcard && self.text.contains("**/");
        (!self.text.is_empty() && !is_recursive && !path.is_special()).then_some(path)
    }
}

impl Effects {
    /// The argument is not a file.
    pub(super) fn text(&mut self, _: Argument<'_>) -> Option<()> {
        Some(())
    }

    /// The program reads the file if it exists.
    pub(super) fn read_if_present(&mut self, argument: Argument<'_>) -> Option<()> {
        self.reads.push(argument.path()?);
        Some(())
    }

    /// The program reads the file, which must exist. `-` is the standard input.
    pub(super) fn input(&mut self, argument: Argument<'_>) -> Option<()> {
        match argument.text {
            "-" => self.reads_stdin = true,
            device if DEVICES.contains(&device) => {}
            _ => {
                self.read_if_present(argument)?;
                self.inputs.push(argument.path()?);
            }
        }
        Some(())
    }

    /// The program makes, replaces or removes the file.
    pub(super) fn output(&mut self, argument: Argument<'_>) -> Option<()> {
        self.writes.push(argument.path()?);
        Some(())
    }

    /// The program changes or removes the file, which must exist.
    pub(super) fn update(&mut self, argument: Argument<'_>) -> Option<()> {
        self.output(argument)?;
        self.input(argument)
    }

    /// The program changes the file through a temporary one, whose name starts with the file's own.
    pub(super) fn rewrite(&mut self, argument: Argument<'_>) -> Option<()> {
        self.writes.push(argument.path()?.temporary(None));
        self.update(argument)
    }

    pub(super) fn prefix(&mut self, argument: Argument<'_>) -> Option<()> {
        self.numbered(argument.text, "")
    }

    /// The program writes files whose names have anything between `start` and `end`.
    pub(super) fn numbered(&mut self, start: &str, end: &str) -> Option<()> {
        self.output(Argument::wildcard(&format!("{start}*{end}")))
    }

    /// The program makes the folder and its parents.
    pub(super) fn folders(&mut self, argument: Argument<'_>) -> Option<()> {
        self.writes.push(argument.path()?.with_parents());
        Some(())
    }

    pub(super) fn paths(&self) -> usize {
        self.reads.len() + self.writes.len()
    }
}
