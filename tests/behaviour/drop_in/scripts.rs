//! Puts entry-point scripts together. A seed always gives the same script.

use std::time::Duration;
use std::{fmt, mem};

use super::dice::Dice;
use super::parts::*;

const MOST_INNER_SCRIPTS: usize = 2;

#[derive(Default)]
pub struct Script {
    seed: u64,
    pub command: String,
    /// Their names and texts.
    pub files: Vec<(String, String)>,
    /// A TERM trap has no `exit`, and the foreground then goes on for ever.
    pub outlives_its_trap: bool,
    /// A script in the foreground asks to go on after its trap, with neither `exit` nor `set -e`. Under a peer
    /// only an accident keeps it from that, such as the death of its logger.
    pub asks_to_go_on: bool,
}

impl Script {
    pub fn new(seed: u64) -> Self {
        let script = Self { seed, ..Self::default() };
        let mut writer = Writer { dice: Dice(seed), script, inner_scripts: 0 };
        let mut command = writer.write("entry", Place::Entry);
        if writer.dice.says_yes(10) {
            command = format!("{} {command}", writer.dice.pick(&COMMAND_PARENTS));
        }
        Self { command, ..writer.script }
    }

    pub fn has(&self, part: &str) -> bool {
        self.lines().any(|line| line.contains(part))
    }

    /// The command, and the lines of all files.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.command.lines().chain(self.files.iter().flat_map(|(_, text)| text.lines()))
    }

    /// A script that has slept for longer is waiting for good.
    pub fn longest_timer(&self) -> Duration {
        let timers =
            [("sleep 1;", 1000), ("sleep 0.6", 600), ("sleep 0.5", 500), ("sleep 0.4", 400)];
        let longest = timers.into_iter().find(|(timer, _)| self.has(timer));
        Duration::from_millis(longest.map_or(250, |(_, milliseconds)| milliseconds))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Entry,
    /// Every script above it waits for it.
    Foreground,
    Background,
}

struct Writer {
    dice: Dice,
    script: Script,
    inner_scripts: usize,
}

impl Writer {
    /// Writes the file `name`, and returns the command that runs it.
    fn write(&mut self, name: &str, place: Place) -> String {
        let is_entry = place == Place::Entry;
        let shell = self.dice.pick(&SHELLS);
        let job_counts: &[usize] = if is_entry { &[0, 0, 1, 1, 1, 2] } else { &[0, 0, 1] };
        let jobs = 0..self.dice.pick(job_counts);
        let jobs = Vec::from_iter(jobs.map(|_| self.program(Place::Background) + " & child=$!"));
        let has_child = !jobs.is_empty();
        let foreground = self.foreground(has_child, place);

        let mut lines = Vec::new();
        let mut first_acts = Vec::new();
        if is_entry {
            lines.extend(self.logger(shell).map(String::from));
            if self.dice.says_yes(20) {
                lines.push(self.dice.pick(&DAEMONS).into());
            }
            for duty in self.duties(&foreground) {
                lines.push(duty.set_up.into());
                first_acts.push(duty.in_trap);
            }
        } else if place == Place::Foreground {
            first_acts.push(CONFIG_USE);
        }
        lines.extend(jobs);

        let (traps, goes_on) = self.traps(name, first_acts, has_child);
        let stops_on_error = self.dice.says_yes(if goes_on { 70 } else { 15 });
        for (acts, condition) in traps {
            // `kill` fails if the child has just ended, which must not decide whether a trap finishes.
            let acts = if stops_on_error { format!("set +e; {acts}; set -e") } else { acts };
            lines.push(format!("trap '{acts}' {condition}"));
        }
        lines.extend(stops_on_error.then(|| "set -e".into()));
        let never_ends = foreground.starts_with("while ") || foreground == "read line";
        self.script.outlives_its_trap |= goes_on && never_ends;
        self.script.asks_to_go_on |= place != Place::Background && goes_on && !stops_on_error;

        lines.extend([format!("note {name} ready"), foreground]);
        if is_entry && self.dice.says_yes(70) {
            lines.push("note next step".into());
        }
        let mut text = lines.join("\n");
        if self.dice.says_yes(8) {
            text = format!("{{\n{text}\n}} 2>&1 | tee all");
        }
        self.script.files.push((name.into(), format!(". ./functions\n{text}\n")));
        format!("{shell} {name}")
    }

    fn logger(&mut self, shell: &str) -> Option<&'static str> {
        let has_substitution = shell != "dash" && self.dice.says_yes(60);
        let loggers = if has_substitution { SUBSTITUTED_LOGGERS } else { FIFO_LOGGERS };
        self.dice.says_yes(35).then(|| self.dice.pick(&loggers))
    }

    fn duties(&mut self, foreground: &str) -> Vec<Duty> {
        let mut duties = Vec::new();
        if self.dice.says_yes(12) {
            duties.push(self.dice.pick(&FIFO_DUTIES));
        }
        if foreground.contains(" inner") && self.dice.says_yes(70) {
            duties.push(CONFIG_DUTY);
        }
        duties
    }

    /// The commands and the condition of each, and whether the script is still there after a TERM's trap.
    fn traps(
        &mut self,
        name: &str,
        mut first_acts: Vec<&str>,
        has_child: bool,
    ) -> (Vec<(String, &'static str)>, bool) {
        let mut traps = Vec::new();
        let mut goes_on = false;
        for &condition in self.dice.pick(&TRAP_CONDITIONS) {
            let finished = format!("note {name} {condition} trap finished");
            let mut acts = mem::take(&mut first_acts);
            acts.extend(TRAP_PARTS.map(|choices| self.dice.pick(choices)));
            acts.retain(|act| !act.is_empty() && (has_child || !act.contains("$child")));
            acts.push(&finished);
            if condition == "TERM" && self.dice.says_yes(80) {
                acts.push("exit 1");
            } else {
                goes_on |= condition.contains("TERM");
            }
            traps.push((acts.join("; "), condition));
        }
        (traps, goes_on)
    }

    fn program(&mut self, place: Place) -> String {
        let has_parent = self.dice.says_yes(25);
        let program = if self.inner_scripts < MOST_INNER_SCRIPTS && self.dice.says_yes(25) {
            self.inner_scripts += 1;
            self.write(&format!("inner{}", self.inner_scripts), place)
        } else if has_parent {
            self.dice.pick(&CHILDREN).into()
        } else if self.dice.says_yes(if place == Place::Background { 25 } else { 60 }) {
            self.dice.pick(&PIPELINES).into()
        } else {
            self.dice.pick(&PROGRAMS).into()
        };
        if has_parent { format!("{} {program}", self.dice.pick(&PARENTS)) } else { program }
    }

    fn foreground(&mut self, has_child: bool, script: Place) -> String {
        if has_child && self.dice.says_yes(50) {
            self.dice.pick(&WAITS).into()
        } else if self.dice.says_yes(75) {
            self.program(if script == Place::Entry { Place::Foreground } else { script })
        } else if script != Place::Background && self.dice.says_yes(50) {
            self.dice.pick(&READERS).into()
        } else {
            self.dice.pick(&SLEEPERS).into()
        }
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "JOBINIT_SCRIPTS={}", self.seed)
    }
}

impl fmt::Display for Script {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "--- the command: {}", self.command)?;
        self.files.iter().rev().try_for_each(|(name, text)| write!(out, "--- {name}:\n{text}"))
    }
}
