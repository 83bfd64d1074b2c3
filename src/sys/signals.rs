//! Blocking, waiting for and sending signals. The C libraries hide 32 to 34 from their own
//! wrappers, hence the raw system calls.

use std::mem::{MaybeUninit, size_of};
use std::os::fd::OwnedFd;
use std::ptr;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::time::TimeSpec;

use super::pid::own_pid;
use super::{Pid, Signal, SignalSet, Target};

const KERNEL_SET_SIZE: usize = size_of::<u64>();
/// Far enough, and it fits a 32-bit `time_t`.
pub const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy)]
pub struct Received {
    pub signal: Signal,
    /// `None` if the kernel raised it, 0 if the sender is outside the PID namespace.
    pub sender: Option<Pid>,
    /// It was sent with `kill`, as a runtime does it, and not queued.
    pub is_from_kill: bool,
}

/// Returns the inherited mask.
pub fn block_all() -> SignalSet {
    set_mask(SignalSet::ALL)
}

/// Returns the previous mask.
pub fn set_mask(mask: SignalSet) -> SignalSet {
    let mut previous = 0u64;
    let (new, old) = (&raw const mask.0, &raw mut previous);
    // SAFETY: both pointers are to live sets of the size given.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, new, old, KERNEL_SET_SIZE)
    };
    SignalSet(previous)
}

pub fn reset_to_default(signal: Signal) {
    let (default, no_old) = ([0u64; 4], ptr::null_mut::<u8>());
    let (number, new) = (signal.number(), default.as_ptr());
    // SAFETY: the kernel's sigaction is at most 32 bytes, and all zeroes mean SIG_DFL.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, number, new, no_old, KERNEL_SET_SIZE) };
}

/// Takes one pending signal of `wanted`. Fails with EAGAIN once `timeout` has passed.
pub fn wait(wanted: SignalSet, timeout: Option<Duration>) -> Result<Received, Errno> {
    let mut set = [0u64; size_of::<libc::sigset_t>() / KERNEL_SET_SIZE];
    set[0] = wanted.0;
    let timeout = timeout.map(|time| TimeSpec::from_duration(time.min(LONGEST_WAIT)));
    let timeout = timeout.as_ref().map_or(ptr::null(), |time| time.as_ref());
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: `set` has a sigset_t's size and alignment; the other two are live or null.
    let number = unsafe { libc::sigtimedwait(set.as_ptr().cast(), info.as_mut_ptr(), timeout) };
    let signal = Signal::new(Errno::result(number)?).ok_or(Errno::EINVAL)?;
    // SAFETY: a siginfo_t is plain integers, and this one began as zeroes.
    let info = unsafe { info.assume_init() };
    // SAFETY: so any member of its union can be read; this one is used only where it is set.
    let pid = unsafe { info.si_pid() };
    let sender = (info.si_code <= libc::SI_USER).then_some(pid);
    Ok(Received { signal, sender, is_from_kill: info.si_code == libc::SI_USER })
}

/// A descriptor that is readable while any signal is pending.
pub fn descriptor() -> Result<OwnedFd, Errno> {
    let (all, flags) = (&SignalSet::ALL.0 as *const u64, libc::SFD_CLOEXEC);
    // SAFETY: `all` points to a constant set of the size given.
    let result = unsafe { libc::syscall(libc::SYS_signalfd4, -1, all, KERNEL_SET_SIZE, flags) };
    // SAFETY: the call gives a new descriptor.
    unsafe { super::files::adopt(result) }
}

/// Sends `signal`, or with `None` only checks that it could. This is the one `kill` aimed at
/// others, and it refuses the numbers that would reach further than the target says.
pub fn send(target: Target, signal: Option<Signal>) -> Result<(), Errno> {
    let pid = match target {
        Target::Process(pid @ 2..) => pid,
        Target::Group(group @ 2..) => -group,
        Target::Everyone if own_pid() == 1 => -1,
        _ => return Err(Errno::EINVAL),
    };
    kill(pid, signal.map_or(0, Signal::number))
}

pub fn send_to_first_thread(pid: Pid, signal: Signal) -> Result<(), Errno> {
    // SAFETY: tgkill takes three integers, and refuses any PID that is not positive.
    Errno::result(unsafe { libc::syscall(libc::SYS_tgkill, pid, pid, signal.number()) }).map(drop)
}

pub fn raise(signal: Signal) {
    if let pid @ 1.. = own_pid() {
        let _ = kill(pid, signal.number());
    }
}

pub fn set_parent_death_signal(signal: Signal) -> Result<(), Errno> {
    // SAFETY: this prctl takes one integer.
    Errno::result(unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal.number() as libc::c_ulong) })
        .map(drop)
}

fn kill(pid: Pid, number: i32) -> Result<(), Errno> {
    // SAFETY: kill takes two integers.
    Errno::result(unsafe { libc::kill(pid, number) }).map(drop)
}
