//! Every `unsafe` block of jobinit. The process has one thread throughout.

pub mod files;
pub mod heap;
mod pid;
pub mod process;
pub mod signal;
pub mod signals;

use std::ffi::CStr;
use std::time::Duration;

use nix::errno::Errno;
use nix::time::ClockId;

pub use pid::{Pid, Target};
pub use signal::{Signal, SignalSet};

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

/// Reads a clock, or gives zero if that is refused, where std's clocks would panic.
pub fn read_clock(clock: ClockId) -> Duration {
    clock.now().map(Duration::from).unwrap_or_default()
}
