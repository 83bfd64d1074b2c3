//! Children that have not yet run a program of their own. Safe Rust cannot make them.

use std::ffi::{c_int, c_void};
use std::os::unix::process::CommandExt;
use std::process::exit;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use nix::unistd::{fork, pause};
use signal_hook::consts::SIGTERM;
use signal_hook::iterator::Signals;

use crate::launchers::{clean_up_slowly, command};
use crate::{note, watch};

/// As gunicorn does: its worker is a copy of itself.
pub fn use_forked_worker() {
    // SAFETY: there is one thread.
    if unsafe { fork() }.unwrap().is_child() {
        return watch("child", Some("TERM"));
    }
    clean_up_slowly(Signals::new([SIGTERM]).unwrap());
}

/// Stays inside `vfork`, since its child never gets to `exec`.
pub fn stay_in_vfork(has_handler: bool) {
    extern "C" fn child(_: *mut c_void) -> c_int {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(SIGTERM, libc::SIG_DFL) };
        note("child ready");
        loop {
            pause();
        }
    }
    let _handler = has_handler.then(|| Signals::new([SIGTERM]).unwrap());
    let mut stack = vec![0u128; 1 << 14];
    let top = stack.as_mut_ptr_range().end.cast();
    // SAFETY: there is one thread, and with no CLONE_VM the child has its own copy of the stack.
    unsafe { libc::clone(child, top, libc::CLONE_VFORK | libc::SIGCHLD, ptr::null_mut()) };
}

/// Starts children until TERM ends it. Each works for 10 ms before its `exec`, and until then has
/// the parent's handler, which does nothing for it.
pub fn start_slowly(words: &[&str]) {
    let mut signals = Signals::new([SIGTERM]).unwrap();
    let work = || {
        let began = Instant::now();
        while began.elapsed() < Duration::from_millis(10) {}
        Ok(())
    };
    let mut command = command(words);
    // SAFETY: reading the clock is safe after a fork.
    unsafe { command.pre_exec(work) };
    thread::spawn(move || {
        while command.spawn().is_ok() {}
        note("launcher failed");
    });
    note("launcher ready");
    signals.forever().next();
    exit(1);
}
