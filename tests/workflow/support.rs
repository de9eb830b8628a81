//! Shells in temporary folders, and ways to read a run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use exitmark::workflow::{Progress, Report, Run, Verdict};
use exitmark::{Options, Program, Shell, Transport};
use tempfile::TempDir;

pub(crate) const SHELLS: [&str; 2] = ["bash --norc --noprofile", "sh"];
/// Prints once the program that waits has started.
pub(crate) const WAITS: &str = "sh -c 'echo up; exec sleep 600'";

/// A folder to start in and one for `TMPDIR`, both with names that need quoting in every dialect.
pub(crate) struct Home {
    _root: TempDir,
    pub(crate) start: PathBuf,
    pub(crate) tmp: PathBuf,
}

pub(crate) struct Remote {
    pub(crate) shell: Shell,
    pub(crate) process: Child,
}

impl Home {
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let [start, tmp] = ["start", "tmp"].map(|name| {
            let folder = root.path().join(format!("{name} it's ’é’ $x;\"*"));
            fs::create_dir(&folder).unwrap();
            folder.canonicalize().unwrap()
        });
        Self {
            _root: root,
            start,
            tmp,
        }
    }

    pub(crate) fn program(&self, shell: &str) -> Program {
        Program::from(shell)
            .cwd(&self.start)
            .env("TMPDIR", &self.tmp)
    }

    pub(crate) fn open(&self, shell: &str, options: Options) -> Shell {
        Shell::open(Transport::pty(self.program(shell)), options).unwrap()
    }

    /// bash and sh, each on a terminal and on pipes.
    pub(crate) fn transports(&self) -> impl Iterator<Item = Transport> {
        let programs = SHELLS.map(|shell| self.program(shell)).into_iter();
        programs.flat_map(|program| [Transport::pty(program.clone()), Transport::pipes(program)])
    }

    pub(crate) fn shells(&self) -> impl Iterator<Item = Shell> {
        self.transports()
            .map(|transport| Shell::open(transport, Options::new()).unwrap())
    }

    /// A shell known only by its bytes, as one on another machine is.
    pub(crate) fn remote(&self) -> Remote {
        let mut process = Command::new("bash")
            .current_dir(&self.start)
            .env("TMPDIR", &self.tmp)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (reader, writer) = (process.stdout.take(), process.stdin.take());
        let shell = Shell::connect(reader.unwrap(), writer.unwrap(), Options::new()).unwrap();
        Remote { shell, process }
    }

    /// Without the folders of jobs, which are beside them.
    pub(crate) fn scratch_folders(&self) -> usize {
        let is_scratch = |name: &&String| {
            let id = name.strip_prefix("exitmark-");
            id.is_some_and(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        names(&self.tmp).iter().filter(is_scratch).count()
    }

    #[track_caller]
    pub(crate) fn assert_restored(&self, shell: &Shell) {
        assert_eq!(self.scratch_folders(), 0);
        eventually(|| !names(&self.tmp).concat().contains("exitmark-"));
        assert_eq!(shell.run("echo here").unwrap().cwd(), Some(&*self.start));
    }
}

pub(crate) fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

pub(crate) fn verdicts(report: &Report) -> Vec<Verdict> {
    report.steps().iter().map(|step| step.verdict()).collect()
}

pub(crate) fn text(report: &Report, index: usize) -> String {
    report.steps()[index].outcome().unwrap().text()
}

pub(crate) fn read_until_output(run: &mut Run) {
    assert!(run.any(|progress| matches!(progress, Progress::Output { .. })));
}

/// For what another process does in its own time.
#[track_caller]
pub(crate) fn eventually(holds: impl Fn() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < give_up, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A command that makes the file `own`, and ends only once another has made `other`.
pub(crate) fn meets(own: &str, other: &str) -> String {
    format!(": >{own}; until [ -e {other} ]; do sleep 0.02; done")
}

/// A zombie does not count.
pub(crate) fn is_running(process: &str) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", process])
        .output();
    !matches!(state.unwrap().stdout.first(), None | Some(b'Z'))
}
