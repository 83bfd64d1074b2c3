//! Every `unsafe` block of jobinit. The process has one thread throughout.

pub mod files;
pub mod process;
pub mod signals;

use std::ffi::CStr;
use std::time::Duration;

use nix::errno::Errno;
use nix::time::{ClockId, clock_gettime};

/// The C library's text for an error, as other inits print it.
pub fn strerror(error: Errno) -> &'static str {
    // SAFETY: strerror takes any number.
    let text = unsafe { libc::strerror(error as i32) };
    // SAFETY: for a number that Errno names, it is a static, NUL-terminated string.
    unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default()
}

/// Reads a clock, or gives zero if that is refused, where std's clocks would panic.
pub fn read_clock(clock: ClockId) -> Duration {
    clock_gettime(clock).map_or(Duration::ZERO, Duration::from)
}

/// Whether `bytes` of heap can be had now. Code that allocates asks first, since a failed
/// allocation aborts.
pub fn heap_has_room(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let granted = trial.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(&trial);
    granted
}
