//! The structure of a script, from tree-sitter-bash.
//!
//! The parser gets an outline in which every simple command is `c` and every other word is `w`:
//! `for w in w ; do c | c ; done && c`.

use std::cell::RefCell;

use tree_sitter::{Node, Parser, Tree};

use super::{Kind, Token};
use crate::check::MAX_DEPTH;
use crate::check::refusal::{Fault, Reason};

const MISPLACED: Reason = Reason::Syntax("something is missing or out of place here");

const COMPOUNDS: &[&str] = &[
    "case_statement",
    "compound_statement",
    "for_statement",
    "function_definition",
    "if_statement",
    "subshell",
    "while_statement",
];

thread_local! {
    // One text can hold thousands of substitutions, each parsed by itself.
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// Checks that `tokens` form a script, `depth` levels down, and fills in how they nest.
pub(super) fn apply(tokens: &mut [Token], depth: usize) -> Result<(), Fault> {
    let Some(last) = tokens.len().checked_sub(1) else {
        return Ok(());
    };
    let (outline, starts) = outline(tokens)?;
    let token_at = |byte: usize| starts.partition_point(|&start| start <= byte).max(1) - 1;
    let tree = parse(&outline).ok_or_else(|| {
        let reason = Reason::Syntax("the shell grammar could not be loaded");
        Fault::new(&tokens[0].span, reason)
    })?;

    // A long `&&` list is a tree as deep as the list is long, so no recursion here.
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        let first = token_at(node.start_byte());
        if is_misplaced(node, &outline) {
            return Err(Fault::new(&tokens[first].span, MISPLACED));
        }
        if COMPOUNDS.contains(&node.kind()) && !node.has_error() {
            if depth + tokens[first].depth >= MAX_DEPTH {
                return Err(Fault::new(&tokens[first].span, Reason::TooDeep));
            }
            let end = token_at(node.end_byte() - 1);
            tokens[first].last = Some(end);
            tokens[first..=end].iter_mut().for_each(|t| t.depth += 1);
        }
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    // A missing token that the grammar keeps hidden has no node.
                    if tree.root_node().has_error() {
                        return Err(Fault::new(&tokens[last].span, MISPLACED));
                    }
                    return Ok(());
                }
            }
        }
    }
}

fn parse(outline: &str) -> Option<Tree> {
    PARSER.with_borrow_mut(|parser| {
        if parser.language().is_none() {
            let bash = tree_sitter_bash::LANGUAGE.into();
            parser.set_language(&bash).ok()?;
        }
        parser.parse(outline, None)
    })
}

fn is_misplaced(node: Node<'_>, outline: &str) -> bool {
    // The grammar takes a stray `fi` or `done` for a command's name or argument.
    let stray = node.kind() == "command" && outline.get(node.byte_range()) != Some("c");
    node.is_error() || node.is_missing() || stray
}

/// Gives the outline, and where each token starts in it.
fn outline(tokens: &[Token]) -> Result<(String, Vec<usize>), Fault> {
    let mut outline = String::new();
    let mut starts = Vec::with_capacity(tokens.len());
    let mut previous: Option<&Kind> = None;
    for (index, token) in tokens.iter().enumerate() {
        let needs_more = matches!(
            token.kind,
            Kind::Symbol("!" | ";;" | ";&" | ";;&") | Kind::Time(_)
        );
        if !may_follow(previous, &token.kind) || (needs_more && index + 1 == tokens.len()) {
            return Err(Fault::new(&token.span, MISPLACED));
        }
        // The shell needs no `;` in `{ (a) }`, but the grammar does.
        if token.symbol().is_some_and(closes_list) && previous.is_some_and(Kind::ends_command) {
            outline.push_str("; ");
        }
        starts.push(outline.len());
        outline.push_str(match token.kind {
            Kind::Simple(_) | Kind::Test(_) | Kind::Arithmetic(_) => "c",
            Kind::For(..) => "for w in w ;",
            Kind::Case(_) => "case w in",
            Kind::Patterns(_) => "w)",
            Kind::Function(_) => "function w",
            // These change no structure, and the grammar knows them in too few places.
            Kind::Redirect(_) | Kind::Time(_) | Kind::Symbol("!") => "",
            // They join commands just as `&&` does, but the grammar is ambiguous about pipelines,
            // which makes a long one slow.
            Kind::Symbol("|" | "|&") => "&&",
            Kind::Symbol(";&" | ";;&") => ";;",
            Kind::Symbol(symbol) => symbol,
        });
        outline.push(' ');
        previous = Some(&token.kind);
    }
    Ok((outline, starts))
}

fn closes_list(symbol: &str) -> bool {
    matches!(
        symbol,
        "then" | "elif" | "else" | "fi" | "do" | "done" | "esac" | "}"
    )
}

/// The rules on which the grammar is laxer than the shell: it accepts empty bodies, for one.
fn may_follow(previous: Option<&Kind>, next: &Kind) -> bool {
    let after_command = previous.is_some_and(Kind::ends_command);
    let after_list = after_command || matches!(previous, Some(Kind::Symbol(";" | "&")));
    match (previous, next) {
        (Some(Kind::For(..)), next) => matches!(next, Kind::Symbol("do")),
        (Some(Kind::Function(_)), next) => matches!(next, Kind::Symbol("{" | "(" | "if")),
        (Some(Kind::Case(_) | Kind::Symbol(";;" | ";&" | ";;&")), _) => true,
        (Some(Kind::Patterns(_)), Kind::Symbol(";;" | ";&" | ";;&" | "esac")) => true,
        (Some(Kind::Symbol("|" | "|&" | "!")), Kind::Symbol("!")) => false,
        (_, Kind::Symbol("in" | "]]")) => false,
        (_, Kind::Redirect(_) | Kind::Symbol(";" | "&" | "&&" | "||" | "|" | "|&")) => {
            after_command
        }
        (_, Kind::Symbol(";;" | ";&" | ";;&" | ")")) => after_list,
        (_, Kind::Symbol(symbol)) if closes_list(symbol) => after_list,
        _ => !after_command,
    }
}
