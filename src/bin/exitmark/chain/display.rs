//! Shows a run to the user. Progress lines go to stderr, with spinners on a terminal, and each
//! step's output goes unchanged to stdout or stderr.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use exitmark::workflow::{Progress, Step, StepReport, Verdict};
use exitmark::{Outcome, Status, Stream};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

const SHOWN_CHARS: usize = 200;

pub(crate) struct Display {
    /// On a terminal, a live line for each step that has started and not ended, by its number.
    lines: BTreeMap<usize, ProgressBar>,
    spinners: MultiProgress,
    /// Whether the spinners are redrawn below a step's output. Without `--parallel`, a step that
    /// prints has the screen to itself.
    is_parallel: bool,
    /// A step's last bytes have left a line unfinished where the progress goes.
    is_mid_line: bool,
    stdout_is_on_screen: bool,
}

impl Display {
    pub(crate) fn new(is_parallel: bool) -> Self {
        Self {
            lines: BTreeMap::new(),
            spinners: MultiProgress::new(),
            is_parallel,
            is_mid_line: false,
            stdout_is_on_screen: io::stdout().is_terminal() && io::stderr().is_terminal(),
        }
    }

    pub(crate) fn show(&mut self, progress: &Progress) -> io::Result<()> {
        match progress {
            Progress::Started(step) if io::stderr().is_terminal() => self.add_line(step)?,
            Progress::Started(step) => self.print(&label(step, "started"))?,
            Progress::Held(step) => {
                if let Some(line) = self.lines.get(&step.number()) {
                    line.set_message(label(step, "done, waits its turn"));
                }
            }
            Progress::Output { stream, bytes, .. } => self.output(*stream, bytes)?,
            Progress::Ended(ended) => {
                if let Some(line) = self.lines.remove(&ended.step().number()) {
                    self.spinners.remove(&line);
                }
                self.print(&label(ended.step(), &ending(ended)))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_line(&mut self, step: &Step) -> io::Result<()> {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("it is valid");
        let line = ProgressBar::hidden().with_style(style);
        line.set_message(label(step, "running"));
        line.enable_steady_tick(Duration::from_millis(100));
        self.lines.insert(step.number(), line);
        self.below_output(!self.is_mid_line, || Ok(()))
    }

    pub(crate) fn output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let write = || write_output(stream, bytes);
        if stream == Stream::Stdout && !self.stdout_is_on_screen {
            return write();
        }
        self.is_mid_line = !bytes.ends_with(b"\n");
        // Redrawing would erase the step's own unfinished line.
        self.below_output(self.is_parallel && !self.is_mid_line, write)
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        let start = if std::mem::take(&mut self.is_mid_line) {
            "\n"
        } else {
            ""
        };
        self.below_output(true, || writeln!(io::stderr(), "{start}{text}"))
    }

    /// Takes the spinners off the screen for `write`, and redraws them below it if they should
    /// `come_back`.
    fn below_output(
        &self,
        come_back: bool,
        write: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        self.lines
            .values()
            .for_each(|line| self.spinners.remove(line));
        self.spinners.clear()?;
        write()?;
        for line in self.lines.values().filter(|_| come_back) {
            self.spinners.add(line.clone()).tick();
        }
        Ok(())
    }
}

pub(crate) fn write_output(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Stdout => io::stdout().write_all(bytes).and(io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    }
}

fn label(step: &Step, state: &str) -> String {
    let (number, total) = (step.number(), step.total());
    format!("[{number}/{total}] {state}: {}", one_line(step.name()))
}

fn ending(ended: &StepReport) -> String {
    let (verdict, duration) = (ended.verdict(), ended.duration());
    match (verdict, ended.status(), ended.error()) {
        (Verdict::Skipped, ..) => verdict.to_string(),
        (_, _, Some(error)) => format!("{verdict} ({error})"),
        _ if ended.outcome().is_some_and(Outcome::still_running) => {
            format!("{verdict} (not stopped, {duration:.1?})")
        }
        (Verdict::Succeeded, ..) | (_, Status::Unknown, _) => format!("{verdict} ({duration:.1?})"),
        (_, status, _) => format!("{verdict} ({status}, {duration:.1?})"),
    }
}

/// Shortens `text` to one line, and escapes control characters so that it cannot drive a terminal.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::new();
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == SHOWN_CHARS => return line + "…",
            _ if c.is_control() => line.extend(c.escape_default()),
            _ => line.push(c),
        }
    }
    line
}
