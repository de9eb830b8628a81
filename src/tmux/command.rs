//! Builds the commands that we send to tmux in control mode.
//!
//! Hooks and nested commands add replies of their own, so a reply cannot be matched to its command
//! by counting. Each reply that we need starts with one of the tags below instead.

use std::fmt::Write;

use super::pane_state;

pub(super) const STATE: &str = "exitmark-state ";
pub(super) const OPTION: &str = "remain-on-exit ";
pub(super) const PASTE_USAGE: &str = "paste-buffer ";
/// The next reply is the pane's text.
pub(super) const SCREEN: &str = "exitmark-screen";
/// tmux has taken all input that was typed before this reply.
pub(super) const TYPED: &str = "exitmark-typed";
/// Our last command has been carried out.
pub(super) const DONE: &str = "exitmark-done";

/// Makes the server reap its children. tmux 3.3 can lose a SIGCHLD as it closes a terminal.
pub(super) const REAP: &str = "run-shell -b true\n";

/// Quotes `bytes`, which must hold no NUL, as one word for tmux's parser.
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

pub(super) fn print_tag(tag: &str) -> String {
    format!("display-message -p {tag}\n")
}

pub(super) fn query_state(target: &str) -> String {
    format!(
        "display-message -p -t {target} '{STATE}{}'\n",
        pane_state::FORMAT
    )
}

/// Asks for the usage of `paste-buffer`, and for the pane's `remain-on-exit` and state. It fails if
/// there is no such pane.
pub(super) fn find(target: &str) -> String {
    let target = quote(target.as_bytes());
    format!(
        "list-commands paste-buffer\nshow-options -p -t {target} remain-on-exit ; {}",
        query_state(&target)
    )
}

/// Renames the session. tmux would expand the name as a format, so it goes through an option, whose
/// value is not expanded again.
pub(super) fn rename(name: &str) -> String {
    let name = quote(name.as_bytes());
    format!("set-option -- @name {name} ; rename-session '#{{@name}}'\n")
}

/// Moves our client to a session. It names the session's id, because naming a pane would select
/// that pane for everyone.
pub(super) fn join(session: u32) -> String {
    format!("switch-client -E -t '${session}'\n")
}

/// The words that set a pane's own `remain-on-exit`, or with `None` make it inherit again.
pub(super) fn set_remain_on_exit(pane: u32, value: Option<&str>) -> Vec<String> {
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
    print_tag(SCREEN) + &format!("capture-pane -p -J -S - -t %{pane}\n")
}

pub(super) fn resize(pane: u32, cols: u16, rows: u16) -> String {
    format!("resize-window -t %{pane} -x {cols} -y {rows}\n")
}

/// Types into a pane by pasting. `send-keys` would send the keys to copy mode while a person
/// scrolls, and to every pane under `synchronize-panes`.
pub(super) struct Paster {
    buffer: String,
    flags: &'static str,
}

impl Paster {
    pub(super) fn new() -> Self {
        Self {
            buffer: format!("exitmark-{}", uuid::Uuid::new_v4().simple()),
            flags: "-dr",
        }
    }

    /// Reads the usage of `paste-buffer`. A tmux that knows `-S` escapes control characters unless
    /// it is given that flag.
    pub(super) fn on_usage(&mut self, usage: &str) {
        let flags = usage
            .split_once("[-")
            .and_then(|(_, rest)| rest.split_once(']'));
        if flags.is_some_and(|(flags, _)| flags.contains('S')) {
            self.flags = "-drS";
        }
    }

    /// Returns the commands that type the start of `bytes`, and how many bytes they cover.
    pub(super) fn type_some(&self, pane: u32, bytes: &[u8]) -> (String, usize) {
        let Self { buffer, flags } = self;
        let text = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
        if text.is_empty() {
            // A tmux argument cannot hold a NUL, so that byte is sent as a key.
            return (format!("send-keys -t %{pane} -H 0\n"), bytes.len().min(1));
        }
        // Pasting into a dead pane crashes tmux 3.3. The id is compared too, because a pane that
        // has gone is not dead but has no id.
        let is_alive = format!("#{{==:#{{pane_id}}#{{pane_dead}},%{pane}0}}");
        let lines = format!(
            "set-buffer -b {buffer} -- {} ; if-shell -F -t %{pane} '{is_alive}' \
             'paste-buffer {flags} -b {buffer} -t %{pane}' 'delete-buffer -b {buffer}'\n",
            quote(text)
        );
        (lines, text.len())
    }
}
