//! Puts jobinit's system calls before a judge, by seccomp user notification (Linux 5.5, 64 bits).
//!
//! Every process inherits the filter, so it picks calls by address: jobinit runs with the legacy
//! memory layout, which puts its code in the lower half, and the command goes back to the usual one.

use std::ffi::c_long;
use std::mem::{offset_of, zeroed};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::sync::OnceLock;
use std::{panic, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::Pid;

use crate::harness::{Spec, eventually};
use crate::job::is_jobinit;

/// Add no flags after this.
pub fn interceptable(spec: Spec) -> Spec {
    spec.setup(r#"set -- setarch --addr-compat-layout "$@""#).flag("linux64")
}

/// Runs `scenario`, which starts one `interceptable` container. Each call that jobinit makes once it
/// has started the command waits for `judge`, and fails if that gives an error.
pub fn intercept<T: Send>(
    mut judge: impl FnMut(c_long) -> Result<(), Errno>,
    scenario: impl FnOnce() -> T + Send,
) -> T {
    let listener = OnceLock::new();
    thread::scope(|scope| {
        let named = thread::Builder::new().name(thread::current().name().unwrap_or("").into());
        let filtered = named.spawn_scoped(scope, || {
            listener.set(filter_this_thread()).unwrap();
            scenario()
        });
        let filtered = filtered.unwrap();
        let listener = eventually(|| listener.get()).expect("no seccomp listener");
        let (mut init, mut has_started) = (None, false);
        while !filtered.is_finished() {
            let Some(call) = receive(listener) else { continue };
            let (caller, number) = (Pid::from_raw(call.pid as i32), c_long::from(call.data.nr));
            if init.is_none() && is_jobinit(caller) {
                init = Some(caller);
            }
            let is_init = init == Some(caller);
            answer(listener, &call, if is_init && has_started { judge(number) } else { Ok(()) });
            has_started |= is_init && number == libc::SYS_clone;
        }
        filtered.join().unwrap_or_else(|failure| panic::resume_unwind(failure))
    })
}

fn filter_this_thread() -> OwnedFd {
    let high_word = offset_of!(libc::seccomp_data, instruction_pointer) as u32
        + if cfg!(target_endian = "little") { 4 } else { 0 };
    let half_way = (libc::syscall as *const () as u64 >> 33) as u32;
    let step = |code: u32, k, jt| libc::sock_filter { code: code as u16, jt, jf: 0, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, high_word, 0),
        step(libc::BPF_JMP | libc::BPF_JGT | libc::BPF_K, half_way, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    nix::sys::prctl::set_no_new_privs().unwrap();
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // SAFETY: `program` and its steps are live, and the kernel copies them.
    let listener = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) };
    let listener = Errno::result(listener).expect("the test needs seccomp user notification");
    // SAFETY: the descriptor is new, so nothing else owns it.
    unsafe { OwnedFd::from_raw_fd(listener as i32) }
}

/// `None` after a short wait, or if the caller has gone.
fn receive(listener: &OwnedFd) -> Option<libc::seccomp_notif> {
    let mut ready = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
    poll(&mut ready, 20u8).ok()?;
    ready[0].revents().filter(|events| events.contains(PollFlags::POLLIN))?;
    // SAFETY: the struct is plain integers.
    let mut call: libc::seccomp_notif = unsafe { zeroed() };
    // SAFETY: this ioctl fills one seccomp_notif.
    let result =
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) };
    (result == 0).then_some(call)
}

fn answer(listener: &OwnedFd, call: &libc::seccomp_notif, verdict: Result<(), Errno>) {
    let (error, flags) = match verdict {
        Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        // brk fails by returning a lower address. glibc would take an error number for a higher one.
        Err(_) if c_long::from(call.data.nr) == libc::SYS_brk => (0, 0),
        Err(error) => (-(error as i32), 0),
    };
    let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
    // SAFETY: this ioctl reads one seccomp_notif_resp. It fails harmlessly if the caller has gone.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
}
