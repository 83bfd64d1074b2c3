//! The binary has no Rust `main`: that one ignores SIGPIPE, reopens closed standard descriptors,
//! and aborts in an image with no `/dev/null`.
#![no_main]

#[allow(unsafe_code)]
#[path = "sys/entry.rs"]
mod entry;
