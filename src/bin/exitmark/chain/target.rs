//! Opens the shell in which the steps run: the default shell, the one that `--shell` names, or one
//! in a new container for `--image`. It also removes that container afterwards.

use std::error::Error;
use std::process::{Command, Stdio};
use std::sync::Once;
use std::time::Duration;

use exitmark::container::Container;
use exitmark::wrap::Dialect;
use exitmark::{Options, Program, Shell, Transport};

/// The engine may have to pull the image before there is a shell.
const PULL_TIME: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The shell to use, or a program that leads to one, such as 'ssh host' [default: bash without
    /// start-up files, else sh]
    #[arg(long, value_name = "'PROGRAM ARGS'", allow_hyphen_values = true)]
    shell: Option<String>,
    /// Give that program a terminal, as `ssh -t` and `docker exec -it` need. Stderr then joins stdout
    #[arg(long, conflicts_with = "image")]
    terminal: bool,
    /// Run in one new podman or docker container, with the current folder at /work
    #[arg(long, value_name = "NAME", conflicts_with = "shell")]
    image: Option<String>,
}

impl Args {
    /// Guesses the dialect from the flags. It is `None` if `--shell` names no known shell.
    pub(crate) fn likely_dialect(&self) -> Option<Dialect> {
        let Some(shell) = &self.shell else {
            let is_bash = self.image.is_none() && is_installed("bash");
            return Some(if is_bash {
                Dialect::Bash
            } else {
                Dialect::Posix
            });
        };
        // The last shell name counts, as in `docker exec -i fish sh`, where `fish` is the
        // container.
        let mut words = shell.split_whitespace().rev();
        words.find_map(|word| Dialect::of_program(word.trim_matches(['\'', '"'])))
    }
}

pub(crate) struct Target {
    program: Program,
    pub(crate) terminal: bool,
    container: Option<Container>,
    removed: Once,
}

impl Target {
    pub(crate) fn new(args: &Args) -> Result<Self, Box<dyn Error>> {
        let container = args.image.as_deref().map(container).transpose()?;
        let program = match (&container, &args.shell) {
            (Some(container), _) => container.argv()?.into(),
            (None, Some(shell)) => shell.into(),
            (None, None) => Program::default_shell(),
        };
        let needs_terminal = args.likely_dialect().is_some_and(Dialect::needs_terminal);
        Ok(Self {
            program,
            terminal: args.terminal || needs_terminal,
            container,
            removed: Once::new(),
        })
    }

    /// Opens the shell on pipes where possible. They keep stderr apart, and give a step an empty
    /// input.
    pub(crate) fn open(&self, mut options: Options) -> exitmark::Result<Shell> {
        if self.container.is_some() {
            options = options.handshake_timeout(PULL_TIME);
        }
        let transport = if self.terminal {
            Transport::pty(self.program.clone())
        } else {
            Transport::pipes(self.program.clone())
        };
        Shell::open(transport, options)
    }

    /// Removes the container, if there is one. Dropping does it too.
    pub(crate) fn remove_container(&self) {
        self.removed
            .call_once(|| self.container.iter().for_each(remove));
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.remove_container();
    }
}

fn remove(container: &Container) {
    let argv = container.remove_argv();
    let mut remove = Command::new(&argv[0]);
    // In a group of its own, another Ctrl-C does not reach it.
    std::os::unix::process::CommandExt::process_group(&mut remove, 0);
    let cause = match remove.args(&argv[1..]).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return,
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    eprintln!("chain: cannot remove {}: {cause}", container.name());
}

fn container(image: &str) -> Result<Container, Box<dyn Error>> {
    let container = if is_installed("podman") {
        Container::podman(image)
    } else if is_installed("docker") {
        Container::docker(image)
    } else {
        return Err("--image needs podman or docker, and neither is on PATH".into());
    };
    Ok(container.folder(std::env::current_dir()?))
}

fn is_installed(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
}
