//! A coding agent's shell, with a tool call on each line of stdin and its answer on stdout.
//!
//! ```text
//! run {"command": "read -p 'Go? ' word; echo $word"}
//! send {"text": "yes\n"}
//! read {"search": "y.s"}
//! ```
//!
//! With a real model, give it the tools that this prints first, and pass its calls on in the same way.

use std::io;

use exitmark::agent::{Agent, TOOLS};

fn main() -> io::Result<()> {
    for tool in TOOLS {
        eprintln!("{}: {}\n", tool.name, tool.description);
    }
    let agent = Agent::new();
    for line in io::stdin().lines() {
        let line = line?;
        let (tool, arguments) = line.split_once(' ').unwrap_or((&line, "{}"));
        match serde_json::from_str(arguments) {
            Ok(arguments) => println!("{}", agent.call(tool, arguments)),
            Err(error) => println!("[The arguments are not JSON: {error}]"),
        }
    }
    Ok(())
}
