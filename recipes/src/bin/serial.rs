//! Runs commands on a serial console that is logged in, until one fails.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use exitmark::Options;
use exitmark_recipes::serial;

fn main() -> ExitCode {
    run().unwrap_or_else(|error: Box<dyn Error>| {
        eprintln!("serial: {error}");
        125.into()
    })
}

fn run() -> Result<ExitCode, Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [device, baud, commands @ ..] = args.as_slice() else {
        return Err("usage: serial DEVICE BAUD COMMAND...".into());
    };
    let baud = baud
        .parse()
        .map_err(|_| format!("{baud:?} is not a baud rate"))?;
    let shell = serial::console(device, baud, Options::new())?;
    for command in commands {
        let outcome = shell.run(command)?;
        io::stdout().write_all(outcome.bytes())?;
        if !outcome.success() {
            let code = outcome.status().code().filter(|&code| code != 0);
            return Ok(code.map_or(125, |code| code as u8).into());
        }
    }
    Ok(ExitCode::SUCCESS)
}
