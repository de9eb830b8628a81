//! Writes the set-up, which loads the wrapper's functions and this session's settings into a shell.

use super::{Dialect, Wiring, Wrapper, checked, code, data, typed};

/// A shell that nobody watches exports these, so that no pager waits for a key.
const UNWATCHED: &str =
    "PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat GH_PAGER=cat AWS_PAGER=";
/// A non-interactive shell exports these too. git takes an editor that changes nothing as a yes.
const NON_INTERACTIVE: &str = "EDITOR=false VISUAL=false GIT_EDITOR=true GIT_SEQUENCE_EDITOR=true \
    GIT_TERMINAL_PROMPT=0 GCM_INTERACTIVE=never DEBIAN_FRONTEND=noninteractive \
    APT_LISTCHANGES_FRONTEND=none PIP_NO_INPUT=1";

impl Wrapper {
    /// Defines the wrapper's functions. The shell answers with a
    /// [`Ready`](crate::marker::Kind::Ready) marker.
    pub fn setup(&self) -> Vec<u8> {
        let (mut typed, _) = self.setup_lines(self.on_terminal());
        typed.pop();
        typed.extend(self.syntax().after_load.bytes());
        typed.push(self.enter());
        typed
    }

    /// Returns the set-up in a form that bypasses the line editor: a line to type, and a script. The
    /// shell answers the line with a [`Sync`](crate::marker::Kind::Sync) marker. It then reads a
    /// [`preface`](Self::preface) and the script.
    pub(crate) fn loader(&self) -> (Vec<u8>, Vec<u8>) {
        let syntax = self.syntax();
        let (mut data, mut count) = self.setup_lines(false);
        if self.relayed && self.on_terminal() && !syntax.count_tildes.is_empty() {
            let report = self.marker_format("D;?;tildes,%s");
            let lines = syntax.count_tildes.replace("MARKER", &report);
            data.splice(..0, lines.replace("TEXT", typed::TILDES).bytes());
            count += lines.lines().count();
        }
        // The preface's blank line is read too.
        let loader = (syntax.loader.replace("COUNT", &(count + 1).to_string()))
            .replace("MARKER", &self.marker_format("S;?;"));
        let mut line = Vec::new();
        self.push_line(&mut line, "CALL", "CALL", &(loader + syntax.after_load));
        (line, data)
    }

    /// A format for `printf` that prints a marker with this shell's number and these fields.
    fn marker_format(&self, fields: &str) -> String {
        let marker = format!("{}{};{fields}", self.format.opening(), self.shell);
        // The first byte is always escaped, so that the echo is no marker.
        let spell = |(index, byte): (usize, u8)| match byte {
            _ if index > 0 && byte != b']' && byte >= b' ' => char::from(byte).to_string(),
            _ => format!(r"\{byte:03o}"),
        };
        let bytes = marker.bytes().chain([self.format.stop()]);
        bytes.enumerate().map(spell).collect()
    }

    /// Whether the set-up may follow its loader at once, which saves a round trip behind a relay. That is
    /// safe only in bash. The other shells read ahead, or their line editors change line ends.
    pub(crate) fn takes_setup_unasked(&self) -> bool {
        self.relayed && !self.watched && self.dialect == Dialect::Bash
    }

    /// The set-up for a checked link, or why this shell cannot have one.
    pub(crate) fn checked_setup(&self) -> Result<String, &'static str> {
        match (self.syntax().supports_checked_link, self.on_terminal()) {
            (true, true) => Ok(self.script() + &checked::script(&self.format)),
            (true, false) => Err("a checked link needs a terminal"),
            (false, _) => Err("a checked link needs bash or a POSIX shell"),
        }
    }

    /// Returns what a [`loader`](Self::loader) reads before the script. That is a blank line, and with
    /// `drops_unread` a command that has Ctrl-C drop the terminal's unread input.
    pub(crate) fn preface(&self, drops_unread: bool) -> Vec<u8> {
        let mut preface = vec![b' ', self.enter()];
        if drops_unread {
            preface.extend(self.syntax().drop_unread.bytes());
        }
        preface
    }

    /// Returns the lines of the set-up, and how many they are.
    fn setup_lines(&self, editor: bool) -> (Vec<u8>, usize) {
        let syntax = self.syntax();
        let [first, next, run] = syntax.load;
        let words = syntax.quoting.words(self.script().as_bytes(), editor);
        let mut lines = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let template = if index == 0 { first } else { next };
            self.push_line(&mut lines, template, "TEXT", word);
        }
        self.push_line(&mut lines, "TEXT", "TEXT", run);
        (lines, words.len() + 1)
    }

    /// The dialect's file without comments and indentation, after this session's settings.
    fn script(&self) -> String {
        let syntax = self.dialect.syntax();
        let flag = |on: bool| String::from(if on { "1" } else { "" });
        let escape = |byte: u8| syntax.quoting.marker_byte(byte);
        // Stored with its first byte escaped, so that `set` prints no marker.
        let opening = self.format.opening();
        let stop = self.format.stop();
        let link = match self.wiring {
            Wiring::Terminal => "terminal",
            Wiring::Split => "split",
            Wiring::Joined => "joined",
        };
        let exports = [
            if self.watched { "" } else { UNWATCHED },
            if self.is_non_interactive {
                NON_INTERACTIVE
            } else {
                ""
            },
        ];
        let receiver = format!("shell={}\n", self.pid) + &code(data::RECEIVER);
        let settings = [
            ("open", escape(opening.as_bytes()[0]) + &opening[1..]),
            ("stop", escape(stop)),
            (
                "lf",
                if stop == b'\n' {
                    String::new()
                } else {
                    escape(b'\n')
                },
            ),
            ("shell", self.shell.to_string()),
            ("link", link.to_owned()),
            ("token", self.token.clone()),
            ("unwatched", flag(!self.watched)),
            ("announce", flag(self.announce)),
            ("relayed", flag(self.relayed)),
            ("exports", exports.join(" ").trim().to_owned()),
            ("closer", code(include_str!("close.sh"))),
            ("receiver", receiver),
        ];
        let mut script = String::new();
        for (name, value) in settings {
            let line = syntax.assign.replace("NAME", &format!("__exitmark_{name}"));
            script += &line.replace("TEXT", &format!("'{value}'\n"));
        }
        #[cfg(feature = "blocking")]
        if self.has_helper {
            let helper = self.dialect.quote(self.helper().as_bytes());
            let line = syntax.assign.replace("NAME", "__exitmark_helper");
            script += &line.replace("TEXT", &String::from_utf8_lossy(&helper));
            script += "\n";
        }
        script + &self.hook_functions() + &code(syntax.script)
    }
}
