//! The allow-list, which refuses a text if it would run a program that is not listed.
//!
//! `walk` visits every command in the text, and `commands` finds the further commands that programs
//! such as `sudo` and `sh -c` would run.

mod action;
mod commands;
mod find;
mod folder;
mod guidance;
mod hints;
mod operands;
mod options;
mod program;
mod rules;
mod shells;
mod variables;
mod walk;
mod wrappers;

use std::collections::BTreeSet;
use std::path::PathBuf;

use self::rules::Rules;
use super::Refusal;
use crate::wrap::Dialect;

/// The programs that a command line may run.
///
/// **This is a guard against mistakes, not a sandbox.** An allowed program can do whatever it can
/// do: `python`, `make`, `git`, `awk` and `ssh` all run other commands. The values of variables,
/// and the aliases and functions that the shell already has, are not seen. Run text that you do
/// not trust in a [container](crate::container).
///
/// Every command is checked, reached or not: in lists, pipes, loops, functions, substitutions and
/// heredocs. So is the command behind `builtin`, `busybox`, `chrt`, `command`, `doas`, `env`,
/// `exec`, `find -exec`, `flock`, `ionice`, `nice`, `nohup`, `setsid`, `stdbuf`, `sudo`,
/// `taskset`, `time`, `timeout`, `watch` and `xargs`, and the script given to `eval`, `trap`, or
/// a shell with `-c` or a heredoc. The wrapper must be on the list too. It is known under its
/// other names as well, such as `gtimeout`, `toybox` and `bash-5.2`.
///
/// - Names match exactly: `ls` does not allow `/bin/ls` or `./ls`.
/// - Builtins such as `cd` and `echo` must be listed. `test` allows `[` as well.
/// - A file run by `source` or `sh FILE` must be listed, like a program.
/// - A function needs no entry once the text has defined it, outside any condition, compound
///   command or pipeline. One that calls itself does.
///
/// ```
/// use exitmark::check::{AllowList, Reason};
///
/// let list = AllowList::new(["convert", "find"]);
/// list.check(r#"for f in *.jpg; do convert "$f" "small_$f"; done"#)?;
///
/// let refusal = list.check(r"find . -exec rm {} \;").unwrap_err();
/// assert_eq!(refusal.command(), "rm {}");
/// assert_eq!(refusal.reason(), &Reason::NotAllowed("rm".into()));
/// # Ok::<(), exitmark::check::Refusal>(())
/// ```
#[derive(Debug, Clone)]
pub struct AllowList {
    rules: Rules,
}

impl AllowList {
    /// Allows these programs, builtins and script files, and no others.
    pub fn new(programs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let rules = Rules {
            programs: programs.into_iter().map(Into::into).collect(),
            variables: BTreeSet::new(),
            folder: None,
            dialect: Dialect::ASSUMED,
        };
        Self { rules }
    }

    /// Says which shell will run the text; a live one tells its own `dialect()`.
    ///
    /// By default, and for [`Dialect::Posix`], syntax that bash and dash read differently is
    /// refused: `[[ ]]`, `(( ))`, `&>`, `<<<`, `<(…)`, arrays, `function` and their like. For bash
    /// and zsh it is checked as bash reads it. fish and PowerShell are other languages, so for them
    /// every text is refused.
    ///
    /// ```
    /// use exitmark::{check::AllowList, wrap::Dialect};
    ///
    /// let list = AllowList::new(["cat"]);
    /// assert!(list.check("[[ -f a ]] && cat a").is_err());
    /// assert!(list.dialect(Dialect::Bash).check("[[ -f a ]] && cat a").is_ok());
    /// ```
    #[must_use]
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.rules.dialect = dialect;
        self
    }

    /// Lets the text change a variable that is otherwise protected.
    ///
    /// Protected are those that make an allowed name run other code: `PATH`, `SHELL`, `BASH_ENV`,
    /// `PROMPT_COMMAND`, the prompts, `LD_PRELOAD`, `LD_LIBRARY_PATH` and their like.
    ///
    /// ```
    /// use exitmark::check::AllowList;
    ///
    /// let list = AllowList::new(["make"]);
    /// assert!(list.check("PATH=bin make").is_err());
    /// assert!(list.allow_variable("PATH").check("PATH=bin make").is_ok());
    /// ```
    #[must_use]
    pub fn allow_variable(mut self, name: impl Into<String>) -> Self {
        self.rules.variables.insert(name.into());
        self
    }

    /// Also refuses literal paths that leave `folder`, in which the text is taken to start.
    ///
    /// Give the folder's absolute path as the shell sees it; with a relative one, no absolute
    /// path passes. Arguments, values as in `--out=PATH` and `-oPATH`, redirections, assignments
    /// and loop words are compared as text, so symbolic links and the values of variables are not
    /// followed. `~` and `$HOME` count as outside; `/dev/null` and the standard streams do not.
    /// `cd sub && …` is followed along its `&&` chain; after `cd sub; …` the `cd` may have failed.
    ///
    /// ```
    /// use exitmark::check::AllowList;
    ///
    /// let list = AllowList::new(["cd", "cmake"]).within("/work");
    /// assert!(list.check("cd build && cmake .. >/work/log").is_ok());
    /// assert!(list.check("cmake ..").is_err());
    /// ```
    #[must_use]
    pub fn within(mut self, folder: impl Into<PathBuf>) -> Self {
        self.rules.folder = Some(folder.into());
        self
    }

    /// Checks all of `text`, and runs none of it. Call this before running any part.
    ///
    /// # Errors
    ///
    /// The first command that is not allowed or cannot be accounted for, with its position and
    /// the [`Reason`](super::Reason).
    pub fn check(&self, text: &str) -> Result<(), Refusal> {
        let hint = |reason: &_, at_fault: &str| hints::hint(&self.rules, reason, at_fault);
        walk::check(&self.rules, text).map_err(|fault| Refusal::new(text, fault, hint))
    }

    /// Instructions for a model that writes commands for this list, in Markdown: the programs, the
    /// folder, the dialect, and how to write several steps. Put them in its prompt, and send it
    /// the [`hint`](Refusal::hint) of each refusal.
    ///
    /// Each example is in a fenced `sh` block, and passes this list. The wording may change.
    ///
    /// ```
    /// use exitmark::check::AllowList;
    ///
    /// let text = AllowList::new(["pdftocairo", "mogrify"]).within("/work").guidance();
    /// assert!(text.contains("pdftocairo -png doc.pdf page && mogrify -flip page-*.png"));
    /// ```
    pub fn guidance(&self) -> String {
        guidance::write(&self.rules)
    }
}
