//! `put` and `get`, which copy files and folders from path to path. Most rules hold for both, so most
//! tests run in each direction.

use std::fs;
use std::path::Path;

use exitmark::{Program, Shell, Transfer, TransferErrorKind as Kind, Transport};

use crate::files::{kind, midway};
use crate::shells::{both, open, options, pipes, pty, say};
use crate::support::{names, random, settle};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Way {
    Put,
    Get,
}

impl Way {
    pub(crate) const BOTH: [Self; 2] = [Self::Put, Self::Get];

    /// Copies within `folder`, which both machines can see.
    pub(crate) fn copy(
        self,
        shell: &Shell,
        folder: &Path,
        from: &str,
        to: &str,
    ) -> exitmark::Result<u64> {
        let (from, to) = (folder.join(from), folder.join(to));
        match self {
            Self::Put => shell.put(from, Transfer::new(to).recursive(true)),
            Self::Get => shell.get(Transfer::new(from).recursive(true), to),
        }
    }
}

const MAKE_TREE: &str = r#"mkdir -p tree/empty 'tree/a b' tree/locked tree/links; cd tree
printf 'any\0bytes' >"a b/$(printf '\303\251\n\377 -*')"; echo run >run; echo key >.key; echo x >locked/x
echo long >"$(printf %0200d 7)"; echo y >links/y; ln links/y links/z; ln -s ../run links/a; ln -s /nowhere/../x links/dangling
chmod 750 run .; chmod 600 .key; chmod 500 locked; touch -t 200102030405 run empty locked .; cd .."#;

/// All that a copy of a folder must keep. Busybox makes links last, which changes their folder's time.
fn describe(shell: &Shell, folder: &str) -> String {
    let facts =
        r"find . -name links -o -type l -printf '%p %l\n' -o -printf '%p %y %m %n %Ts\n' | sort";
    let content = "find . -type f -exec md5sum {} + | sort";
    say(
        shell,
        &format!("(cd '{folder}' && export LC_ALL=C PATH=/usr/bin:/bin && {facts} && {content})"),
    )
}

#[test]
fn a_folder_keeps_its_permissions_times_links_and_names() {
    for shell in both("bash") {
        let folder = settle(&shell);
        say(&shell, MAKE_TREE);
        fs::write(folder.path().join("tree/a b/large"), random(1_000_000)).unwrap();
        let original = describe(&shell, "tree");
        for way in Way::BOTH {
            say(&shell, "mkdir existing");
            for (to, copy) in [
                ("new", "new"),
                ("existing", "existing/tree"),
                ("existing", "existing/tree"),
            ] {
                way.copy(&shell, folder.path(), "tree", to).unwrap();
                assert_eq!(
                    describe(&shell, copy).lines().count(),
                    original.lines().count()
                );
            }
            assert_eq!(describe(&shell, "new"), original, "{way:?}");
            assert_eq!(names(folder.path()), ["existing", "new", "tree"]);
            say(&shell, "chmod -R u+w existing new; rm -r existing new");
        }
        say(&shell, "chmod -R u+w tree");
    }
}

#[test]
fn a_folder_is_merged_and_a_conflict_changes_nothing() {
    let shell = pipes("sh");
    for way in Way::BOTH {
        let folder = settle(&shell);
        say(
            &shell,
            "mkdir -p tree/sub to outside; echo new >tree/a; echo new >tree/sub/b",
        );
        say(
            &shell,
            "echo old >to/a; echo kept >to/c; ln to/a alias; ln -s ../outside to/sub",
        );
        assert_eq!(
            kind(way.copy(&shell, folder.path(), "tree/.", "to")),
            Kind::NotAFolder
        );
        assert_eq!(say(&shell, "cat to/a; ls -A outside; rm to/sub"), "old\n");
        way.copy(&shell, folder.path(), "tree/.", "to").unwrap();
        assert_eq!(say(&shell, "cat alias to/sub/b to/c"), "new\nnew\nkept\n");
        assert_eq!(names(&folder.path().join("to")), ["a", "c", "sub"]);
    }
}

#[test]
fn a_folder_comes_whole_past_a_process_that_keeps_printing() {
    let shell = pty("sh");
    let folder = settle(&shell);
    say(
        &shell,
        "mkdir tree; seq 200000 >tree/a; while :; do echo noise; sleep 0.001; done &",
    );
    let mut told = Vec::new();
    let tree = Transfer::new("tree")
        .recursive(true)
        .on_progress(|done, _| told.push(done));
    let size = shell.get(tree, folder.path().join("copy")).unwrap();
    assert!(told.len() > 2 && told.last() == Some(&size), "{told:?}");
    say(&shell, "cmp tree/a copy/a");
}

#[test]
fn a_new_file_has_the_sources_permissions_and_an_old_one_keeps_all_of_its_own() {
    let shell = pipes("sh");
    for way in Way::BOTH {
        let folder = settle(&shell);
        say(
            &shell,
            "echo new >key; chmod 600 key; echo 'old and long' >old; chmod 751 old; ln old alias",
        );
        say(
            &shell,
            "echo old >single; chmod 640 single; ln -s single link; mkdir in",
        );
        say(
            &shell,
            r#"python3 -c 'import os; os.setxattr("single", "user.a", b"b")'"#,
        );
        for to in ["fresh", "old", "link", "in"] {
            assert_eq!(way.copy(&shell, folder.path(), "key", to).unwrap(), 4);
        }
        let facts = "stat -c %a fresh in/key old single; cat alias single";
        assert_eq!(
            say(&shell, facts),
            "600\n600\n751\n640\nnew\nnew\n",
            "{way:?}"
        );
        say(
            &shell,
            r#"python3 -c 'import os; os.getxattr("single", "user.a")'"#,
        );
        assert_eq!(names(folder.path()).len(), 7);
    }
}

#[test]
fn a_source_that_changes_during_a_put_leaves_the_old_file() {
    let shell = pipes("sh");
    let folder = settle(&shell);
    let source = folder.path().join("source");
    let during = |change| {
        fs::write(&source, random(6_000_000)).unwrap();
        shell.put(
            &source,
            Transfer::new("old").on_progress(midway(&shell, change)),
        )
    };
    say(&shell, "echo old >old");
    for change in [": >source", "printf xx 1<>source"] {
        assert_eq!(kind(during(change)), Kind::Changed);
        assert_eq!(say(&shell, "ls -A; cat old"), "old\nsource\nold\n");
    }
    assert_eq!(during("echo more >>source").unwrap(), 6_000_000);
}

/// A shell that sees a read-only system, with these further mounts.
fn sandbox(mounts: &[&str]) -> Program {
    let read_only = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
    (Program::new("bwrap").args(read_only).args(mounts).arg("sh")).env("TMPDIR", "/proc/none")
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_mounted_file_in_a_read_only_folder_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let [source, mounted] = ["source", "mounted"].map(|name| folder.path().join(name));
    let path = mounted.to_str().unwrap();
    for transport in [Transport::pty, Transport::pipes] {
        fs::write(&mounted, "old").unwrap();
        let shell = open(transport(sandbox(&["--bind", path, path])), options());
        for size in [1_000_000, 10] {
            fs::write(&source, random(size)).unwrap();
            shell.put(&source, &mounted).unwrap();
            assert!(fs::read(&mounted).unwrap() == random(size));
        }
        let refused = shell.put(&source, folder.path().join("new"));
        assert_eq!(kind(refused), Kind::PermissionDenied);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_full_disk_is_named_and_keeps_the_old_file() {
    let small_disk = sandbox(&["--size", "1048576", "--tmpfs", "/mnt", "--chdir", "/mnt"]);
    let shell = open(Transport::pipes(small_disk), options());
    say(&shell, "echo old >file");
    assert_eq!(
        kind(shell.upload(&random(2_000_000)[..], "file")),
        Kind::NoSpace
    );
    assert_eq!(say(&shell, "ls -A; cat file"), "file\nold\n");
    // These fit on the disk only once.
    for (size, name) in [(700_000, "new"), (900_000, "new"), (700_000, "file")] {
        shell
            .upload(&random(size)[..], Transfer::new(name).size(size as u64))
            .unwrap();
        assert_eq!(
            say(&shell, &format!("wc -c <{name}; rm {name}")).trim(),
            size.to_string()
        );
    }
}

#[test]
fn a_link_that_carries_only_seven_bits_gets_a_safe_encoding() {
    let strip = r"/usr/bin/stdbuf -o0 /usr/bin/tr '\200-\377' '\000-\177'";
    let link = Program::new("sh").args(["-c", &format!("{strip} | sh | {strip}")]);
    let shell = open(Transport::pipes(link), options());
    let folder = settle(&shell);
    fs::create_dir(folder.path().join("tree")).unwrap();
    fs::write(folder.path().join("tree/file"), random(100_000)).unwrap();
    for way in Way::BOTH {
        way.copy(&shell, folder.path(), "tree", "copy").unwrap();
        way.copy(&shell, folder.path(), "copy/file", "file")
            .unwrap();
        say(&shell, "cmp tree/file file && rm -r copy file");
    }
}
