//! Finds the further commands that a command would run, as `eval`, `sh -c`, `find -exec` and `sudo`
//! do, so that the allow-list can check them too. It refuses builtins that run code which cannot be
//! seen.

use super::action::{self, Action, has_option};
use super::{find, shells, wrappers};
use crate::check::refusal::Fault;
use crate::check::syntax::Word;

const DIRECTLY: &str = "Write out the command that should run, and leave this one out.";

/// What `program` does with `arguments`, or `None` if it is not known to run anything.
pub(super) fn actions(
    program: &str,
    name: &Word,
    arguments: &[Word],
) -> Result<Option<Vec<Action>>, Fault> {
    let opaque = |what| Err(Fault::opaque(&name.span, what, DIRECTLY));
    let operands = match arguments {
        [first, rest @ ..] if first.text == "--" => rest,
        _ => arguments,
    };
    let actions = match program {
        "sh" | "bash" => shells::actions(arguments)?,
        "csh" | "tcsh" | "fish" | "nu" | "powershell" | "pwsh" => {
            return opaque("this shell has a language of its own");
        }
        "find" => find::actions(arguments)?,
        "eval" => vec![Action::Eval(action::joined(operands)?)],
        "trap" => match operands {
            [first, ..] if matches!(first.literal(), Some("-" | "-l" | "-p")) => Vec::new(),
            [signal] if signal.is_single() => Vec::new(),
            [action, ..] => vec![Action::OtherFolder, Action::Eval(action.clone())],
            [] => Vec::new(),
        },
        "." | "source" => action::file(operands),
        "alias" if (arguments.iter()).any(|w| w.literal().is_none_or(|w| w.contains('='))) => {
            return opaque("an alias changes what a name runs");
        }
        "shopt" | "set" => {
            let mut options = (arguments.iter()).take_while(|w| program != "set" || w.text != "--");
            options.try_for_each(|option| shells::refuse_syntax_option(option, name))?;
            return Ok(None);
        }
        "hash" if has_option(arguments, 'p') => {
            return opaque("`hash -p` changes what a name runs");
        }
        "enable" if has_option(arguments, 'f') => return opaque("`enable -f` loads code"),
        "jobs" if has_option(arguments, 'x') => return opaque("`jobs -x` runs its arguments"),
        "mapfile" | "readarray" if has_option(arguments, 'C') => {
            return opaque("`-C` runs a callback with the lines read");
        }
        "bind" | "compgen" | "complete" | "fc" => {
            return opaque("this builtin runs commands from history, key bindings or completions");
        }
        _ => return wrappers::actions(program, name, arguments),
    };
    Ok(Some(actions))
}
