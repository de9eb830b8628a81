//! A link that delays, fragments, stalls and closes at any byte.

use std::io::{self, Read, Write};
use std::time::Duration;

use exitmark::session::Failure;
use exitmark::{Error, Shell};

use crate::shells::options;
use crate::{count, random};

struct Rough<T> {
    inner: T,
    random: fastrand::Rng,
    /// It closes after this many more bytes.
    left: usize,
}

impl<T> Rough<T> {
    fn pass(
        &mut self,
        most: usize,
        io: impl FnOnce(&mut T, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
        match self.random.u32(..4000) {
            0 => std::thread::sleep(Duration::from_millis(300)),
            1..200 => std::thread::sleep(Duration::from_micros(self.random.u64(..1000))),
            _ => {}
        }
        let size = self.random.choice([1, 2, 7, 64, 4096]).unwrap();
        match size.min(most).min(self.left) {
            0 => Err(io::ErrorKind::ConnectionReset.into()),
            size => io(&mut self.inner, size).inspect(|count| self.left -= count),
        }
    }
}

impl<T: Read> Read for Rough<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pass(buffer.len(), |inner, size| inner.read(&mut buffer[..size]))
    }
}

impl<T: Write> Write for Rough<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pass(bytes.len(), |inner, size| inner.write(&bytes[..size]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

#[test]
fn every_result_is_right_or_an_error() {
    let (mut random, mut right) = (random(), 0);
    for round in 0..count(12, 400) {
        let (master, mut child) = crate::shells::portable_sh();
        // The echo of the set-up alone takes up to half of this.
        let mut limits = [random.usize(..160_000), usize::MAX];
        limits.rotate_left(usize::from(round % 6 == 0));
        let reader = Rough {
            inner: master.try_clone_reader().unwrap(),
            random: random.fork(),
            left: limits[0],
        };
        let writer = Rough {
            inner: master.take_writer().unwrap(),
            random: random.fork(),
            left: limits[1],
        };
        let shell = Shell::connect(reader, writer, options()).unwrap();
        loop {
            let (lines, code) = (random.u32(..60), random.i32(0..256));
            let expected: String = (1..=lines).map(|n| format!("{n}\n")).collect();
            match shell.run(format!("seq {lines}; (exit {code})")) {
                Ok(outcome) => assert_eq!(
                    (outcome.bytes(), outcome.status().code()),
                    (expected.as_bytes(), Some(code))
                ),
                Err(Error::NoStatus {
                    failure: Failure::Lost,
                    partial,
                    ..
                }) => {
                    break assert!(expected.starts_with(&partial.text()), "{partial:?}");
                }
                Err(_) => break assert!(shell.exit_status().is_some()),
            }
            right += 1;
        }
        let _ = child.kill();
        child.wait().unwrap();
    }
    assert!(right > 0);
    println!("{right} commands were right");
}
