//! Plain text against what tmux shows, for what real programs printed on a terminal 100 columns wide.

use std::path::Path;

use exitmark::output::PlainText;

use crate::support::{eventually, tmux};

#[test]
#[ignore = "needs tmux"]
fn recordings_read_as_tmux_shows_them() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["cargo", "npm", "pip", "rich"] {
        let file = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/tmux/recordings")
            .join(name);
        let socket = folder.path().join(name);
        let play = r#"stty -opost; cat "$0"; printf '\r\nTHE END'; exec sleep 300"#;
        let start = [
            "new-session",
            "-d",
            "-x",
            "100",
            "-y",
            "24",
            "sh",
            "-c",
            play,
            file.to_str().unwrap(),
        ];
        tmux(&socket, &start);
        let pane = || tmux(&socket, &["capture-pane", "-p", "-J", "-S", "-"]);
        eventually("it has played", || pane().ends_with("THE END"));
        let shown = pane();
        tmux(&socket, &["kill-server"]);
        let lines = |text: &str| {
            text.trim_end()
                .lines()
                .map(|line| line.trim_end().to_owned())
                .collect::<Vec<_>>()
        };
        let text = PlainText::convert(&std::fs::read(file).unwrap());
        assert_eq!(
            lines(&text),
            lines(shown.trim_end_matches("THE END")),
            "{name}"
        );
        assert!(lines(&text).len() > 3);
    }
}
