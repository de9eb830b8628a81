//! A password or the like, which is typed into a command and hidden in all output.

use std::fmt;

/// Input that must appear in no event, capture or log. Its `Debug` output hides it.
#[derive(Clone)]
pub struct Secret {
    pub(super) text: Vec<u8>,
    pub(super) is_temporary: bool,
}

impl Secret {
    /// A secret that is hidden only until its command or its login ends. It is for a password that
    /// is also an ordinary word, such as the user's name.
    pub fn brief(text: impl AsRef<[u8]>) -> Self {
        Self {
            is_temporary: true,
            ..Self::from(text)
        }
    }

    /// Returns the keys that type the secret: its text, and one Enter.
    pub(super) fn into_keys(self) -> Vec<u8> {
        let mut line = self.text;
        while line.pop_if(|last| matches!(last, b'\r' | b'\n')).is_some() {}
        line.push(b'\r');
        line
    }
}

impl<T: AsRef<[u8]>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self {
            text: text.as_ref().to_vec(),
            is_temporary: false,
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
