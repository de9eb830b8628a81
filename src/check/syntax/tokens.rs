//! Splits shell text into tokens: simple commands, keywords, operators, and the heads of loops and
//! `case`. The `grammar` module then checks whether they fit together.

use super::heredoc::Heredocs;
use super::reader::Reader;
use super::word::Word;
use super::{Kind, Script, Token, grammar, is_name};
use crate::check::refusal::Fault;

/// Words that are syntax at the start of a command.
pub(in crate::check) const RESERVED: &[&str] = &[
    "!", "[[", "]]", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
    "function", "if", "in", "select", "then", "time", "until", "while", "{", "}",
];

const CASE: &str = "Write `case WORD in PATTERN) COMMAND;; esac`.";

/// The control operators. Longer ones come first, so that a prefix does not match in their place.
const OPERATORS: &[&str] = &[";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|", "(", ")"];

impl Kind {
    /// Whether a command is complete after this.
    pub(super) fn ends_command(&self) -> bool {
        matches!(
            self,
            Self::Simple(_)
                | Self::Test(_)
                | Self::Arithmetic(_)
                | Self::Redirect(_)
                | Self::Symbol("done" | "fi" | "esac" | "}" | ")")
        )
    }
}

impl Reader<'_> {
    /// Reads to the end of the text, or up to and including the `)` of a substitution.
    pub(super) fn script(&mut self, in_substitution: bool) -> Result<Script, Fault> {
        let opening = self.at.saturating_sub(2);
        let mut tokens: Vec<Token> = Vec::new();
        let mut heredocs = Heredocs {
            in_substitution,
            ..Heredocs::default()
        };
        let mut subshells = 0_usize;
        let mut bash_only = None;
        loop {
            let previous = tokens.last().map(|token| &token.kind);
            match previous {
                Some(Kind::Symbol("!") | Kind::Time(_)) => self.skip_blanks(),
                Some(kind) if kind.ends_command() => self.skip_blanks(),
                _ => self.skip_lines(&mut heredocs)?,
            }
            let start = self.at;
            if self.peek().is_none() {
                if in_substitution {
                    return Err(self.syntax(
                        opening,
                        "a substitution is not closed",
                        "Close it with `)`.",
                    ));
                }
                break;
            }
            let kind = self.token(previous, &mut heredocs)?;
            match kind {
                Kind::Symbol(")") if subshells == 0 && in_substitution => break,
                Kind::Symbol(")") => subshells = subshells.saturating_sub(1),
                Kind::Symbol("(") => subshells += 1,
                Kind::Symbol("|&" | ";&" | ";;&") => self.bash_only = true,
                _ => {}
            }
            // In sh `time` is a program, which can only run another program.
            self.bash_only |=
                matches!(previous, Some(Kind::Time(_))) && !matches!(kind, Kind::Simple(_));
            if self.bash_only {
                bash_only.get_or_insert_with(|| self.span(start));
            }
            tokens.push(Token {
                kind,
                span: self.span(start),
                depth: 0,
                last: None,
            });
        }
        if let Some(opening) = heredocs.waiting.first() {
            return Err(opening.unclosed());
        }
        grammar::apply(&mut tokens, self.depth)?;
        // A heredoc's body may come after the last token.
        let last = tokens.last().filter(|_| self.bash_only);
        let bash_only = bash_only.or(last.map(|token| token.span.clone()));
        Ok(Script {
            tokens,
            heredocs: heredocs.bodies,
            bash_only,
        })
    }

    fn token(&mut self, previous: Option<&Kind>, heredocs: &mut Heredocs) -> Result<Kind, Fault> {
        let start = self.at;
        if let Some(Kind::Case(_) | Kind::Symbol(";;" | ";&" | ";;&")) = previous {
            return self.patterns();
        }
        if self.newline(heredocs)? {
            return Ok(Kind::Symbol(";"));
        }
        if previous.is_some_and(Kind::ends_command)
            && let Some(redirect) = self.redirect(heredocs)?
        {
            return Ok(Kind::Redirect(redirect));
        }
        if self.eat("((") {
            self.bash_only = true;
            return self.arithmetic(start).map(Kind::Arithmetic);
        }
        if !self.sees("&>")
            && let Some(operator) = self.eat_any(OPERATORS)
        {
            return Ok(Kind::Symbol(operator));
        }
        let keyword = RESERVED.iter().find(|keyword| self.eat_keyword(keyword));
        let after_redirect = matches!(previous, Some(Kind::Redirect(_)));
        match keyword.copied() {
            None => self.simple(heredocs),
            Some(_) if after_redirect => Err(self.syntax(
                start,
                "a `;` is missing before this",
                "Put a `;` or a newline after the redirection.",
            )),
            Some("[[") => self.test(start, heredocs),
            Some("case") => self.case_head(start, heredocs),
            Some("for") => self.loop_head(start, heredocs),
            Some("select") => {
                self.bash_only = true;
                self.loop_head(start, heredocs)
            }
            Some("function") => self.function_head(),
            Some("time") => self.time(start, previous, heredocs),
            Some("coproc") => Err(self.syntax(
                start,
                "`coproc` is not supported",
                "Run the command in the foreground, or use a pipe.",
            )),
            Some("!") if self.sees("(") => Err(self.syntax(
                start,
                "`!(` may be a wildcard",
                "Write `! (` with a space, or use `find` to leave names out.",
            )),
            Some(keyword) => Ok(Kind::Symbol(keyword)),
        }
    }

    /// Reads `time` as the keyword where bash would, and as a program's name elsewhere.
    fn time(
        &mut self,
        start: usize,
        previous: Option<&Kind>,
        heredocs: &mut Heredocs,
    ) -> Result<Kind, Fault> {
        self.at = start;
        let word = self.word()?;
        self.skip_blanks();
        self.eat_keyword("-p");
        self.skip_blanks();
        let times_command = self.sees("(") || (self.sees_word() && !self.sees("-"));
        let is_keyword = !matches!(previous, Some(Kind::Symbol("|" | "|&")));
        if is_keyword && [")", "&", "|", ";;"].iter().any(|next| self.sees(next)) {
            return Err(self.syntax(
                start,
                "`time` has no command",
                "Put a command after `time`.",
            ));
        }
        self.bash_only |= !self.sees_word();
        if times_command && is_keyword {
            return Ok(Kind::Time(word));
        }
        self.at = start;
        self.simple(heredocs)
    }

    fn function_head(&mut self) -> Result<Kind, Fault> {
        self.bash_only = true;
        let name = self.expect_word("a function has no name", "Write `name() { …; }`.")?;
        self.skip_blanks();
        let end = self.at;
        if self.eat("(") {
            self.skip_blanks();
            if !self.eat(")") {
                self.at = end;
            }
        }
        self.function(name)
    }

    /// Reads from after `for` or `select` up to the loop's `do`.
    fn loop_head(&mut self, start: usize, heredocs: &mut Heredocs) -> Result<Kind, Fault> {
        self.skip_blanks();
        let mut variable = None;
        let mut words = Vec::new();
        if self.eat("((") {
            self.bash_only = true;
            words.push(self.arithmetic(start)?);
            self.skip_blanks();
        } else {
            let name = self.expect_word(
                "a loop has no variable",
                "Write `for name in …; do …; done`.",
            )?;
            if !is_name(&name.text) || name.first_quote.is_some() {
                return Err(self.syntax(
                    start,
                    "a loop's variable must be a plain name",
                    "Write `for name in …; do …; done`, without `$` or quotes on the name.",
                ));
            }
            variable = Some(name);
            self.skip_blanks();
            if !self.sees(";") {
                self.skip_lines(heredocs)?;
                if !self.eat_keyword("in") {
                    return Ok(Kind::For(variable, words));
                }
                self.skip_blanks();
                while self.sees_word() {
                    words.push(self.word()?);
                    self.skip_blanks();
                }
            }
        }
        self.eat(";");
        Ok(Kind::For(variable, words))
    }

    fn case_head(&mut self, start: usize, heredocs: &mut Heredocs) -> Result<Kind, Fault> {
        let word = self.expect_word("`case` has no word", CASE)?;
        self.skip_lines(heredocs)?;
        if !self.eat_keyword("in") {
            return Err(self.syntax(start, "`case` has no `in`", CASE));
        }
        Ok(Kind::Case(word))
    }

    /// Reads what may follow `case … in` or `;;`.
    fn patterns(&mut self) -> Result<Kind, Fault> {
        let start = self.at;
        if self.eat_keyword("esac") {
            return Ok(Kind::Symbol("esac"));
        }
        self.eat("(");
        let mut words = Vec::new();
        loop {
            words.push(self.expect_word("a `case` pattern is missing", CASE)?);
            self.skip_blanks();
            if self.eat(")") {
                return Ok(Kind::Patterns(words));
            }
            if !self.eat("|") {
                return Err(self.syntax(start, "a `case` pattern has no `)`", CASE));
            }
        }
    }

    /// Reads from after `[[` up to and including `]]`.
    fn test(&mut self, start: usize, heredocs: &mut Heredocs) -> Result<Kind, Fault> {
        self.bash_only = true;
        let mut words: Vec<Word> = Vec::new();
        loop {
            self.skip_lines(heredocs)?;
            if self.eat_keyword("]]") {
                return Ok(Kind::Test(words));
            }
            let compares = |word: &Word| matches!(&*word.text, "=~" | "==" | "!=" | "=");
            if self.sees_word() || self.sees("(") {
                if words.last().is_some_and(compares) {
                    words.push(self.test_pattern()?);
                } else if !self.eat("(") {
                    words.push(self.word()?);
                }
            } else if self.eat_any(&["&&", "||", ")", "<", ">"]).is_none() {
                return Err(self.syntax(
                    start,
                    "`[[` is not closed",
                    "Close it with a space and `]]`.",
                ));
            }
        }
    }

    /// Reads a pattern or regular expression, in which `|` and anything in `(…)` are text.
    fn test_pattern(&mut self) -> Result<Word, Fault> {
        let start = self.at;
        let mut word = Word::default();
        let mut open = 0_usize;
        loop {
            let in_word = self.sees_word();
            match self.peek() {
                Some('(') => open += 1,
                Some(')') if open > 0 => open -= 1,
                Some('|') if !self.sees("||") => {}
                Some(_) if in_word || open > 0 => {}
                _ => break,
            }
            self.bare_part(&mut word)?;
        }
        word.span = self.span(start);
        Ok(word)
    }
}
