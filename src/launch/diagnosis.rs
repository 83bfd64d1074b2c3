//! Why a start failed. The kernel's "no such file" may mean any of several files.

use std::env::consts::ARCH;
use std::ffi::CStr;
use std::os::unix::fs::PermissionsExt;

use nix::errno::Errno;

use super::formats::{Format, identify};
use super::read_head;
use crate::sys::strerror;
use crate::text::{Escaped, as_path, contains, file_name};

const CRLF: &str =
    "its #! line ends in a carriage return (CRLF line endings); convert the file to LF";
/// Enough to reach an ELF loader's path.
const HEAD_SIZE: usize = 64 * 1024;

/// `found` is where the search of PATH ended, if it found anything.
pub fn diagnose(word: &CStr, found: Option<&CStr>, error: Errno) -> String {
    let file = found.and_then(|found| Some((found, as_path(found.to_bytes()).metadata().ok()?)));
    match file {
        Some((_, file)) if file.is_dir() => "it is a folder".into(),
        Some((_, file)) if !file.is_file() => "it is not a regular file".into(),
        Some((_, file)) if file.permissions().mode() & 0o111 == 0 => {
            "it is not executable: it has no run bit (chmod +x)".into()
        }
        Some((path, _)) => explain(read_head(path, &mut vec![0; HEAD_SIZE]), error),
        None if error != Errno::ENOENT => strerror(error).into(),
        None if word.to_bytes().ends_with(b"\r") => {
            "not found: its name ends in a carriage return (CRLF line endings)".into()
        }
        None if word.to_bytes().iter().any(|byte| b" \t\n[".contains(byte)) => {
            "not found: a whole command line was given as one word; pass separate arguments, or use sh -c (on a #! line, env -S)".into()
        }
        None if found.is_some() => "not found: no such file".into(),
        None => "not found in PATH".into(),
    }
}

/// Why an executable file that begins with `head` gave `error`.
pub fn explain(head: Option<&[u8]>, error: Errno) -> String {
    match (head.map_or(Format::Unknown, identify), error) {
        (Format::Script { interpreter, .. }, _) if interpreter.ends_with(b"\r") => CRLF.into(),
        (Format::Script { interpreter, .. }, Errno::ENOENT) if !as_path(interpreter).exists() => {
            format!("its interpreter {} is not found", Escaped(interpreter))
        }
        (Format::Script { interpreter, .. }, _) => {
            format!(
                "it or its interpreter {} cannot be run: {}",
                Escaped(interpreter),
                strerror(error)
            )
        }
        (Format::Elf { machine, .. }, Errno::ENOEXEC) if machine != ARCH => {
            format!("it is built for {machine}, but this CPU's architecture is {ARCH}")
        }
        (Format::Elf { loader: Some(loader), .. }, Errno::ENOENT) => {
            let library = if contains(loader, b"musl") { "musl" } else { "glibc" };
            format!(
                "its ELF loader {} is not found: it needs an image with {library}",
                Escaped(loader)
            )
        }
        (Format::Text, Errno::ENOENT) => "it has no #! line, and /bin/sh is not found".into(),
        (_, Errno::EACCES) => {
            "permission denied: this user may not run it, or its mount is noexec".into()
        }
        _ => strerror(error).into(),
    }
}

/// `#!/usr/bin/env bash\r` starts, and it is env that fails, so this is said beforehand.
pub fn foresee(format: &Format) -> Option<&'static str> {
    let Format::Script { interpreter, argument } = format else { return None };
    let minds_it =
        file_name(interpreter) == b"env" || crate::processes::is_shell(file_name(interpreter));
    (minds_it && argument.ends_with(b"\r")).then_some(CRLF)
}
