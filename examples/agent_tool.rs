//! The shell tool that a coding agent needs: a call per line of JSON, and an answer to each.
//!
//! ```text
//! {"run": "cargo test", "seconds": 5}    start a command, and wait that long at most
//! {"type": "y\n"}                        type into it
//! {"interrupt": true}                    stop it
//! {}                                     wait some more
//! ```

use std::error::Error;
use std::io::{self, BufRead, Write};
use std::time::Duration;

use exitmark::{Command, Options, Program, Running, Shell, State, Transport};
use serde_json::{Value, json};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    run: Option<String>,
    r#type: Option<String>,
    #[serde(default)]
    interrupt: bool,
    seconds: Option<f64>,
}

fn answer(
    shell: &Shell,
    current: &mut Option<Running>,
    line: &[u8],
) -> Result<Value, Box<dyn Error>> {
    let call: Call = serde_json::from_str(str::from_utf8(line)?.trim_start_matches('\u{feff}'))?;
    let limit = Duration::try_from_secs_f64(call.seconds.unwrap_or(10.0))?;
    let running = match (call.run, &mut *current) {
        (Some(text), None) => current.insert(shell.start(Command::new(text))?),
        (None, Some(running)) => running,
        (Some(_), Some(_)) => {
            return Err("a command is still running: wait, type or interrupt".into());
        }
        (None, None) => return Err("no command is running".into()),
    };
    if let Some(keys) = call.r#type {
        running.send(keys)?;
    }
    if call.interrupt {
        running.interrupt();
    }
    let state = running.wait_timeout(limit);
    let output = running.take_output().text();
    current.take_if(|_| matches!(state, Ok(State::Finished(_)) | Err(_)));
    Ok(match state? {
        State::Finished(outcome) => json!({
            "state": "finished",
            "exitCode": outcome.status().code(),
            "shellRestarted": outcome.restarted(),
            "output": output,
        }),
        State::AwaitingInput(prompt) => json!({
            "state": "waiting-for-input",
            "prompt": prompt.text(),
            "secret": prompt.is_secret(),
            "output": output,
        }),
        _ => json!({ "state": "running", "output": output }),
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let options = Options::new().capture_limit(16 * 1024).restart(true);
    let shell = Shell::open(
        Transport::pty(Program::default_shell()).size(200, 50),
        options,
    )?;
    let mut current = None;
    for line in io::stdin().lock().split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() {
            let reply = answer(&shell, &mut current, &line);
            let reply = reply.unwrap_or_else(|error| json!({ "error": error.to_string() }));
            writeln!(io::stdout(), "{reply}")?;
        }
    }
    Ok(())
}
