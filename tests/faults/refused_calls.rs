//! Each system call that jobinit makes once the command runs, refused in turn. The calls are taken
//! from a trace of the binary, so a new one cannot be missed.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use nix::errno::Errno;
use nix::sys::signal::Signal;

use crate::harness::{Outcome, side_by_side};
use crate::intercept::{intercept, interceptable};
use crate::job::{Job, Place};

type Calls = BTreeSet<&'static str>;

/// An init can do nothing without these.
const NEVER_REFUSED: [&str; 3] = ["rt_sigtimedwait", "wait4", "exit_group"];
/// Both builds make these. If one goes missing, the job has stopped reaching it.
const EXPECTED: &str = "chdir close close_range ftruncate getdents64 kill lseek openat \
                        pidfd_open ppoll pread64 prlimit64 pwritev2 read readlinkat sendto \
                        signalfd4 statx write";

fn name(number: std::ffi::c_long) -> &'static str {
    macro_rules! look_up {
        ($($call:ident)*) => {
            match number {
                $(libc::$call => return &stringify!($call)["SYS_".len()..],)*
                _ => {}
            }
        };
    }
    look_up!(SYS_brk SYS_chdir SYS_clock_gettime SYS_clone SYS_close SYS_close_range SYS_exit_group
        SYS_faccessat SYS_fcntl SYS_fstat SYS_ftruncate SYS_getdents64 SYS_ioctl SYS_kill SYS_lseek
        SYS_pidfd_open SYS_signalfd4 SYS_tgkill
        SYS_madvise SYS_mmap SYS_mprotect SYS_mremap SYS_munmap SYS_newfstatat SYS_openat SYS_ppoll
        SYS_pread64 SYS_prlimit64 SYS_pwritev2 SYS_read SYS_readlinkat SYS_rt_sigprocmask
        SYS_rt_sigtimedwait SYS_sendto SYS_statx SYS_wait4 SYS_waitid SYS_write);
    #[cfg(target_arch = "x86_64")]
    look_up!(SYS_access SYS_fork SYS_getrlimit SYS_gettimeofday SYS_open SYS_poll SYS_setrlimit);
    format!("system call {number}").leak()
}

/// Runs the job with `refused` failing, and returns the other calls that could be refused.
fn run(place: Place, linger: &str, refused: &Calls, error: Errno) -> (Calls, Outcome) {
    let (mut made, mut wake_ups, refused_kills) = (Calls::new(), 0, AtomicUsize::new(0));
    let judge = |number| {
        let call = name(number);
        made.insert(call);
        wake_ups += u128::from(call == "rt_sigtimedwait");
        if !refused.contains(call) {
            return Ok(());
        }
        refused_kills.fetch_add((call == "kill").into(), Relaxed);
        Err(error)
    };
    let began = Instant::now();
    let outcome = intercept(judge, || {
        let job = Job::start(place, interceptable(place.spec().env("JOBINIT_LINGER", linger)));
        if !refused.contains("kill") {
            return job.run();
        }
        job.signal(Signal::SIGWINCH);
        job.send_term();
        job.stays_calm_until("the command's signal", || refused_kills.load(Relaxed) > 1);
        job.end_stop()
    });
    let took = began.elapsed();
    assert!(wake_ups < 100 + took.as_millis() / 4, "{wake_ups} wake-ups in {took:?}{outcome}");
    // Of several, one refusal can keep jobinit from getting to another.
    assert!(refused.is_empty() || !made.is_disjoint(refused), "nothing was refused{outcome}");
    made.retain(|call| !NEVER_REFUSED.contains(call));
    (made, outcome)
}

/// The calls of a run with no fault, which is checked to go through all of jobinit's work.
fn trace(place: Place) -> Calls {
    let (calls, outcome) = run(place, "3s", &Calls::new(), Errno::EPERM);
    outcome
        .in_order(&["command WINCH", "hook ran", "command TERM", "command done", "daemon TERM"])
        .wrote("report", &["command exited 7", "killed at the 3s deadline: sleep"]);
    for line in ["sending SIGSTOP", "sending SIGKILL", "jobinit: killed at the 3s deadline"] {
        assert!(outcome.stderr.contains(line), "expected {line:?}{outcome}");
    }
    let missing: Vec<_> = EXPECTED.split(' ').filter(|call| !calls.contains(call)).collect();
    assert!(missing.is_empty(), "jobinit no longer makes {missing:?}, only {calls:?}");
    calls
}

/// Each call alone, then all at once. A call that shows only as a fallback is refused in the next
/// round, along with those that led to it.
fn refuse_in_turn(place: Place, error: Errno) {
    let calls = trace(place);
    let mut all_but_kill = calls.clone();
    all_but_kill.remove("kill");
    let mut round = Vec::from_iter(calls.iter().map(|&call| Calls::from([call])));
    round.extend([all_but_kill, calls.clone()]);
    let known = Mutex::new(calls);
    while !round.is_empty() {
        let next_round = Mutex::new(Vec::new());
        side_by_side(round, |refused| {
            let (made, _) = run(place, "300ms", &refused, error);
            for call in made.iter().filter(|call| known.lock().unwrap().insert(call)) {
                next_round.lock().unwrap().push(&refused | &Calls::from([*call]));
            }
        });
        round = next_round.into_inner().unwrap();
    }
    println!("refused with {error}: {:?}", known.into_inner().unwrap());
}

#[test]
fn pid_1_outlasts_each_call_being_forbidden() {
    refuse_in_turn(Place::Pid1, Errno::EPERM);
}

#[test]
fn a_subreaper_outlasts_each_call_being_forbidden() {
    refuse_in_turn(Place::Subreaper, Errno::EPERM);
}

#[test]
fn pid_1_outlasts_each_call_being_unknown_to_the_kernel() {
    refuse_in_turn(Place::Pid1, Errno::ENOSYS);
}

/// AppArmor and SELinux refuse a signal with EACCES, to any user.
#[test]
fn a_process_whose_signal_is_refused_does_not_hold_the_pod() {
    side_by_side([Errno::EPERM, Errno::EACCES], |error| {
        let judge = |call| if call == libc::SYS_kill { Err(error) } else { Ok(()) };
        let outcome = intercept(judge, || {
            let spec = interceptable(Place::Pid1.jobinit("--grace 10m"));
            let script = r#"setsid "$W" watch daemon & exec "$W" watch command URG"#;
            let container = spec.start_words(&["bash", "-c", script]);
            let job = Job::when_ready(Place::Pid1, container, &["daemon", "command"]);
            job.signal(Signal::SIGTERM);
            job.end_stop()
        });
        assert!(outcome.stderr.contains("its signal was refused"), "{outcome}");
    });
}
