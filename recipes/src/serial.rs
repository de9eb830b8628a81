//! A shell on a serial console, through `serialport`.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use exitmark::{Connection, Options, Shell};
use serialport::SerialPort;

/// How soon the device is released after the shell is closed.
const TIMEOUT: Duration = Duration::from_millis(100);

/// Opens the console on `device`, with 8 data bits, no parity, one stop bit and no flow control.
/// The link is checked, since such a line can lose or change bytes.
///
/// The console outlives the shell that this returns: dropping it does not log out.
pub fn console(device: &str, baud: u32, options: Options) -> exitmark::Result<Shell> {
    let port = serialport::new(device, baud).timeout(TIMEOUT).open();
    let port = port.map_err(io::Error::from)?;
    let reader = Line(port.try_clone().map_err(io::Error::from)?);
    let connection = Connection::new(reader, Line(port)).terminal(true);
    Shell::over(connection, options.checked(true))
}

/// A port whose time-out is no error: a quiet line has not ended.
struct Line(Box<dyn SerialPort>);

fn try_again(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::TimedOut => ErrorKind::Interrupted.into(),
        _ => error,
    }
}

impl Read for Line {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(try_again)
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(try_again)
    }

    /// The port's own waits until the last bit is sent, and fails if that takes past its time-out.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
