//! The real binary under faults, a file for each kind. Whatever fails, jobinit does not crash, spin
//! or signal a stranger, and it exits with the command's status.
#![cfg(target_pointer_width = "64")]

#[path = "../harness/mod.rs"]
mod harness;

#[allow(unsafe_code)]
mod intercept;
mod job;

mod exhaustion;
mod frozen;
mod other_user;
mod out_of_reach;
mod pid_reuse;
mod refused_calls;
mod stderr;
