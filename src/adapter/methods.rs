//! The public methods that never wait. They are the same on the blocking and the async types, so
//! each is written and documented once, in a macro that both types expand.

/// The methods of a `Shell` that has a method `handle`.
macro_rules! shell_methods {
    () => {
        /// Types raw keys, to the running command or at the prompt.
        ///
        /// # Errors
        ///
        /// If the shell has ended or has no terminal, or more than 1 MiB of input would be waiting.
        pub fn send(&self, keys: impl AsRef<[u8]>) -> $crate::Result<()> {
            let input = $crate::adapter::handle::Input::Keys(keys.as_ref());
            self.handle().send(input)
        }

        /// Types a secret and Enter, once a program reads. It then reads `[secret]` in all output.
        ///
        /// # Errors
        ///
        /// As [`send`](Self::send); if nothing runs or waits that could read it; or if the shell's
        /// secrets would pass 64 KiB together.
        pub fn send_secret(&self, secret: impl Into<$crate::Secret>) -> $crate::Result<()> {
            let input = $crate::adapter::handle::Input::Secret(secret.into());
            self.handle().send(input)
        }

        /// Stops whatever holds the shell: the running command, or else the next in line and
        /// whatever was started by hand. It sends Ctrl-C, and then stronger signals, but not to
        /// what a [watching](crate::Options::watched) person started.
        pub fn interrupt(&self) {
            self.handle().interrupt();
        }

        /// Sets the size of the terminal, to at least 10 by 2. It does nothing to pipes, or to a
        /// [connection](crate::Connection::on_resize) that cannot be resized.
        ///
        /// # Errors
        ///
        /// If the system refuses.
        pub fn resize(&self, cols: u16, rows: u16) -> $crate::Result<()> {
            self.handle().driver.resize(cols, rows)
        }

        /// The dialect of the innermost shell, once one has answered.
        pub fn dialect(&self) -> Option<$crate::wrap::Dialect> {
            self.handle().dialect()
        }

        /// How the outermost shell, or the link to it, has ended; `None` while it lives.
        pub fn exit_status(&self) -> Option<$crate::Status> {
            self.handle().exit_status()
        }
    };
}

/// The methods of a `Running` that has a method `command`.
macro_rules! running_methods {
    () => {
        /// The id that this command has in [events](crate::Event).
        pub fn id(&self) -> $crate::CommandId {
            self.command().id
        }

        /// Types raw keys into the command. Enter is `"\r"`, and Ctrl-D is `"\x04"`.
        ///
        /// # Errors
        ///
        /// If the command has ended or waits behind another, if it is a job or the shell has no
        /// terminal, or if more than 1 MiB of input would be waiting.
        pub fn send(&self, keys: impl AsRef<[u8]>) -> $crate::Result<()> {
            let input = $crate::adapter::handle::Input::Keys(keys.as_ref());
            self.command().send(input)
        }

        /// Types a secret and Enter, once a program reads. It then reads `[secret]` in all output.
        ///
        /// # Errors
        ///
        /// As [`send`](Self::send), or if the shell's secrets would pass 64 KiB together.
        pub fn send_secret(&self, secret: impl Into<$crate::Secret>) -> $crate::Result<()> {
            let input = $crate::adapter::handle::Input::Secret(secret.into());
            self.command().send(input)
        }

        /// Stops the command by Ctrl-C, and then by stronger signals. A job and its children get SIGTERM, and
        /// SIGKILL after the [grace](crate::Options::interrupt_grace). It finishes with its real status,
        /// or is cancelled if it has not started. [`wait`](Self::wait) tells which. If it was entered,
        /// its shell is interrupted and left.
        pub fn interrupt(&self) {
            self.command().interrupt();
        }

        /// What the command has printed since the last call, stdout and stderr together: all of it,
        /// unless there is a [capture limit](crate::Options::capture_limit).
        /// Half a character or escape sequence waits for its other half, or for the command's end.
        pub fn take_output(&self) -> $crate::output::Output {
            self.command().take_output()
        }

        /// What the command shows now, or showed last. Until a screen is first asked for, its last
        /// 256 KiB of output are only kept, and no emulator runs.
        #[cfg(feature = "screen")]
        pub fn screen(&self) -> $crate::screen::Screen {
            self.command().screen()
        }

        /// Presses keys, as the command has asked them to be sent. Each is one character, or one of
        /// `Enter`, `Tab`, `Space`, `Backspace`, `Escape`, `Up`, `Down`, `Left`, `Right`, `Home`,
        /// `End`, `Insert`, `Delete`, `PageUp`, `PageDown` and `F1` to `F12`, in any case and after
        /// any of `Ctrl-`, `Alt-` and `Shift-`.
        ///
        /// # Errors
        ///
        /// As [`send`](Self::send), or if a name is unknown. None of the keys is then pressed.
        #[cfg(feature = "screen")]
        pub fn press(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> $crate::Result<()> {
            let names: Vec<String> = keys
                .into_iter()
                .map(|key| key.as_ref().to_owned())
                .collect();
            self.command().press(&names)
        }

        /// Pastes text, in brackets if the command has asked for them. Control characters other
        /// than tabs and line ends are left out.
        ///
        /// # Errors
        ///
        /// As [`send`](Self::send).
        #[cfg(feature = "screen")]
        pub fn paste(&self, text: &str) -> $crate::Result<()> {
            self.command().paste(text)
        }
    };
}

pub(crate) use {running_methods, shell_methods};
