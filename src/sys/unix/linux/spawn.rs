//! Starts a child without copying this process.
//!
//! `fork` takes about 75 ms for each gigabyte of heap, and holds up every thread meanwhile. The
//! standard library forks as soon as a child needs a session. `posix_spawn` does not, but can set a
//! folder only from glibc 2.29 on. So this does as it does: the child borrows our memory until
//! `exec`, while the calling thread waits.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::ptr::{null, null_mut};

use rustix::process::{self, Pid, WaitOptions};

use crate::sys::unix::prepare::prepare;
use crate::sys::unix::search::locate;

/// The child's stack, beyond the copy of its arguments that `execvpe` makes for a script.
const STACK: usize = 256 * 1024;

/// Everything that the child needs. It is prepared beforehand, because the child may not allocate.
struct Launch {
    file: CString,
    argv: Vec<*const c_char>,
    envp: Vec<*const c_char>,
    cwd: Option<CString>,
    stdio: [OwnedFd; 3],
    on_terminal: bool,
    error: Option<io::Error>,
}

/// Starts a child in a session of its own. The caller must collect it.
pub(crate) fn spawn(
    command: Command,
    mut stdio: [OwnedFd; 3],
    on_terminal: bool,
) -> io::Result<Pid> {
    let mut env: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => env.insert(name.into(), value.into()),
            None => env.remove(name),
        };
    }
    let (name, cwd) = (command.get_program(), command.get_current_dir());
    let args = c_strings([name].into_iter().chain(command.get_args()))?;
    let vars = c_strings((env.iter()).map(|(name, value)| [&**name, value].join("=".as_ref())))?;
    let file = locate(name.as_ref(), env.remove(OsStr::new("PATH")), cwd);
    // This is the error that `exec` gives for a name that is not on `PATH`.
    let file = file.map_err(|error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::from_raw_os_error(libc::ENOENT),
        _ => error,
    })?;
    // If one of them were 0, 1 or 2, moving another into that place would close it.
    for fd in stdio.iter_mut().filter(|fd| fd.as_raw_fd() < 3) {
        *fd = rustix::io::fcntl_dupfd_cloexec(&*fd, 3)?;
    }
    let mut launch = Launch {
        file: c_string(file)?,
        argv: pointers(&args),
        envp: pointers(&vars),
        cwd: cwd.map(c_string).transpose()?,
        stdio,
        on_terminal,
        error: None,
    };
    let pid = clone(&mut launch)?;
    let Some(error) = launch.error else {
        return Ok(pid);
    };
    let _ = rustix::io::retry_on_intr(|| process::waitpid(Some(pid), WaitOptions::empty()));
    Err(error)
}

/// Starts the child, and returns once it has called `exec` or has noted why it could not.
fn clone(launch: &mut Launch) -> io::Result<Pid> {
    let size = STACK + size_of_val(launch.argv.as_slice());
    let mut stack = Vec::<u8>::with_capacity(size);
    let top = stack.as_mut_ptr().wrapping_add(size);
    let top = top.map_addr(|address: usize| address & !15);
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: this thread is suspended while the child uses `launch` and `stack`, so both outlive
    // that use and nothing else touches them. The child starts with every signal blocked, and drops
    // our handlers before it unblocks them, so none runs on our memory.
    let (id, error) = unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        let id = libc::clone(child, top.cast(), flags, std::ptr::from_mut(launch).cast());
        let error = io::Error::last_os_error();
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, null_mut());
        (id, error)
    };
    Pid::from_raw(id.max(0)).ok_or(error)
}

extern "C" fn child(launch: *mut c_void) -> c_int {
    // SAFETY: `clone` passes its `Launch`, and does not touch it until this process is done with it.
    let launch = unsafe { &mut *launch.cast::<Launch>() };
    launch.error = launch.exec().err();
    127
}

impl Launch {
    /// Makes only async-signal-safe calls, and returns only if it fails.
    fn exec(&self) -> io::Result<()> {
        for (target, fd) in (0..).zip(&self.stdio) {
            // SAFETY: the child has its own table of descriptors.
            if unsafe { libc::dup2(fd.as_raw_fd(), target) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        if let Some(cwd) = &self.cwd {
            process::chdir(cwd.as_c_str())?;
        }
        prepare(self.on_terminal)?;
        // SAFETY: both lists end with a null, and `spawn` keeps the strings that they point to.
        unsafe { libc::execvpe(self.file.as_ptr(), self.argv.as_ptr(), self.envp.as_ptr()) };
        Err(io::Error::last_os_error())
    }
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| nul_error())
}

fn nul_error() -> io::Error {
    let cause = "a variable holds a NUL byte";
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}

fn c_strings(texts: impl Iterator<Item = impl AsRef<OsStr>>) -> io::Result<Vec<CString>> {
    texts.map(c_string).collect()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    let starts = strings.iter().map(|string| string.as_ptr());
    starts.chain([null()]).collect()
}
