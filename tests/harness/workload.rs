//! Processes that a shell cannot play. Each appends its events to the file `$EVENTS`.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};
use std::time::Duration;
use std::{env, fs, thread};

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use signal_hook::consts::{FORBIDDEN, SIGCHLD};
use signal_hook::iterator::Signals;

/// Long enough for a second signal to show, were one sent.
const CLEAN_UP: Duration = Duration::from_millis(200);

fn note(event: &str) {
    let events = fs::OpenOptions::new().append(true).open(env::var("EVENTS").unwrap());
    events.unwrap().write_all(format!("{event}\n").as_bytes()).unwrap();
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["watch", name] => watch(name, Some("TERM")),
        ["watch", name, "never"] => watch(name, None),
        ["watch", name, ends_on] => watch(name, Some(ends_on)),
        ["count"] => count(),
        ["sigwait", script] => sigwait(script),
        ["lose-leader", name] => lose_leader(name.to_owned()),
        _ => panic!("unknown workload {arguments:?}"),
    }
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
        while !fs::read_to_string("/proc/self/stat").unwrap().contains(") Z ") {
            thread::yield_now();
        }
        watch(&name, Some("TERM"));
    });
    // Safe Rust has no pthread_exit, so a filter ends the thread at its next getppid.
    let rules = [(libc::SYS_getppid, vec![])].into();
    let cpu = env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::KillThread, cpu);
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
    let _ = nix::unistd::getppid();
}
