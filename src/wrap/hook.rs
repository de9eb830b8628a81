//! The hook that `posix.sh` puts before `PS1`, as it looks when a shell prints it unexpanded.
//!
//! That happens when an error or a signal cuts the prompt's expansion short, and in a zsh that has
//! inherited the variable.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// The stretches of `bytes` around any hook. A shell prints its prompt in one write, so nothing is
/// held back for a hook that is cut: that would delay the echo of every `$`.
pub(crate) fn around_hooks(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    static HOOK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\$\{__exitmark_due:\+[ -~]{0,60}?2>/dev/null(\)|;\})\}")
            .expect("a valid regex")
    });
    HOOK.split(bytes).filter(|stretch| !stretch.is_empty())
}

#[cfg(test)]
mod tests {
    use super::around_hooks;

    #[test]
    fn every_hook_of_the_script_goes_and_nothing_else() {
        let lines = include_str!("posix.sh").lines();
        let hooks: Vec<&str> = lines
            .filter_map(|line| line.split_once("__exitmark_assign PS1 '$"))
            .filter_map(|(_, rest)| rest.split('\'').next())
            .collect();
        assert_eq!(hooks.len(), 2);
        for hook in hooks {
            let prompts = format!("a${hook}$(date 2>/dev/null)}} ${hook}${{__exitmark_due");
            let kept = around_hooks(prompts.as_bytes()).collect::<Vec<_>>();
            assert_eq!(kept.concat(), b"a$(date 2>/dev/null)} ${__exitmark_due");
        }
    }
}
