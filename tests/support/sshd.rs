//! A real sshd for one test, on loopback. `SSHD` names another than the system's.

use std::fs;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

pub(crate) struct Sshd {
    folder: TempDir,
    port: u16,
    sessions: Arc<Mutex<Vec<(Child, TcpStream)>>>,
}

impl Sshd {
    /// Accepts a key, which `passphrase` protects unless it is empty.
    pub(crate) fn start(passphrase: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().display().to_string();
        for (name, passphrase) in [("host", ""), ("key", passphrase)] {
            let mut keygen = Command::new("ssh-keygen");
            keygen.args([
                "-q",
                "-t",
                "ed25519",
                "-N",
                passphrase,
                "-f",
                &format!("{home}/{name}"),
            ]);
            assert!(keygen.status().expect("needs ssh-keygen").success());
        }
        let config = format!(
            "HostKey {home}/host\nAuthorizedKeysFile {home}/key.pub\nStrictModes no\nUsePAM no\n\
             PasswordAuthentication no\nPermitUserRC no\nSetEnv HOME={home}\n"
        );
        fs::write(folder.path().join("config"), config).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let sessions = Arc::new(Mutex::new(Vec::new()));
        let accepted = Arc::downgrade(&sessions);
        // One sshd for each connection, as under inetd, so that the test holds the socket.
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let Some(accepted) = accepted.upgrade() else {
                    return;
                };
                socket.set_nodelay(true).unwrap();
                let end = || Stdio::from(OwnedFd::from(socket.try_clone().unwrap()));
                let mut sshd =
                    Command::new(std::env::var("SSHD").unwrap_or("/usr/sbin/sshd".into()));
                sshd.args(["-i", "-f", &format!("{home}/config")])
                    .stdin(end())
                    .stdout(end());
                accepted
                    .lock()
                    .unwrap()
                    .push((sshd.spawn().expect("needs sshd"), socket));
            }
        });
        Self {
            folder,
            port,
            sessions,
        }
    }

    /// The command line that logs in, with `flag` for or against a terminal.
    pub(crate) fn ssh(&self, flag: &str) -> String {
        format!(
            "ssh {flag} -F /dev/null -p {} -i {}/key -o IdentitiesOnly=yes -o IdentityAgent=none \
             -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR 127.0.0.1",
            self.port,
            self.folder.path().display()
        )
    }

    /// For a library: the port, the private key, and a `known_hosts` file that lists the server.
    #[allow(dead_code, reason = "only the recipes use it")]
    pub(crate) fn login(&self) -> (u16, PathBuf, PathBuf) {
        let [key, host, known] =
            ["key", "host.pub", "known"].map(|name| self.folder.path().join(name));
        let host = fs::read_to_string(host).unwrap();
        fs::write(&known, format!("[127.0.0.1]:{} {host}", self.port)).unwrap();
        (self.port, key, known)
    }

    /// The server's fingerprint, as `ssh` shows it.
    #[allow(dead_code, reason = "only the command's tests use it")]
    pub(crate) fn fingerprint(&self) -> String {
        let mut keygen = Command::new("ssh-keygen");
        keygen.arg("-lf").arg(self.folder.path().join("host.pub"));
        let line = String::from_utf8(keygen.output().unwrap().stdout).unwrap();
        line.split(' ').nth(1).unwrap().to_owned()
    }

    pub(crate) fn cut_connections(&self) {
        for (mut sshd, socket) in self.sessions.lock().unwrap().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
            sshd.wait().unwrap();
        }
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.cut_connections();
        self.sessions = Arc::default();
        // Wakes the accepting thread, which then ends.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
