//! Decides which arguments of a well-known program may be paths. Without this, `AllowList::within`
//! would refuse text that only looks like a path, such as the pattern in `grep /etc/ notes`.

use super::options;
use crate::check::syntax::Word;

/// How a program reads its arguments. The options are in the form of [`options`].
struct Usage {
    /// Options whose value is text. Flags are listed too if their name is a prefix of another
    /// option's.
    text: &'static str,
    /// Options whose value may be a path.
    path: &'static str,
    /// The first operand is a pattern or a script unless one of these options is given. `None`
    /// means that it never is.
    pattern: Option<&'static str>,
}

fn usage(program: &str) -> Option<Usage> {
    let (text, path, pattern) = match program {
        "grep" => (
            "A|after-context= B|before-context= C|context= D|devices= d|directories= e|regexp= \
             m|max-count= exclude= exclude-dir= include= label= binary binary-files=",
            "f|file= exclude-from=",
            Some("e f"),
        ),
        "git grep" => (
            "A|after-context= B|before-context= C|context= e= m|max-count= max-depth= threads= O?",
            "f=",
            Some("e f"),
        ),
        "git log" | "git show" | "git diff" => ("G= S= grep= format? pretty?", "O= output=", None),
        "git commit" | "git stash" | "git tag" => ("m|message=", "F|file=", None),
        "rg" => (
            "A|after-context= B|before-context= C|context= d|max-depth= E|encoding= e|regexp= \
             g|glob= iglob= j|threads= M|max-columns= m|max-count= r|replace= T|type-not= t|type= \
             color= colors= context-separator= engine= max-filesize= path-separator= pre-glob= \
             sort= sortr= type-add= files ignore",
            "f|file= ignore-file= pre=",
            Some("e f files"),
        ),
        "ag" | "ack" => (
            "G|file-search-regex= g= m|max-count= depth= ignore= ignore-dir= match=",
            "p|path-to-ignore= files-from=",
            Some("f g match"),
        ),
        "pgrep" | "pkill" => ("d|delimiter= u|euid=", "F|pidfile=", Some("")),
        "sed" => ("e|expression= l|line-length= i?", "f|file=", Some("e f")),
        "awk" => (
            "F|field-separator= e|source=",
            "E|exec= f|file= i|include= v|assign=",
            Some("E e f"),
        ),
        "cut" | "paste" | "read" => ("d|delimiter|delimiters=", "", None),
        "join" | "sort" => ("t|field-separator=", "o= T=", None),
        _ => return None,
    };
    Some(Usage {
        text,
        path,
        pattern,
    })
}

/// The arguments that `program` may open.
pub(super) fn possible_paths<'a>(program: &str, words: &'a [Word]) -> Vec<&'a Word> {
    match program {
        "basename" | "dirname" | "echo" | "expr" | "printf" | "tr" => Vec::new(),
        "git" => git(words),
        _ => match usage(program) {
            Some(usage) => usage.possible_paths(words),
            None => words.iter().collect(),
        },
    }
}

/// git's own options come first, and its command decides how the rest is read.
fn git(words: &[Word]) -> Vec<&Word> {
    let mut at = 0;
    while let Some(word) = words.get(at).filter(|word| word.text.starts_with('-')) {
        let takes_next = ["-C", "-c", "--git-dir", "--namespace", "--work-tree"];
        at += 1 + usize::from(takes_next.contains(&&*word.text));
    }
    let Some(command) = words.get(at).and_then(Word::literal) else {
        return words.iter().collect();
    };
    let rest = possible_paths(&format!("git {command}"), &words[at + 1..]);
    words[..=at].iter().chain(rest).collect()
}

type LookUp = fn(&'static str, &str) -> Option<(&'static str, &'static str)>;

/// An option that [`Usage`] lists.
struct Listed {
    name: &'static str,
    is_text: bool,
    /// Its value is the next word.
    takes_next: bool,
}

impl Usage {
    fn possible_paths<'a>(&self, words: &'a [Word]) -> Vec<&'a Word> {
        let (mut paths, mut operands) = (Vec::new(), Vec::new());
        let mut starts_with_pattern = self.pattern.is_some();
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            if word.text == "--" {
                operands.extend(&mut rest);
            } else if !word.text.starts_with('-') || word.text == "-" {
                operands.push(word);
            } else if let Some(option) = self.listed(&word.text) {
                let mut instead = self.pattern.unwrap_or_default().split(' ');
                starts_with_pattern &= !instead.any(|name| name == option.name);
                let value = if option.takes_next {
                    rest.next()
                } else {
                    Some(word)
                };
                paths.extend(value.filter(|value| !option.is_text || !value.is_single()));
            } else {
                paths.push(word);
            }
        }
        let is_pattern = starts_with_pattern && operands.first().is_some_and(|w| w.is_single());
        paths.extend(&operands[usize::from(is_pattern)..]);
        paths
    }

    /// The first option in `word` that is listed.
    fn listed(&self, word: &str) -> Option<Listed> {
        let find = |look_up: LookUp, given: &str, ends_word: bool| {
            let as_path = look_up(self.path, given).map(|option| (option, false));
            let as_text = || look_up(self.text, given).map(|option| (option, true));
            as_path
                .or_else(as_text)
                .map(|((name, suffix), is_text)| Listed {
                    name,
                    // What `sed -i` takes names a file.
                    is_text: is_text && !(suffix == "?" && given.len() == 1),
                    takes_next: suffix == "=" && ends_word,
                })
        };
        if let Some(long) = word.strip_prefix("--") {
            let given = long.split('=').next()?;
            return find(options::look_up, given, given == long)
                .or_else(|| find(options::look_up_long, given, given == long));
        }
        word.char_indices().skip(1).find_map(|(at, letter)| {
            let end = at + letter.len_utf8();
            find(options::look_up, &word[at..end], end == word.len())
        })
    }
}
