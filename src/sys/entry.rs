//! The C entry point. It is compiled into the binary, not into the library.

use std::ffi::{CStr, c_char, c_int};

// SAFETY: with `no_main`, nothing else defines this symbol.
#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: the C runtime passes `count` pointers, in memory that lasts as long as the process.
    let words = unsafe { std::slice::from_raw_parts(words, count as usize) };
    // SAFETY: each points to a NUL-terminated string that nothing changes or frees.
    jobinit::run(words.iter().map(|&word| unsafe { CStr::from_ptr(word) }))
}
