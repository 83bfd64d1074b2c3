//! One job that takes jobinit through all of its work, and the checks that every fault must pass.

use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::{Container, Outcome, Spec, binary, eventually, jobinit};

/// A daemon, a relay to freeze its group for, a process that only KILL ends, and `$CROWD` more.
const SCRIPT: &str = r#"exec 2>/dev/null
setsid "$W" watch daemon <>"$IDLE" &
"$W" watch step 2>&1 | tee log &
(trap '' TERM; note stubborn ready; exec sleep 1000) &
for ((count = 0; count < CROWD; count++)); do setsid sleep 1000 & done
until [ -e log ]; do sleep 0.01; done
exec "$W" watch command URG"#;
const FLAGS: &str = "-v --grace 10m --stop-delay 10ms --hold-while hold --termination-log report";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Pid1,
    /// Under a shell, and in one group with a neighbour.
    Subreaper,
}

pub const PLACES: [Place; 2] = [Place::Pid1, Place::Subreaper];

impl Place {
    pub fn jobinit(self, flags: &str) -> Spec {
        match self {
            Self::Pid1 => jobinit(flags),
            Self::Subreaper => jobinit(flags)
                .setup(r#""$W" watch neighbour never & await "neighbour ready""#)
                .under_a_shell(),
        }
    }

    /// For `Job::start`. Flags that are added to it come before the command.
    pub fn spec(self) -> Spec {
        self.jobinit(FLAGS)
            .flag(r#"--pre-stop=echo hook ran >>"$EVENTS""#)
            .env("JOBINIT_LINGER", "300ms")
            // With no heap in reserve, glibc has to ask the kernel as musl does.
            .env("MALLOC_TOP_PAD_", "0")
            .env("MALLOC_MMAP_THRESHOLD_", "8192")
            // An earlier run's report, long enough that the new one must cut it.
            .setup("touch hold; printf 'jobinit: %900s' >report; touch -d '1 hour ago' report")
    }
}

/// PIDs are as the test sees them, from outside the container.
pub struct Job {
    pub container: Container,
    pub init: Pid,
    place: Place,
}

impl Job {
    pub fn start(place: Place, spec: Spec) -> Self {
        let container = spec.start_words(&["bash", "-c", SCRIPT]);
        Self::when_ready(place, container, &["daemon", "step", "stubborn", "command"])
    }

    pub fn when_ready(place: Place, container: Container, names: &[&str]) -> Self {
        names.iter().for_each(|name| container.wait_for(&format!("{name} ready")));
        let first = Pid::from_raw(container.host_pid().parse().unwrap());
        let init = family(first).into_iter().find(|&pid| is_jobinit(pid)).expect("no jobinit");
        Self { container, init, place }
    }

    /// The process that was started with these words.
    #[track_caller]
    pub fn find(&self, words: &str) -> Pid {
        let first = Pid::from_raw(self.container.host_pid().parse().unwrap());
        let ending = format!(" {words} ").replace(' ', "\0");
        let matches = |&pid: &Pid| proc_file(pid, "cmdline").ends_with(&ending);
        eventually(|| family(first).into_iter().find(matches)).expect(words)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.init, signal).unwrap();
    }

    /// Has a signal forwarded, and then stops the job.
    pub fn run(self) -> Outcome {
        self.begin_stop();
        self.end_stop()
    }

    /// Returns once the stop has reached the command's group.
    pub fn begin_stop(&self) {
        self.signal(Signal::SIGWINCH);
        self.container.wait_for("command WINCH");
        self.send_term();
        self.stays_calm_until("the command's signal", || {
            let so_far = self.container.so_far();
            // Neither could get this far if it were left frozen.
            so_far.has("command TERM") && so_far.has("step done")
        });
        // On a busy machine a spin gets little CPU time, but it still never sleeps.
        self.stays_calm_until("a sleep", || status_field(self.init, "State:").starts_with('S'));
    }

    pub fn send_term(&self) {
        self.signal(Signal::SIGTERM);
        fs::remove_file(self.container.path("hold")).unwrap();
    }

    /// Ends the command, without jobinit's help, and checks the outcome.
    pub fn end_stop(self) -> Outcome {
        kill(self.find("watch command URG"), Signal::SIGURG).unwrap();
        self.stays_calm_until("the command's end", || self.container.so_far().has("command done"));
        let outcome = self.finish();
        outcome.exited(7);
        for name in ["command", "step", "daemon"] {
            let terms = outcome.of(name).iter().filter(|&&event| event == "TERM").count();
            assert!(terms <= 1, "{name} got TERM more than once{outcome}");
        }
        outcome
    }

    pub fn wait_for_exit(&self) {
        self.stays_calm_until("the init's exit", || !is_jobinit(self.init));
    }

    /// Waits for the end, and checks that the neighbour was left alone.
    pub fn finish(self) -> Outcome {
        self.wait_for_exit();
        if self.place == Place::Pid1 {
            return self.container.finish();
        }
        self.assert_untouched("neighbour");
        self.container.release()
    }

    /// A watcher cannot note KILL or STOP, so it must also answer a signal of the test's.
    pub fn assert_untouched(&self, name: &str) {
        kill(self.find(&format!("watch {name} never")), Signal::SIGSYS).unwrap();
        self.container.wait_for(&format!("{name} SYS"));
        self.container.so_far().saw(name, &["SYS"]);
    }

    /// A stop takes little CPU time. A spin takes all of it.
    #[track_caller]
    pub fn stays_calm_until(&self, what: &str, is_over: impl Fn() -> bool) {
        let (began, before) = (Instant::now(), cpu_time(self.init).unwrap_or_default());
        let mut used = Duration::ZERO;
        let ended = eventually(|| {
            thread::sleep(Duration::from_millis(10));
            used = cpu_time(self.init).map_or(used, |time| time - before);
            is_over().then_some(())
        });
        let (took, so_far) = (began.elapsed(), self.container.so_far());
        assert!(ended.is_some(), "waited in vain for {what}{so_far}");
        let allowed = took * 2 / 3 + Duration::from_millis(40);
        assert!(used <= allowed, "{used:?} of CPU in the {took:?} before {what}{so_far}");
    }
}

/// Empty once the process is gone.
pub fn proc_file(pid: Pid, name: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default()
}

pub fn status_field(pid: Pid, key: &str) -> String {
    let status = proc_file(pid, "status");
    status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default().trim().into()
}

/// False once it has exited, even if the kernel still holds it.
pub fn is_jobinit(pid: Pid) -> bool {
    fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|program| program == binary())
}

/// `root` and its descendants, parents first.
fn family(root: Pid) -> Vec<Pid> {
    let children = proc_file(root, &format!("task/{root}/children"));
    let children = children.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap()));
    [root].into_iter().chain(children.flat_map(family)).collect()
}

fn cpu_time(pid: Pid) -> Option<Duration> {
    let stat = proc_file(pid, "stat");
    let user_and_system = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    let ticks: u32 = user_and_system.map(|ticks| ticks.parse::<u32>().unwrap()).sum();
    Some(Duration::from_millis(10) * ticks)
}
