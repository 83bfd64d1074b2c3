//! The path of `--hold-while`.

use std::ffi::CString;

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use crate::logging::say;
use crate::sys::strerror;
use crate::text::Escaped;

pub struct HoldPath {
    path: CString,
    has_warned: bool,
}

impl HoldPath {
    pub fn new(path: CString) -> Self {
        Self { path, has_warned: false }
    }

    /// A path that cannot be seen may still be there, so it holds.
    pub fn holds(&mut self) -> bool {
        let error = match access(&*self.path, AccessFlags::F_OK) {
            Ok(()) => return true,
            Err(Errno::ENOENT | Errno::ENOTDIR) => return false,
            Err(error) => error,
        };
        // A name that no file can have, or a call that seccomp refuses, will never get an answer.
        let holds = !matches!(error, Errno::ENAMETOOLONG | Errno::EPERM | Errno::ENOSYS);
        if !std::mem::replace(&mut self.has_warned, true) {
            let (path, reason) = (Escaped(self.path.to_bytes()), strerror(error));
            let outcome = if holds { "it holds the stop" } else { "the stop goes on" };
            say!("--hold-while: cannot tell whether {path} exists: {reason}; {outcome}");
        }
        holds
    }
}
