//! Checks that a list of tokens follows the shell's grammar, and records how its compound commands
//! nest.
//!
//! ```text
//! list     = { chain (";" | "&") } [ chain ]
//! chain    = pipeline { ("&&" | "||") pipeline }
//! pipeline = { "!" | time } command { ("|" | "|&") command }
//! command  = simple | [ function ] compound { redirect }
//! ```

use super::{Kind, Token};
use crate::check::MAX_DEPTH;
use crate::check::refusal::{Fault, Reason};

const ENDS_ARM: &[&str] = &[";;", ";&", ";;&"];

/// Checks that `tokens` form a script, `depth` levels down, and fills in how they nest.
pub(super) fn apply(tokens: &mut [Token], depth: usize) -> Result<(), Fault> {
    let mut grammar = Grammar {
        tokens,
        at: 0,
        open: 0,
        room: MAX_DEPTH.saturating_sub(depth),
    };
    grammar.list()?;
    match grammar.peek() {
        None => Ok(()),
        Some(_) => Err(grammar.misplaced()),
    }
}

struct Grammar<'a> {
    tokens: &'a mut [Token],
    at: usize,
    /// How many compound commands are open.
    open: usize,
    /// How many may be open at once. This bounds the recursion.
    room: usize,
}

impl Grammar<'_> {
    /// Reads any number of commands.
    fn list(&mut self) -> Result<(), Fault> {
        while self.peek().is_some_and(starts_command) {
            self.pipeline()?;
            while self.eat(&["&&", "||"]) {
                self.pipeline()?;
            }
            if !self.eat(&[";", "&"]) {
                break;
            }
        }
        Ok(())
    }

    /// Reads at least one command.
    fn body(&mut self) -> Result<(), Fault> {
        if !self.peek().is_some_and(starts_command) {
            return Err(self.misplaced());
        }
        self.list()
    }

    fn pipeline(&mut self) -> Result<(), Fault> {
        // dash takes no second `!`.
        self.eat(&["!"]);
        while matches!(self.peek(), Some(Kind::Time(_))) {
            self.advance();
            self.eat(&["!"]);
        }
        self.command()?;
        while self.eat(&["|", "|&"]) {
            self.command()?;
        }
        Ok(())
    }

    fn command(&mut self) -> Result<(), Fault> {
        match self.peek() {
            Some(Kind::Simple(_)) => self.advance(),
            Some(Kind::Function(_)) => self.nest(Self::compound)?,
            _ => self.compound()?,
        }
        while matches!(self.peek(), Some(Kind::Redirect(_))) {
            self.advance();
        }
        Ok(())
    }

    fn compound(&mut self) -> Result<(), Fault> {
        match self.peek() {
            Some(Kind::Test(_) | Kind::Arithmetic(_)) => {
                self.advance();
                Ok(())
            }
            Some(Kind::Symbol("(")) => self.nest(|rest| rest.body_up_to(")")),
            Some(Kind::Symbol("{")) => self.nest(|rest| rest.body_up_to("}")),
            Some(Kind::Symbol("if")) => self.nest(Self::branches),
            Some(Kind::Symbol("while" | "until")) => self.nest(|rest| {
                rest.body_up_to("do")?;
                rest.body_up_to("done")
            }),
            Some(Kind::For(..)) => self.nest(|rest| {
                rest.expect("do")?;
                rest.body_up_to("done")
            }),
            Some(Kind::Case(_)) => self.nest(Self::arms),
            _ => Err(self.misplaced()),
        }
    }

    /// Reads from after `if`.
    fn branches(&mut self) -> Result<(), Fault> {
        loop {
            self.body_up_to("then")?;
            self.body()?;
            if !self.eat(&["elif"]) {
                break;
            }
        }
        if self.eat(&["else"]) {
            self.body()?;
        }
        self.expect("fi")
    }

    /// Reads from after `case WORD in`.
    fn arms(&mut self) -> Result<(), Fault> {
        while matches!(self.peek(), Some(Kind::Patterns(_))) {
            self.advance();
            self.list()?;
            if !self.eat(ENDS_ARM) {
                break;
            }
        }
        self.expect("esac")
    }

    /// Takes the token that opens a compound command or a function, and has `rest` read the others.
    fn nest(&mut self, rest: fn(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        let first = self.at;
        if self.open == self.room {
            return Err(Fault::new(&self.tokens[first].span, Reason::TooDeep));
        }
        self.open += 1;
        self.advance();
        rest(self)?;
        self.open -= 1;
        self.tokens[first].last = Some(self.at - 1);
        Ok(())
    }

    fn body_up_to(&mut self, closer: &str) -> Result<(), Fault> {
        self.body()?;
        self.expect(closer)
    }

    fn peek(&self) -> Option<&Kind> {
        self.tokens.get(self.at).map(|token| &token.kind)
    }

    fn advance(&mut self) {
        self.tokens[self.at].depth = self.open;
        self.at += 1;
    }

    fn eat(&mut self, symbols: &[&str]) -> bool {
        let found = matches!(self.peek(), Some(Kind::Symbol(next)) if symbols.contains(next));
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Fault> {
        if self.eat(&[symbol]) {
            return Ok(());
        }
        Err(self.misplaced())
    }

    /// The error for an unexpected token. It points at the last token if the text ends too soon.
    fn misplaced(&self) -> Fault {
        let token = &self.tokens[self.at.min(self.tokens.len() - 1)];
        Fault::syntax(
            &token.span,
            "something is missing or out of place here",
            "Put a command on each side of `&&`, `||` and `|`, and close each `if`, loop, `case`, \
             `(` and `{`, with a `;` before the closing word.",
        )
    }
}

fn starts_command(kind: &Kind) -> bool {
    match kind {
        Kind::Symbol(symbol) => matches!(*symbol, "!" | "(" | "{" | "if" | "until" | "while"),
        Kind::Patterns(_) | Kind::Redirect(_) => false,
        _ => true,
    }
}
