//! Every `unsafe` block of jobinit. The process has one thread throughout.

pub mod files;
pub mod heap;
pub mod process;
pub mod signal;
pub mod signals;
mod target;

use std::ffi::CStr;
use std::time::Duration;

use nix::errno::Errno;
use nix::time::ClockId;

pub use signal::{Signal, SignalSet};
pub use target::{Pid, Target};

/// The C library's text for an error, as other inits print it.
pub fn strerror(error: Errno) -> &'static str {
    // SAFETY: strerror takes any number.
    let text = unsafe { libc::strerror(error as i32) };
    // SAFETY: for a number that Errno names, it is a static, NUL-terminated string.
    unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default()
}

/// The time since some fixed moment.
pub fn now() -> Duration {
    read_clock(ClockId::CLOCK_MONOTONIC)
}

/// Reads a clock, or gives zero if that is refused, where std's clocks would panic. The C library
/// would use the vDSO, whose two page faults cost more than all the calls of a short run.
pub fn read_clock(clock: ClockId) -> Duration {
    let mut time: [libc::c_ulong; 2] = [0; 2];
    // SAFETY: the call with this number fills a timespec of two longs.
    unsafe { libc::syscall(libc::SYS_clock_gettime, clock.as_raw(), &raw mut time) };
    Duration::from_secs(time[0] as _).saturating_add(Duration::from_nanos(time[1] as _))
}
