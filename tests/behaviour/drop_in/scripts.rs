//! Entry-point scripts, made of the usual parts. A seed always gives the same script.
//!
//! A trap notes `NAME finished` as its last act. No part has a timer of over 0.1 s but those
//! that never run out, so a script that has slept for much longer is waiting for good.

use std::fmt;

const SHELLS: [&str; 4] = ["bash", "bash", "dash", "busybox ash"];

const FIFO_LOGGERS: [&str; 4] = [
    "mkfifo fifo; tee log <fifo & exec >fifo 2>&1",
    "mkfifo fifo; sed s/^/app:/ <fifo & exec >fifo",
    "mkfifo fifo; cat fifo & exec >fifo 2>&1",
    "mkfifo fifo; tail -f fifo & exec >fifo 2>&1",
];
/// dash has no process substitution.
const SUBSTITUTED_LOGGERS: [&str; 4] = [
    "exec > >(tee log) 2>&1",
    "exec > >(tee log)",
    "exec > >(sed s/^/out:/) 2> >(sed s/^/err:/ >&2)",
    r#"exec > >(while read -r line; do echo "app: $line"; done) 2>&1"#,
];

const DAEMONS: [&str; 4] = [
    "setsid -f sleep 1000",
    "setsid -f sleep 1000 >/dev/null 2>&1",
    "(sleep 1000 &)",
    "setsid -f $W watch daemon",
];

/// Each may run in the background or in the foreground.
const PROGRAMS: [&str; 11] = [
    "sleep 1000",
    "sleep 1000",
    "$W careful",
    "$W careful",
    "$W careful 2>&1 | tee copy",
    "sleep 1000 | cat",
    "$W forward $W careful",
    "timeout 1000 $W careful",
    "(trap 'note subshell finished; exit' TERM; sleep 1000 & wait)",
    r#"sh -c '. ./functions; trap "echo bye; note child finished; exit" TERM; sleep 1000'"#,
    "sh -c 'setsid -f sleep 1000; sleep 1000' 2>&1 | tee copy",
];
const WAITS: [&str; 4] = ["wait", "wait $child", "wait $child; wait $child", "read line"];
const OTHER_FOREGROUNDS: [&str; 6] = [
    "read line",
    "while read line; do :; done",
    "while :; do sleep 1000; done",
    "while :; do sleep 1000 & wait $!; done",
    "output=$(sleep 1000)",
    "cat",
];

/// A trap has one of each row, in this order.
const TRAP_PARTS: [&[&str]; 4] = [
    &["", "", "echo stopping", "sleep 0.05"],
    &["", "kill $child", "kill $child", "kill $(jobs -p)", "trap : TERM; kill 0"],
    &["", "wait", "wait $child"],
    &["", "", "sleep 0.1", "echo stopped"],
];

pub struct Script {
    pub seed: u64,
    pub shell: &'static str,
    pub text: String,
}

impl Script {
    /// Whether its TERM trap has no `exit`, and its foreground then goes on for ever.
    pub fn outlives_its_trap(&self) -> bool {
        let goes_on = self.text.contains("\nwhile ") || self.text.contains("\nread line");
        goes_on && self.text.contains("TERM trap finished' TERM")
    }

    pub fn new(seed: u64) -> Self {
        let mut dice = Dice(seed);
        let shell = dice.pick(&SHELLS);
        let mut lines = Vec::new();
        if dice.says_yes(50) {
            let has_substitution = shell != "dash" && dice.says_yes(60);
            let loggers = if has_substitution { SUBSTITUTED_LOGGERS } else { FIFO_LOGGERS };
            lines.push(dice.pick(&loggers).to_owned());
        }
        if dice.says_yes(25) {
            lines.push(dice.pick(&DAEMONS).to_owned());
        }
        let background_jobs = dice.pick(&[0, 1, 1, 1, 2]);
        for _ in 0..background_jobs {
            lines.push(format!("{} & child=$!", dice.pick(&PROGRAMS)));
        }
        let traps: [&[&str]; 5] = [&["TERM"], &["TERM"], &["TERM"], &["EXIT"], &["TERM", "EXIT"]];
        for condition in dice.pick(&traps) {
            lines.push(trap(&mut dice, condition, background_jobs > 0));
        }
        lines.push("note script ready".into());
        lines.push(foreground(&mut dice, background_jobs > 0).into());

        let mut text = lines.join("\n");
        if dice.says_yes(10) {
            text = format!("{{\n{text}\n}} 2>&1 | tee all");
        }
        Self { seed, shell, text: format!(". ./functions\n{text}\n") }
    }
}

fn trap(dice: &mut Dice, condition: &str, has_child: bool) -> String {
    let finished = format!("note {condition} trap finished");
    let mut parts = Vec::from(TRAP_PARTS.map(|choices| dice.pick(choices)));
    parts.retain(|part| !part.is_empty() && (has_child || !part.contains("$child")));
    parts.push(&finished);
    if condition == "TERM" && dice.says_yes(80) {
        parts.push("exit 1");
    }
    format!("trap '{}' {condition}", parts.join("; "))
}

fn foreground(dice: &mut Dice, has_child: bool) -> &'static str {
    if has_child && dice.says_yes(50) {
        dice.pick(&WAITS)
    } else if dice.says_yes(50) {
        dice.pick(&PROGRAMS)
    } else {
        dice.pick(&OTHER_FOREGROUNDS)
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "seed {}", self.seed)
    }
}

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % sides as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll(choices.len())]
    }

    fn says_yes(&mut self, percent: usize) -> bool {
        self.roll(100) < percent
    }
}
