//! Names the programs that a job's text runs, so that a person can tell jobs apart in a list.
//!
//! The text itself is never stored, since its arguments, assignments and here-documents may hold
//! secrets. This is no parser: it stops at the first thing that it is not sure of.

const MAX_PROGRAMS: usize = 4;
const MAX_NAME: usize = 64;
/// After these words a command begins.
const PREFIXES: [&str; 12] = [
    "!", "{", "do", "elif", "else", "exec", "if", "nohup", "then", "time", "until", "while",
];
/// These words begin commands that say little about a job.
const DULL: [&str; 7] = ["cd", "done", "end", "export", "fi", "for", "set"];

pub(super) fn programs(text: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(text);
    let mut names: Vec<String> = Vec::new();
    for command in commands(&text) {
        let mut words = command.split_whitespace();
        let first = words.find(|word| !word.contains('=') && !PREFIXES.contains(word));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+/~".contains(c);
        match first {
            Some("case" | "switch") => break,
            Some(word) if word.len() <= MAX_NAME && word.chars().all(is_plain) => {
                let is_new = !DULL.contains(&word) && !names.iter().any(|name| name == word);
                names.extend(is_new.then(|| word.to_owned()));
            }
            _ => {}
        }
    }
    names.truncate(MAX_PROGRAMS);
    names
}

/// The first simple commands of `text`, with a `?` in place of whatever is quoted.
fn commands(text: &str) -> Vec<String> {
    const MAX_COMMANDS: usize = 64;
    let (mut commands, mut command) = (Vec::new(), String::new());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next()
        && commands.len() < MAX_COMMANDS
    {
        let is_word_start = command.chars().last().is_none_or(char::is_whitespace);
        match c {
            '\'' | '"' => {
                let quoted: String = chars.by_ref().take_while(|&next| next != c).collect();
                command.push('?');
                // The shells disagree on where such a string ends.
                if quoted.contains(['\\', '`', '(', '{']) {
                    break;
                }
            }
            '\\' if chars.next_if_eq(&'\n').is_some() => {}
            '#' if is_word_start => while chars.next_if(|&next| next != '\n').is_some() {},
            '(' if command.trim().is_empty() => {}
            '&' if command.ends_with(['<', '>']) || chars.peek() == Some(&'>') => command.push(c),
            ';' | '&' | '|' | '\n' | ')' => commands.push(std::mem::take(&mut command)),
            '<' if chars.peek() == Some(&'<') => break,
            '{' if !is_word_start => break,
            '\\' | '`' | '(' | '[' => break,
            _ => command.push(c),
        }
    }
    commands.push(command);
    commands
}

#[cfg(test)]
mod tests {
    use super::programs;

    #[test]
    fn only_the_names_of_programs_are_kept() {
        for (text, expected) in [
            ("cd app && make release 2>&1 | tee log", "make tee"),
            ("TOKEN='a secret' ./deploy.sh --key secret", "./deploy.sh"),
            (
                "# secret; secret\n(sleep 1; echo 'x; secret') &",
                "sleep echo",
            ),
            ("for x in secret; do curl \\\n secret; done", "curl"),
            ("psql <<END\nsecret\nEND", "psql"),
            ("echo \"a\\\"; secret\"; ls", "echo"),
            ("echo \"$(x \"; secret \")\"", "echo"),
            ("A=a\\ secret ls", ""),
            ("keys=(\nsecret\n)", ""),
            ("A=${B:-x secret } ls", ""),
            ("case $1 in\nsecret) ;; esac", ""),
            ("a; b; a; c; d; e", "a b c d"),
        ] {
            assert_eq!(programs(text.as_bytes()).join(" "), expected, "{text}");
        }
    }
}
