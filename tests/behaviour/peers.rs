//! The same cases on Debian's dumb-init, tini and catatonit, and on jobinit under their names.

use std::fmt::Debug;

use crate::harness::{Container, Spec, jobinit};

const PEERS: [&str; 3] = ["dumb-init", "tini", "catatonit"];

/// Runs `case` on both, and returns what they agree on.
#[track_caller]
fn compare<T: PartialEq + Debug>(name: &str, flags: &str, case: impl Fn(Spec) -> T) -> T {
    let theirs = case(jobinit(flags).peer(&format!("/usr/bin/{name}")));
    assert_eq!(case(jobinit(flags).named(name)), theirs, "for {name} {flags}");
    theirs
}

/// Flags and a variable that choose whom the signals reach.
const VARIANTS: [(&str, &str, [&str; 2]); 11] = [
    ("dumb-init", "", ["_", ""]),
    ("dumb-init", "-c", ["_", ""]),
    ("dumb-init", "--single", ["_", ""]),
    ("dumb-init", "", ["DUMB_INIT_SETSID", "0"]),
    ("dumb-init", "", ["DUMB_INIT_SETSID", "no"]),
    ("dumb-init", "-r 10:2 --rewrite=1:0 -r15:3", ["_", ""]),
    ("tini", "", ["_", ""]),
    ("tini", "-g", ["_", ""]),
    ("tini", "", ["TINI_KILL_PROCESS_GROUP", "0"]),
    ("catatonit", "", ["_", ""]),
    ("catatonit", "-g", ["_", ""]),
];

/// What the watchers have seen, in any order, once a last signal has passed through each.
fn settle(container: &Container, names: &[&str]) -> Vec<String> {
    for name in names {
        container.exec_and_wait(&format!("kill -PWR $(<{name}.pid)"));
        container.wait_for(&format!("{name} PWR"));
    }
    let mut events = container.so_far().events;
    events.sort();
    events
}

#[test]
#[ignore = "needs Debian's dumb-init, tini and catatonit"]
fn flags_and_exit_statuses_agree() {
    let common = "-h | --version | --bogus true | -x true | | -- | true | -- false | nowhere | /usr | ./plain | ./script | -- ./crlf | -- sh dies | echo -- a";
    let own = [
        "-V | --help | --he | --vers | --verb true | --ver true | -cv true | -c -c true | echo -v | -r | -r 15 true | -r 15: true | -r 0:1 true | -r 32:1 true | -r 1:32 true | -r TERM:INT true | -r 9:1 true | -r 15:0 true | --rew 1:2 true | --grace 1 true",
        "-s true | -sgw true | -vvv false | -l | -e 1 false | -e 2 -e 139 -- sh dies | -e 300 true | -e x true | -p SIGTERM true | -p BOGUS true | -P",
        "-V | -g true | -L | -s true",
    ];
    for (name, own) in PEERS.into_iter().zip(own) {
        for line in common.split('|').chain(own.split('|')) {
            let words: Vec<_> = line.split_whitespace().collect();
            compare(name, &words.join(" "), |spec| {
                let spec = spec.file("plain", "", 0o644).file("script", "echo ran", 0o755);
                let outcome = spec
                    .file("crlf", "#!/bin/sh\r\n", 0o755)
                    .file("dies", "kill -SEGV $$", 0o644)
                    .run_words(&[]);
                let is_wording =
                    outcome.status != Some(0) || words.len() == 1 && words[0].starts_with('-');
                let failure_line = outcome
                    .stderr
                    .lines()
                    .find(|line| line.starts_with("[dumb-init] ") && outcome.status == Some(2));
                (
                    outcome.status,
                    (!is_wording).then(|| outcome.stdout.clone()),
                    failure_line.map(str::to_owned),
                )
            });
        }
    }
}

#[test]
#[ignore = "needs Debian's dumb-init, tini and catatonit"]
fn the_commands_group_session_and_terminal_agree() {
    let script = "read -r pid _ _ _ group session _ foreground _ </proc/$$/stat
                  note place $((group == pid)) $((session == pid)) $((foreground == group))";
    for (name, flags, [variable, value]) in VARIANTS {
        let place = compare(name, flags, |spec| {
            spec.env(variable, value).terminal().run(script).of("place").concat()
        });
        assert!(place.ends_with('1'), "{name} {flags} left the command in the background");
    }
}

#[test]
#[ignore = "needs Debian's dumb-init, tini and catatonit"]
fn forwarding_and_rewriting_agree() {
    let script =
        "$W watch child never & echo $! >child.pid; echo $$ >job.pid; exec $W watch job never";
    for (name, flags, [variable, value]) in VARIANTS {
        compare(name, flags, |spec| {
            let container = spec.env(variable, value).under_a_shell().start(script);
            container.wait_for("job ready");
            container.wait_for("child ready");
            for signal in ["HUP", "USR1", "TERM", "WINCH"] {
                container.signal_init(signal);
            }
            container.wait_for("job WINCH");
            settle(&container, &["job", "child"])
        });
    }
}

#[test]
#[ignore = "needs Debian's dumb-init, tini and catatonit"]
fn what_is_left_after_the_command_agrees() {
    let script = "$W watch child never & echo $! >child.pid; setsid $W watch daemon never & echo $! >daemon.pid
                  await 'child ready'; await 'daemon ready'";
    for (name, flags, [variable, value]) in VARIANTS {
        compare(name, flags, |spec| {
            let container = spec.env(variable, value).under_a_shell().start(script);
            container.wait_for("init exited 0");
            settle(&container, &["child", "daemon"])
        });
    }
}

#[test]
#[ignore = "needs Debian's dumb-init, tini and catatonit"]
fn being_a_subreaper_and_passing_on_ignored_signals_agree() {
    let script =
        "(sleep 1000 & echo $! >pid); grep -c PPid:.$PPID$ /proc/$(<pid)/status; trap -p HUP";
    let cases = [
        ("dumb-init", "", "_"),
        ("tini", "", "_"),
        ("tini", "-s", "_"),
        ("tini", "", "TINI_SUBREAPER"),
        ("catatonit", "", "_"),
    ];
    let seen = cases.map(|(name, flags, variable)| {
        compare(name, flags, |spec| {
            spec.env(variable, "1").launcher(r#"trap '' HUP; "$@"; exit"#).run(script).stdout
        })
    });
    assert_eq!(seen.map(|output| output.starts_with('1')), [false, false, true, true, true]);
}

#[test]
#[ignore = "needs Debian's dumb-init, tini and catatonit"]
fn the_commands_blocked_and_ignored_signals_agree() {
    let inherited = "--block-signal=USR1,TERM,SEGV,40 --ignore-signal=HUP,PIPE,TTIN";
    for (name, inherited) in PEERS.into_iter().flat_map(|name| [(name, ""), (name, inherited)]) {
        let seen = compare(name, "", |spec| {
            let spec = spec.launcher(&format!(r#"env {inherited} "$@"; exit"#));
            let outcome =
                spec.run_words(&["--", "grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]);
            // Test runners differ in whether they leave the C library's 32 and 33 ignored.
            let mask = |line: &str| u64::from_str_radix(&line[8..], 16).unwrap() & !(3 << 31);
            outcome.stdout.lines().map(mask).collect::<Vec<_>>()
        });
        assert_eq!(seen.len(), 2);
    }
}

#[test]
#[ignore = "needs Debian's dumb-init, tini and catatonit"]
fn dumb_inits_job_control_agrees() {
    for (flags, signal) in
        [("", "TSTP"), ("", "TTIN"), ("", "TTOU"), ("-c", "TSTP"), ("-r 20:1", "TSTP")]
    {
        compare("dumb-init", flags, |spec| {
            let container = spec.under_a_shell().start("echo $$ >job.pid; exec $W watch job");
            container.wait_for("job ready");
            container.signal_init(signal);
            container.wait_for_success("grep -q 'State:.T' /proc/$(<init.pid)/status");
            match flags {
                "" => container.wait_for_success("grep -q 'State:.T' /proc/$(<job.pid)/status"),
                _ => container.wait_until("the signal", |so_far| !so_far.of("job").is_empty()),
            }
            container.signal_init("CONT");
            container.wait_for("job CONT");
            settle(&container, &["job"])
        });
    }
}
