//! Progress on stderr, and the steps' bytes on their own streams.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use exitmark::workflow::{Progress, Step, StepReport, Verdict};
use exitmark::{Status, Stream};
use indicatif::ProgressBar;

const SHOWN_CHARS: usize = 200;

pub(crate) struct Display {
    spinner: Option<ProgressBar>,
    /// A step's last bytes have left a line unfinished where the progress goes.
    is_mid_line: bool,
    stdout_is_on_screen: bool,
}

impl Display {
    pub(crate) fn new() -> Self {
        Self {
            spinner: None,
            is_mid_line: false,
            stdout_is_on_screen: io::stdout().is_terminal() && io::stderr().is_terminal(),
        }
    }

    pub(crate) fn show(&mut self, progress: &Progress) -> io::Result<()> {
        match progress {
            Progress::Started(step) if io::stderr().is_terminal() => {
                let spinner = ProgressBar::new_spinner().with_message(label(step, "running"));
                spinner.enable_steady_tick(Duration::from_millis(100));
                self.spinner = Some(spinner);
                Ok(())
            }
            Progress::Started(step) => self.line(&label(step, "started")),
            Progress::Output { stream, bytes, .. } => self.output(*stream, bytes),
            Progress::Ended(ended) => self.line(&label(ended.step(), &ending(ended))),
            _ => Ok(()),
        }
    }

    fn output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        if stream == Stream::Stderr || self.stdout_is_on_screen {
            // Redrawing would erase the step's own unfinished line.
            self.clear();
            self.is_mid_line = !bytes.ends_with(b"\n");
        }
        match stream {
            Stream::Stdout => io::stdout().write_all(bytes).and(io::stdout().flush()),
            Stream::Stderr => io::stderr().write_all(bytes),
        }
    }

    fn line(&mut self, text: &str) -> io::Result<()> {
        self.clear();
        let start = if self.is_mid_line { "\n" } else { "" };
        self.is_mid_line = false;
        writeln!(io::stderr(), "{start}{text}")
    }

    fn clear(&mut self) {
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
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
        (Verdict::Succeeded, ..) | (_, Status::Unknown, _) => format!("{verdict} ({duration:.1?})"),
        (_, status, _) => format!("{verdict} ({status}, {duration:.1?})"),
    }
}

/// Text that is short, and cannot drive a terminal.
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
