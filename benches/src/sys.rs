//! All unsafe code. Signals are plain integers, because nix cannot name the real-time ones.

use crate::{Result, timing};
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sys::signal::{self, SigHandler, SigSet, Signal};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult, Pid};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{PipeWriter, Write};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, ptr};

pub const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Outside a pod, jobinit's long waits end after 4.5 s, in the middle of a measure of waiting.
const AS_IN_A_POD: &CStr = c"KUBERNETES_SERVICE_HOST=kubernetes.invalid";

/// The first process of a new PID and mount namespace. Dropping it ends them.
///
/// Until its exec it shares the harness's memory: after a fork, the exec would have to free a copy
/// of that memory, and the init would be charged for it.
pub struct FirstProcess {
    pub pid: Pid,
    /// Readable once the process, and with it the whole namespace, has ended.
    pub pidfd: OwnedFd,
    gate: PipeWriter,
    plan: Arc<Plan>,
    _stack: Vec<u128>,
    _strings: Vec<CString>,
    status: Option<i32>,
}

struct Plan {
    /// Addresses of C strings, each list ending in 0.
    argv: Vec<usize>,
    envp: [usize; 3],
    gate: RawFd,
    input: RawFd,
    output: RawFd,
    exec_nanos: AtomicU64,
}

impl FirstProcess {
    /// The process inherits the caller's signal mask, and waits for `release` before its exec.
    pub fn create(argv: &[String], input: BorrowedFd, output: BorrowedFd) -> Result<Self> {
        let words = argv.iter().map(|word| CString::new(word.as_str()));
        let mut strings = words.collect::<std::result::Result<Vec<_>, _>>()?;
        let path = CString::new(format!("PATH={SEARCH_PATH}"))?;
        let address = |string: &CString| string.as_ptr() as usize;
        let (gate_reader, gate) = std::io::pipe()?;
        let plan = Arc::new(Plan {
            argv: strings.iter().map(address).chain([0]).collect(),
            envp: [address(&path), AS_IN_A_POD.as_ptr() as usize, 0],
            gate: gate_reader.as_raw_fd(),
            input: input.as_raw_fd(),
            output: output.as_raw_fd(),
            exec_nanos: AtomicU64::new(0),
        });
        strings.push(path);
        let mut stack = vec![0_u128; 4096];
        let stack_top = stack.as_mut_ptr_range().end.cast();
        let namespaces = libc::CLONE_NEWPID | libc::CLONE_NEWNS;
        let flags = namespaces | libc::CLONE_VM | libc::CLONE_PIDFD | libc::SIGCHLD;
        let shared = Arc::as_ptr(&plan).cast_mut().cast();
        let mut pidfd: RawFd = -1;
        // SAFETY: the stack, the plan and its strings live until `drop` has reaped the child,
        // which neither allocates nor locks.
        let pid = unsafe { libc::clone(enter, stack_top, flags, shared, &raw mut pidfd) };
        let pid = Errno::result(pid).map_err(|error| format!("no new PID namespace: {error}"))?;
        Ok(Self {
            pid: Pid::from_raw(pid),
            // SAFETY: clone has just opened this descriptor, and nothing else owns it.
            pidfd: unsafe { OwnedFd::from_raw_fd(pidfd) },
            gate,
            plan,
            _stack: stack,
            _strings: strings,
            status: None,
        })
    }

    pub fn release(&mut self) -> Result<()> {
        Ok(self.gate.write_all(b"!")?)
    }

    /// When the set-up was over and the exec began.
    pub fn exec_time(&self) -> Duration {
        Duration::from_nanos(self.plan.exec_nanos.load(SeqCst))
    }

    pub fn signal(&self, signal: c_int) -> Result<()> {
        let (pidfd, no_info) = (self.pidfd.as_raw_fd(), ptr::null::<c_void>());
        // SAFETY: the call allows a null siginfo.
        let sent = unsafe { libc::syscall(libc::SYS_pidfd_send_signal, pidfd, signal, no_info, 0) };
        Ok(Errno::result(sent).map(drop)?)
    }

    /// Blocks until the end, and returns the status as a shell would show it.
    pub fn reap(&mut self) -> Result<i32> {
        let status = match self.status {
            Some(status) => status,
            None => match waitpid(self.pid, None)? {
                WaitStatus::Exited(_, code) => code,
                WaitStatus::Signaled(_, signal, _) => 128 + signal as i32,
                other => return Err(format!("unexpected wait status {other:?}").into()),
            },
        };
        Ok(*self.status.insert(status))
    }
}

impl Drop for FirstProcess {
    fn drop(&mut self) {
        let _ = self.signal(libc::SIGKILL);
        let _ = self.reap();
    }
}

extern "C" fn enter(plan: *mut c_void) -> c_int {
    // SAFETY: `create` passes a plan that outlives this process.
    let _ = set_up_and_exec(unsafe { &*plan.cast::<Plan>() });
    let message = b"jobinit-bench: cannot mount /proc or exec the init\n";
    // SAFETY: the length is the message's own.
    unsafe { libc::syscall(libc::SYS_write, 2, message.as_ptr(), message.len()) };
    125
}

fn set_up_and_exec(plan: &Plan) -> nix::Result<()> {
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    unistd::setsid()?;
    for (from, to) in [(plan.input, 0), (plan.output, 1), (plan.output, 2)] {
        // SAFETY: this process has its own descriptor table.
        Errno::result(unsafe { libc::dup2(from, to) })?;
    }
    let (none, private) = (None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE);
    mount(none, c"/", none, private, none)?;
    mount(Some(c"proc"), c"/proc", Some(c"proc"), MsFlags::empty(), none)?;
    // SAFETY: no handler is installed. This undoes what Rust's runtime did.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    // SAFETY: one byte goes into a one-byte buffer. The call is raw, because libc's `read` would
    // change thread state that the harness is using.
    unsafe { libc::syscall(libc::SYS_read, plan.gate, [0_u8].as_mut_ptr(), 1) };
    let (argv, envp) = (plan.argv.as_ptr().cast(), plan.envp.as_ptr().cast());
    plan.exec_nanos.store(timing::now().as_nanos() as u64, SeqCst);
    // SAFETY: both lists hold live C strings and end in a null pointer.
    unsafe { libc::execve(plan.argv[0] as *const c_char, argv, envp) };
    Err(Errno::last())
}

/// Runs `child` in a forked process, which then exits. Only for the workloads.
pub fn fork(child: impl FnOnce() -> Result<()>) -> Result<Pid> {
    // SAFETY: a workload has one thread.
    match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => {
            let failed = child().inspect_err(|error| eprintln!("{error}")).is_err();
            // SAFETY: `_exit` has no precondition.
            unsafe { libc::_exit(failed.into()) }
        }
    }
}

/// Takes the next pending signal, which the caller must have blocked.
pub fn take_signal() -> Result<c_int> {
    // SAFETY: all zeros is a valid siginfo_t.
    let mut info = unsafe { mem::zeroed() };
    // SAFETY: both pointers are valid for the call.
    Ok(Errno::result(unsafe { libc::sigwaitinfo(SigSet::all().as_ref(), &mut info) })?)
}

pub fn set_term_ignored(ignored: bool) -> Result<()> {
    let disposition = if ignored { SigHandler::SigIgn } else { SigHandler::SigDfl };
    // SAFETY: no handler is installed.
    unsafe { signal::signal(Signal::SIGTERM, disposition) }?;
    Ok(())
}
