//! Decides whether two paths in a text, which may have wildcards, could refer to the same file.
//!
//! No file is looked at. A path stands for everything beneath it too, and in any doubt two paths
//! count as overlapping.

use std::fmt;

use crate::check::refusal::Excerpt;

const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

#[derive(Clone, Debug)]
pub(crate) struct Path {
    text: String,
    is_absolute: bool,
    names: Vec<Name>,
    /// The folders above it are meant too, as by `mkdir -p`.
    has_parents: bool,
}

/// One component of a path.
#[derive(Clone, Debug)]
enum Name {
    Exact(String),
    /// Any name with this start and this end.
    Wildcard(String, String),
    /// A temporary file whose name has this start. Only a wildcard can match it.
    Temporary(String),
}

impl Path {
    pub(super) fn exact(text: &str) -> Self {
        Self::new(text, |name| Name::Exact(name.into()))
    }

    pub(super) fn wildcard(text: &str) -> Self {
        Self::new(text, |name| {
            match (name.find(WILDCARDS), name.rfind(WILDCARDS)) {
                (Some(first), Some(last)) => {
                    Name::Wildcard(name[..first].into(), name[last + 1..].into())
                }
                _ => Name::Exact(name.into()),
            }
        })
    }

    fn new(text: &str, read: fn(&str) -> Name) -> Self {
        let names = text.split('/').filter(|name| !matches!(*name, "" | "."));
        Self {
            text: text.into(),
            is_absolute: text.starts_with('/'),
            names: names.map(read).collect(),
            has_parents: false,
        }
    }

    pub(super) fn with_parents(mut self) -> Self {
        self.has_parents = true;
        self
    }

    /// A temporary file beside this one, whose name starts with `start`, or else as this one's.
    pub(super) fn temporary(mut self, start: Option<&str>) -> Self {
        if let Some(name) = self.names.last_mut() {
            let (Name::Exact(own) | Name::Wildcard(own, _) | Name::Temporary(own)) = &*name;
            *name = Name::Temporary(start.unwrap_or(own).into());
        }
        self
    }

    pub(crate) fn is_temporary(&self) -> bool {
        matches!(self.names.last(), Some(Name::Temporary(_)))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the path is in `/dev`, `/proc` or `/sys`, or has a name that could be taken for an
    /// option.
    pub(super) fn is_special(&self) -> bool {
        let is_system = |name: &Name| {
            (["dev", "proc", "sys"].iter())
                .any(|system| name.may_be(&Name::Exact((*system).into())))
        };
        let is_option = |name: &Name| matches!(name, Name::Exact(start) | Name::Wildcard(start, _) if start.starts_with('-'));
        (self.is_absolute && self.names.first().is_none_or(is_system))
            || self.names.iter().any(is_option)
    }

    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        if self.may_go_up() || other.may_go_up() {
            return true;
        }
        if self.is_absolute == other.is_absolute {
            let depth = if self.has_parents || other.has_parents {
                1
            } else {
                usize::MAX
            };
            let mut pairs = self.names.iter().zip(&other.names).take(depth);
            return pairs.all(|(ours, theirs)| ours.may_be(theirs));
        }
        // An absolute path may also be a parent of the working folder. Only the shell can tell, so
        // the workflow asks it before steps overlap.
        let (absolute, relative) = if self.is_absolute {
            (self, other)
        } else {
            (other, self)
        };
        (relative.names.first()).is_none_or(|first| absolute.names.iter().any(|n| n.may_be(first)))
    }

    /// Whether the path may have `..` in it.
    fn may_go_up(&self) -> bool {
        self.names.iter().any(|name| match name {
            Name::Exact(name) => name == "..",
            // dash finds `..` with `.*`.
            Name::Wildcard(start, end) => matches!((&**start, &**end), ("." | "..", "" | ".")),
            Name::Temporary(_) => false,
        })
    }

    /// A shell's pattern that finds at least these files.
    #[cfg(feature = "blocking")]
    pub(crate) fn pattern(&self) -> String {
        let plain =
            |text: &str| text.replace(|c: char| c.is_ascii_control() || "*[\\".contains(c), "?");
        let names = self.names.iter().map(|name| match name {
            Name::Exact(name) => plain(name),
            Name::Wildcard(start, end) => format!("{}*{}", plain(start), plain(end)),
            Name::Temporary(start) => format!("{}*", plain(start)),
        });
        let root = if self.is_absolute { "/" } else { "./" };
        format!("{root}{}", names.collect::<Vec<_>>().join("/"))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.is_temporary() {
            "a temporary file beside "
        } else {
            ""
        };
        write!(f, "{what}`{}`", Excerpt(&self.text))
    }
}

impl Name {
    /// Whether two names could be the same. Case is ignored, because some file systems ignore it.
    fn may_be(&self, other: &Self) -> bool {
        let same = |(a, b): (u8, u8)| a.eq_ignore_ascii_case(&b);
        let starts_agree = |a: &str, b: &str| a.bytes().zip(b.bytes()).all(same);
        let ends_agree = |a: &str, b: &str| a.bytes().rev().zip(b.bytes().rev()).all(same);
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => a.eq_ignore_ascii_case(b),
            (Self::Wildcard(start, end), Self::Exact(name)) => {
                name.len() >= start.len() + end.len()
                    && starts_agree(start, name)
                    && ends_agree(end, name)
            }
            (Self::Wildcard(a, y), Self::Wildcard(b, z)) => starts_agree(a, b) && ends_agree(y, z),
            (Self::Wildcard(a, end), Self::Temporary(b)) => {
                starts_agree(a, b) && !end.contains('.')
            }
            (_, Self::Wildcard(..)) => other.may_be(self),
            _ => false,
        }
    }
}
