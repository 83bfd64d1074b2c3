//! What entry points are made of.
//!
//! Nothing has a timer before the stop, so a script that sleeps is ready for it. A clean-up's last
//! act is to note an event that ends in `finished`, `saved` or `done`.

pub const SHELLS: [&str; 4] = ["bash", "bash", "dash", "busybox ash"];

pub const FIFO_LOGGERS: [&str; 4] = [
    "mkfifo fifo; tee log <fifo & exec >fifo 2>&1",
    "mkfifo fifo; sed s/^/app:/ <fifo & exec >fifo",
    "mkfifo fifo; cat fifo & exec >fifo 2>&1",
    "mkfifo fifo; tail -f fifo & exec >fifo 2>&1",
];
/// dash has no process substitution.
pub const SUBSTITUTED_LOGGERS: [&str; 4] = [
    "exec > >(tee log) 2>&1",
    "exec > >(tee log)",
    "exec > >(sed s/^/out:/) 2> >(sed s/^/err:/ >&2)",
    r#"exec > >(while read -r line; do echo "app: $line"; done) 2>&1"#,
];

pub const DAEMONS: [&str; 4] = [
    "setsid -f sleep 1000",
    "setsid -f sleep 1000 >/dev/null 2>&1",
    "(sleep 1000 &)",
    "setsid -f $W watch daemon",
];

/// Each may run in the background or in the foreground.
pub const PROGRAMS: [&str; 7] = [
    "sleep 1000",
    "sleep 1000",
    "$W careful",
    "$W careful",
    "$W serve server tcp",
    "(trap 'note subshell finished; exit' TERM; sleep 1000 & wait)",
    r#"sh -c '. ./functions; trap "echo bye; note child finished; exit" TERM; sleep 1000'"#,
];
pub const PIPELINES: [&str; 6] = [
    "$W careful 2>&1 | tee copy",
    "$W careful | tee copy",
    "$W careful 2>&1 | cat | tee copy",
    "sleep 1000 | cat",
    "sleep 1000 2>&1 | tee copy",
    "sh -c 'setsid -f sleep 1000; sleep 1000' 2>&1 | tee copy",
];

/// Parents that are no shells. Each runs the words that follow it.
pub const PARENTS: [&str; 11] = [
    "timeout 1000",
    "flock --shared .",
    "$W pass-on-late",
    "$W pass-on TERM",
    "$W pass-on-and-exit TERM",
    "$W pass-nothing",
    "$W pool 2",
    "python3 -IS parent.py interrupted",
    "python3 -IS parent.py interrupted",
    "python3 -IS parent.py impatient",
    "python3 -IS parent.py flag",
];
/// Those that may be the container's command, above the entry point.
pub const COMMAND_PARENTS: [&str; 4] = [
    "timeout 1000",
    "python3 -IS parent.py interrupted",
    "python3 -IS parent.py impatient",
    "python3 -IS parent.py flag",
];
pub const PYTHON_PARENT: &str = include_str!("parent.py");
pub const CHILDREN: [&str; 4] = [
    "sleep 1000",
    "$W careful",
    "$W serve server tcp",
    r#"sh -c '. ./functions; trap "note quick child finished; exit" TERM; sleep 1000 & wait'"#,
];

pub const WAITS: [&str; 4] =
    ["wait", "wait $child", "wait $child; wait $child", "tail -f /dev/null & wait"];
pub const SLEEPERS: [&str; 3] = [
    "while :; do sleep 1000; done",
    "while :; do sleep 1000 & wait $!; done",
    "output=$(sleep 1000)",
];
/// Not for a script in the background, which has no input.
pub const READERS: [&str; 3] = ["read line", "while read line; do :; done", "cat"];

pub const TRAP_CONDITIONS: [&[&str]; 7] =
    [&["TERM"], &["TERM"], &["TERM"], &["EXIT"], &["EXIT"], &["TERM", "EXIT"], &["EXIT TERM"]];
/// A trap has one of each row, in this order.
pub const TRAP_PARTS: [&[&str]; 4] = [
    &["", "", "", "echo stopping", "sleep 0.05", "sleep 0.4"],
    &["", "kill $child", "kill $child", "kill $(jobs -p)", "trap : TERM; kill 0"],
    &[
        "",
        "",
        "wait",
        "wait $child",
        "wait $child",
        "sleep 1; kill -9 $child",
        "for try in 1 2 3 4 5 6 7 8; do kill -0 $child || break; sleep 0.1; done; kill -9 $child",
    ],
    &["", "", "sleep 0.1", "echo stopped"],
];

/// Something that a script sets up, and what its first trap then does with it.
#[derive(Clone, Copy)]
pub struct Duty {
    pub set_up: &'static str,
    pub in_trap: &'static str,
}

pub const FIFO_DUTIES: [Duty; 2] = [
    // The reader is on no standard descriptor, and pauses while the FIFO is full.
    Duty {
        set_up: r#"mkfifo dump; (
    trap '' TERM; exec 5<dump
    until [ "$line" = dump ]; do read -r line <&5 || exit; done
    sleep 0.6; [ $(head -c 1000000 <&5 | wc -c) = 1000000 ] && note dump saved
) & reader=$!; exec >dump"#,
        in_trap: "echo dump; head -c 1000000 /dev/zero; exec >/dev/null; wait $reader",
    },
    // A server that a message stops.
    Duty {
        set_up: "mkfifo console; (read -r line && sleep 0.1 && note console saved) <console &
server=$!; exec 6>console",
        in_trap: "echo exit >&6; wait $server",
    },
];
/// An outer script removes what the traps of the scripts in its foreground read.
pub const CONFIG_DUTY: Duty = Duty { set_up: ": >config", in_trap: "sleep 0.5; rm -f config" };
pub const CONFIG_USE: &str = "[ ! -e config ] || note config saved";
