//! The lines that we write to tmux.
//!
//! Hooks and nested commands add replies of their own, so replies are never counted. Each that
//! matters starts with a tag.

use std::fmt::Write;

use super::check;

pub(super) const CHECK: &str = "exitmark-check ";
pub(super) const OPTION: &str = "remain-on-exit ";
pub(super) const PASTE_USAGE: &str = "paste-buffer ";
/// The next reply is the pane's text.
pub(super) const SCREEN: &str = "exitmark-screen";
/// What was typed before it has been taken.
pub(super) const TYPED: &str = "exitmark-typed";
/// Our last command has been carried out.
pub(super) const DONE: &str = "exitmark-done";

/// Makes the server collect its children. tmux 3.3 can lose a SIGCHLD as it closes a terminal.
pub(super) const REAP: &str = "run-shell -b true\n";

/// `bytes`, which hold no NUL, as one word that tmux's parser leaves alone.
pub(super) fn quote(bytes: &[u8]) -> String {
    let mut word = String::from('"');
    for &byte in bytes {
        if byte.is_ascii_alphanumeric() || b" _-.,/:=".contains(&byte) {
            word.push(byte.into());
        } else {
            let _ = write!(word, "\\{byte:03o}");
        }
    }
    word + "\""
}

pub(super) fn say(tag: &str) -> String {
    format!("display-message -p {tag}\n")
}

pub(super) fn check(target: &str) -> String {
    format!(
        "display-message -p -t {target} '{CHECK}{}'\n",
        check::FORMAT
    )
}

/// Fails if there is no such pane, and ends with its first check.
pub(super) fn find(target: &str) -> String {
    let target = quote(target.as_bytes());
    format!(
        "list-commands paste-buffer\nshow-options -p -t {target} remain-on-exit ; {}",
        check(&target)
    )
}

/// The name is a format, but what a format inserts is not expanded again.
pub(super) fn rename(name: &str) -> String {
    let name = quote(name.as_bytes());
    format!("set-option -- @name {name} ; rename-session '#{{@name}}'\n")
}

/// By its id, since naming a pane would select it for everyone in the session.
pub(super) fn join(session: u32) -> String {
    format!("switch-client -E -t '${session}'\n")
}

/// The words that set a pane's own `remain-on-exit`, or with `None` make it inherit again.
pub(super) fn remain(pane: u32, value: Option<&str>) -> Vec<String> {
    let flags = if value.is_some() { "-p" } else { "-pu" };
    let words = [
        "set-option",
        flags,
        "-t",
        &format!("%{pane}"),
        "remain-on-exit",
    ];
    words.into_iter().chain(value).map(String::from).collect()
}

pub(super) fn line(words: &[String]) -> String {
    let words: Vec<String> = words.iter().map(|word| quote(word.as_bytes())).collect();
    words.join(" ") + "\n"
}

pub(super) fn capture(pane: u32) -> String {
    say(SCREEN) + &format!("capture-pane -p -J -S - -t %{pane}\n")
}

pub(super) fn resize(pane: u32, cols: u16, rows: u16) -> String {
    format!("resize-window -t %{pane} -x {cols} -y {rows}\n")
}

/// Types by pasting. Keys would go to copy mode while a person scrolls, and to every pane under
/// `synchronize-panes`.
pub(super) struct Typist {
    buffer: String,
    flags: &'static str,
}

impl Typist {
    pub(super) fn new() -> Self {
        Self {
            buffer: format!("exitmark-{}", uuid::Uuid::new_v4().simple()),
            flags: "-dr",
        }
    }

    /// A tmux that has `-S` escapes control characters without it.
    pub(super) fn on_usage(&mut self, usage: &str) {
        let flags = usage
            .split_once("[-")
            .and_then(|(_, rest)| rest.split_once(']'));
        if flags.is_some_and(|(flags, _)| flags.contains('S')) {
            self.flags = "-drS";
        }
    }

    /// The lines that type the start of `bytes`, and how many that covers.
    pub(super) fn type_some(&self, pane: u32, bytes: &[u8]) -> (String, usize) {
        let Self { buffer, flags } = self;
        let text = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
        if text.is_empty() {
            // No word can hold a NUL.
            return (format!("send-keys -t %{pane} -H 0\n"), bytes.len().min(1));
        }
        // Pasting into a dead pane crashes tmux 3.3. One that has gone has no id.
        let is_alive = format!("#{{==:#{{pane_id}}#{{pane_dead}},%{pane}0}}");
        let lines = format!(
            "set-buffer -b {buffer} -- {} ; if-shell -F -t %{pane} '{is_alive}' \
             'paste-buffer {flags} -b {buffer} -t %{pane}' 'delete-buffer -b {buffer}'\n",
            quote(text)
        );
        (lines, text.len())
    }
}
