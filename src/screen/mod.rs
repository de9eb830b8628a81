//! Lets a program use a menu or an editor as a person would: it reads the command's screen, and presses
//! keys by name.
//!
//! ```
//! # #[cfg(feature = "pty")] {
//! use std::time::Duration;
//! use exitmark::{Found, Regex, Shell};
//!
//! let shell = Shell::spawn("sh")?;
//! let mut menu = shell.start(r"printf 'one\n\033[7mtwo\033[0m\n'; read choice")?;
//! let drawn = menu.wait_for_screen(&Regex::new("two")?, Duration::from_secs(30))?;
//! assert!(matches!(drawn, Found::Match(_)));
//! assert_eq!(menu.screen().highlighted()[0].text, "two");
//! menu.press(["Enter"])?;
//! menu.wait()?.check()?;
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod display;
mod keys;

pub(crate) use self::display::Display;

/// Whether a key has this name.
#[cfg(feature = "agent")]
pub(crate) fn is_key(name: &str) -> bool {
    keys::encode(name, false).is_some()
}

/// A command's screen at one moment. It starts blank, with the command's first output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "protocol",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "camelCase")
)]
pub struct Screen {
    lines: Vec<String>,
    cursor: Position,
    full_screen: bool,
    highlighted: Vec<Highlight>,
}

/// A place on a [`Screen`], counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "protocol", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Position {
    /// The index of its line.
    pub row: usize,
    /// Its column. A wide character takes two.
    pub col: usize,
}

/// Text that stands out by its background, as a menu's choice does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "protocol", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Highlight {
    /// The index of its line.
    pub row: usize,
    /// The text, without spaces around it.
    pub text: String,
}

impl Screen {
    /// One line for each row, without spaces at its end.
    pub fn lines(&self) -> &[String] {
        &self.lines
    }

    /// The lines as one text, without the empty ones at the end. Patterns are matched against this.
    pub fn text(&self) -> String {
        self.lines.join("\n").trim_end().to_owned()
    }

    /// Where the cursor is.
    pub fn cursor(&self) -> Position {
        self.cursor
    }

    /// The text that is inverted, or has another background than most of the screen.
    pub fn highlighted(&self) -> &[Highlight] {
        &self.highlighted
    }

    /// Whether a program has taken the whole screen, as editors and pagers do.
    pub fn is_full_screen(&self) -> bool {
        self.full_screen
    }
}
