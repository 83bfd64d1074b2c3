//! Processes that a shell cannot play. Each appends its events to the file `$EVENTS`.

#[allow(unsafe_code)]
mod forks;
mod launchers;
mod parents;
mod services;

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use signal_hook::consts::{FORBIDDEN, SIGCHLD, SIGHUP, SIGTERM};
use signal_hook::iterator::Signals;

/// Long enough for a second signal to show, were one sent.
const CLEAN_UP: Duration = Duration::from_millis(200);
/// Half of the time that a parent has to pass its signal on.
const LATE: Duration = Duration::from_millis(100);

fn note(event: &str) {
    let events = fs::OpenOptions::new().append(true).open(env::var("EVENTS").unwrap());
    events.unwrap().write_all(format!("{event}\n").as_bytes()).unwrap();
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["watch", name] => asleep(|| watch(name, Some("TERM"))),
        ["watch", name, "never"] => asleep(|| watch(name, None)),
        ["watch", name, ends_on] => asleep(|| watch(name, Some(ends_on))),
        ["watch-unreadably", name] => {
            // As ssh-agent does. Its descriptors then show only with CAP_SYS_PTRACE.
            nix::sys::prctl::set_dumpable(false).unwrap();
            watch(name, Some("TERM"));
        }
        ["careful"] => careful("careful", 100, 3),
        ["careful", "slowly"] => careful("careful", 100, 30),
        ["careful", "with-hup-pending"] => {
            SigSet::from(Signal::SIGHUP).thread_block().unwrap();
            nix::sys::signal::raise(Signal::SIGHUP).unwrap();
            careful("careful", 100, 3);
        }
        ["careful", bytes] => careful("careful", bytes.parse().unwrap(), 3),
        ["save", name, tenths] => careful(name, 100, tenths.parse().unwrap()),
        ["serve", name, ref sockets @ ..] => services::serve(name, sockets),
        ["hold-sockets", count] => services::hold_sockets(count.parse().unwrap()),
        ["console"] => services::console(),
        ["upload", file] => services::upload(file),
        ["task"] => services::task(),
        ["catch-only-int"] => services::catch_only_int(),
        ["join", ref words @ ..] => parents::join(words),
        ["stop-reading", ref words @ ..] => parents::stop_reading(words),
        ["pass-on-from-sigwait", ref words @ ..] => parents::pass_on_from_sigwait(words),
        ["await-result", ref words @ ..] => parents::await_result(words),
        ["wait-in-thread", which, ref words @ ..] => parents::wait_in_thread(which, words),
        ["kill-after", delay, ref words @ ..] => parents::kill_after(millis(delay), words),
        ["take-late", delay, ref words @ ..] => parents::take_late(millis(delay), words),
        ["pass-on-after", delay, ref words @ ..] => {
            launchers::pass_on("TERM", millis(delay), words)
        }
        ["pass-on", signal, ref words @ ..] => launchers::pass_on(signal, Duration::ZERO, words),
        ["pass-on-late", ref words @ ..] => launchers::pass_on("TERM", LATE, words),
        ["pass-on-and-exit", signal, ref words @ ..] => launchers::pass_on_and_exit(signal, words),
        ["pass-nothing", ref words @ ..] => launchers::pass_nothing(words),
        ["abandon", ref words @ ..] => launchers::abandon(words),
        ["capture", ref words @ ..] => launchers::capture(words),
        ["pool", size, ref words @ ..] => launchers::pool(size.parse().unwrap(), words),
        ["impatient", ref words @ ..] => launchers::impatient(words),
        ["on-term", ref words @ ..] => launchers::on_term(words),
        ["use-child", way, ref words @ ..] => launchers::use_child(way, words),
        ["use-forked-worker"] => forks::use_forked_worker(),
        ["stay-in-vfork"] => forks::stay_in_vfork(false),
        ["stay-in-vfork", "with-handler"] => forks::stay_in_vfork(true),
        ["start-slowly", "half-reset", ref words @ ..] => forks::start_slowly(true, words),
        ["start-slowly", ref words @ ..] => forks::start_slowly(false, words),
        ["confined", ref words @ ..] => confined(words),
        ["forward", ref words @ ..] => forward(words),
        ["over-socket", ref words @ ..] => over_socket(words),
        ["threads"] => threads(nix::unistd::pause),
        ["threads", "in-sleep"] => threads(|| _ = nix::unistd::sleep(1000)),
        ["count"] => count(),
        ["sigwait", script] => sigwait(script),
        ["lose-leader", name] => lose_leader(name.to_owned()),
        _ => panic!("unknown workload {arguments:?}"),
    }
}

fn millis(text: &str) -> Duration {
    Duration::from_millis(text.parse().unwrap())
}

/// Runs `work` in a second thread while the first sleeps. jobinit freezes a running process, which
/// would then note a CONT in some runs only.
fn asleep(work: impl FnOnce() + Send) {
    thread::scope(|scope| {
        SigSet::all().thread_block().unwrap();
        scope.spawn(|| {
            SigSet::all().thread_unblock().unwrap();
            await_state('S');
            work();
        });
    });
}

/// Waits for the first thread's state, if there is a `/proc` that shows it.
fn await_state(state: char) {
    while fs::read_to_string("/proc/self/stat").is_ok_and(|it| !it.contains(&format!(") {state} ")))
    {
        thread::yield_now();
    }
}

/// Needs exactly one TERM. It then saves for `tenths` of a second, and prints `bytes` meanwhile.
fn careful(name: &str, bytes: usize, tenths: usize) {
    let mut signals = Signals::new([SIGTERM, SIGHUP]).unwrap();
    note(&format!("{name} ready"));
    for (count, signal) in signals.forever().enumerate() {
        note(&format!("{name} {}", if signal == SIGTERM { "TERM" } else { "HUP" }));
        if count == 0 {
            let name = name.to_owned();
            thread::spawn(move || {
                let line = format!("saving{}\n", ".".repeat(bytes / tenths));
                let has_printed = (0..tenths).all(|_| {
                    thread::sleep(Duration::from_millis(100));
                    io::stdout().write_all(line.as_bytes()).is_ok()
                        && io::stderr().write_all(b"still saving\n").is_ok()
                });
                note(&format!("{name} {}", if has_printed { "saved" } else { "PIPE" }));
                exit(7);
            });
        }
    }
}

/// As make does: passes TERM on to its child after a moment, and ends when that has.
fn forward(words: &[&str]) {
    let mut signals = Signals::new([SIGTERM]).unwrap();
    let mut child = Command::new(words[0]).args(&words[1..]).spawn().unwrap();
    let pid = nix::unistd::Pid::from_raw(child.id() as i32);
    thread::spawn(move || {
        for _ in &mut signals {
            thread::sleep(Duration::from_millis(50));
            let _ = nix::sys::signal::kill(pid, Signal::SIGTERM);
        }
    });
    child.wait().unwrap();
}

/// As node does: reads its child's output from a socket pair, and has no handler.
fn over_socket(words: &[&str]) {
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let mut child =
        Command::new(words[0]).args(&words[1..]).stdout(OwnedFd::from(theirs)).spawn().unwrap();
    io::copy(&mut ours, &mut io::sink()).unwrap();
    child.wait().unwrap();
}

/// Notes each signal as `NAME TERM`. After `ends_on` it cleans up, notes `NAME done` and exits 7.
fn watch(name: &str, ends_on: Option<&str>) {
    let catchable = (1..32).filter(|number| !FORBIDDEN.contains(number) && *number != SIGCHLD);
    let mut signals = Signals::new(catchable).unwrap();
    note(&format!("{name} ready"));
    for number in &mut signals {
        let signal = Signal::try_from(number).unwrap().as_str().trim_start_matches("SIG");
        note(&format!("{name} {signal}"));
        if Some(signal) == ends_on {
            let done = format!("{name} done");
            thread::spawn(move || {
                thread::sleep(CLEAN_UP);
                note(&done);
                exit(7);
            });
        }
    }
}

/// Runs `words` without the calls for looking into other processes, which containerd's default
/// seccomp profile keeps for CAP_SYS_PTRACE.
fn confined(words: &[&str]) {
    let calls = [libc::SYS_kcmp, libc::SYS_pidfd_getfd, libc::SYS_process_madvise];
    filter(&calls, SeccompAction::Errno(libc::EPERM as u32));
    panic!("{}", launchers::command(words).exec());
}

fn filter(calls: &[i64], action: SeccompAction) {
    let rules = calls.iter().map(|&call| (call, vec![])).collect();
    let cpu = env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, action, cpu);
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

/// As Python does: acts on TERM only if it wakes the first thread, which the kernel prefers.
fn threads(wait: fn()) {
    let has_term = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGTERM, has_term.clone()).unwrap();
    for _ in 0..4 {
        thread::spawn(|| thread::sleep(Duration::MAX));
    }
    note("threads ready");
    while !has_term.load(Ordering::SeqCst) {
        wait();
    }
    note("threads done");
    exit(7);
}

/// Notes every signal by number, queued ones and SEGV too, which handlers would merge or refuse.
fn count() {
    SigSet::all().thread_block().unwrap();
    let signals = SignalFd::new(&SigSet::all()).unwrap();
    note("count ready");
    for signal in signals {
        note(&format!("count {}", signal.ssi_signo));
    }
}

/// Takes TERM with no handler in sight, starts `script` as its clean-up and exits at once.
fn sigwait(script: &str) {
    let term = SigSet::from(Signal::SIGTERM);
    term.thread_block().unwrap();
    note("sigwait ready");
    term.wait().unwrap();
    term.thread_unblock().unwrap();
    let error = Command::new("bash").args(["-c", &format!("({script}) &")]).exec();
    panic!("{error}");
}

/// Ends its first thread only, so that it shows as a zombie while it watches.
fn lose_leader(name: String) {
    thread::spawn(move || {
        await_state('Z');
        watch(&name, Some("TERM"));
    });
    // Safe Rust has no pthread_exit, so a filter ends the thread at its next getppid.
    filter(&[libc::SYS_getppid], SeccompAction::KillThread);
    let _ = nix::unistd::getppid();
}
