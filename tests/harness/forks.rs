//! Children that have not yet run a program of their own. Safe Rust cannot make them.

use std::ffi::{c_int, c_void};
use std::os::unix::process::CommandExt;
use std::process::exit;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{ptr, thread};

use nix::unistd::{fork, pause};
use signal_hook::consts::{SIGHUP, SIGTERM};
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

/// Its child is busy before its `exec` until a TERM comes. The parent's handler takes that TERM, so the
/// child goes on. As a shell's does, the child may have reset another of the handlers by then.
pub fn start_slowly(resets_handler: bool, words: &[&str]) {
    let has_had_term = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGTERM, has_had_term.clone()).unwrap();
    let mut signals = Signals::new([SIGTERM, SIGHUP]).unwrap();
    let mut command = command(words);
    let work = move || {
        if resets_handler {
            // SAFETY: the default action runs no code of ours.
            unsafe { libc::signal(SIGHUP, libc::SIG_DFL) };
        }
        note("child ready");
        while !has_had_term.load(Ordering::SeqCst) {
            std::hint::spin_loop();
        }
        Ok(())
    };
    // SAFETY: the only other thread takes no lock that `note` needs: glibc's `fork` looks after
    // malloc's.
    unsafe { command.pre_exec(work) };
    thread::spawn(move || command.spawn());
    signals.forever().next();
    exit(1);
}
