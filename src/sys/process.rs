//! Starting and reaping processes.

use std::ffi::{CStr, c_int, c_void};
use std::fmt;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering};

use nix::errno::Errno;
use nix::sys::resource::{Resource, setrlimit};
use nix::unistd::ForkResult;

pub use super::pid::own_pid;
use super::{Pid, Signal, SignalSet, signals};

/// How a process ended. nix's `waitpid` loses the status of one that a real-time signal ended.
#[derive(Clone, Copy)]
pub struct Status(c_int);

impl Status {
    pub const KILLED: Self = Self(libc::SIGKILL);

    pub fn signal(self) -> Option<Signal> {
        Signal::new(libc::WTERMSIG(self.0)).filter(|_| libc::WIFSIGNALED(self.0))
    }

    /// As a shell gives it: 128+N for signal N.
    pub fn code(self) -> i32 {
        self.signal().map_or(libc::WEXITSTATUS(self.0), |signal| 128 + signal.number())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "exited {}", self.code())?;
        self.signal().map_or(Ok(()), |signal| write!(out, " ({signal})"))
    }
}

/// Runs `child` in a new process that borrows this one's memory, and returns once that has called
/// exec or ended. `child` returns its exit status. Only the first call succeeds.
pub fn spawn(mut child: &dyn Fn() -> i32) -> Result<Pid, Errno> {
    // Static, so that only the pages in use are ever touched.
    #[repr(align(16))]
    struct Stack(#[expect(dead_code)] [u8; 256 * 1024]);
    static mut STACK: MaybeUninit<Stack> = MaybeUninit::uninit();

    extern "C" fn start(child: *mut c_void) -> c_int {
        // SAFETY: this is the pointer passed below, whose frame is suspended until we are done.
        let child = unsafe { *child.cast::<&dyn Fn() -> i32>() };
        child()
    }

    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if IS_TAKEN.swap(true, Ordering::Relaxed) {
        return Err(Errno::EBUSY);
    }
    let top = (&raw mut STACK).wrapping_add(1).cast();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: CLONE_VFORK suspends our only thread, so the child has the memory, the heap and
    // STACK to itself, and no signal handler exists that could run in it.
    Errno::result(unsafe { libc::clone(start, top, flags, (&raw mut child).cast()) })
}

/// Runs `child` in a copy of this process, and returns at once.
pub fn fork(child: &dyn Fn() -> i32) -> Result<Pid, Errno> {
    // SAFETY: with one thread, the copy holds no lock that belongs to another.
    match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child.as_raw()),
        ForkResult::Child => {
            let status = child();
            // SAFETY: _exit takes an integer and never returns.
            unsafe { libc::_exit(status) }
        }
    }
}

/// Replaces this process, with `mask` as its signal mask, or fails with all signals blocked. None
/// is unblocked during an allocation: a child of `spawn` that died there would wreck our heap.
/// With no `variables`, it keeps ours.
pub fn exec(
    path: &CStr,
    arguments: &[&CStr],
    variables: Option<&[&CStr]>,
    mask: SignalSet,
) -> Errno {
    let list = |words: &[&CStr]| -> Vec<_> {
        words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect()
    };
    let (arguments, variables) = (list(arguments), variables.map(list));
    signals::set_mask(mask);
    match &variables {
        // SAFETY: the strings are NUL-terminated, and so are the lists of them.
        Some(it) => unsafe { libc::execve(path.as_ptr(), arguments.as_ptr(), it.as_ptr()) },
        // SAFETY: as above.
        None => unsafe { libc::execv(path.as_ptr(), arguments.as_ptr()) },
    };
    let error = Errno::last();
    signals::block_all();
    error
}

/// Each entry as `NAME=value`. std's iterator would copy them all first.
pub fn environment() -> impl Iterator<Item = &'static CStr> {
    unsafe extern "C" {
        static environ: *const *const std::ffi::c_char;
    }
    (0..)
        .map_while(|index| {
            // SAFETY: the C runtime has set this list, and `map_while` stops at the null that ends it.
            let entry = unsafe { *environ.add(index) };
            // SAFETY: an entry is a NUL-terminated string, and jobinit never changes its environment.
            (!entry.is_null()).then(|| unsafe { CStr::from_ptr(entry) })
        })
        .fuse()
}

/// A descriptor that becomes readable when the process ends. It needs Linux 5.3.
pub fn open_pidfd(pid: Pid) -> Result<OwnedFd, Errno> {
    // SAFETY: pidfd_open takes two integers.
    let result = unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) };
    // SAFETY: the call gives a new descriptor.
    unsafe { super::files::adopt(result) }
}

/// A copy of another process's descriptor. It needs Linux 5.6, and the right to trace that process.
pub fn copy_descriptor(pid: Pid, descriptor: RawFd) -> Result<OwnedFd, Errno> {
    let process = open_pidfd(pid)?;
    // SAFETY: pidfd_getfd takes three integers.
    let result =
        unsafe { libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), descriptor, 0) };
    // SAFETY: the call gives a new descriptor.
    unsafe { super::files::adopt(result) }
}

/// Reaps one child that has ended. Fails with ECHILD if there are no children at all.
pub fn reap() -> Result<Option<(Pid, Status)>, Errno> {
    let mut status = 0;
    // SAFETY: `status` is a live integer.
    let pid = Errno::result(unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) })?;
    Ok((pid > 0).then_some((pid, Status(status))))
}

/// Sets the limit on file locks, which no kernel since 2.4 enforces.
pub fn set_lock_limit(locks: u32) -> Result<(), Errno> {
    setrlimit(Resource::RLIMIT_LOCKS, locks.into(), locks.into())
}
