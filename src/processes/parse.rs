//! The formats of `/proc`.

use super::{Group, Process, Session, State, Stream, is_shell};
use crate::sys::{Pid, SignalSet};
use crate::text::number;

/// Reads `/proc/PID/stat`. The name can hold anything, so it ends at the last bracket.
pub fn stat(line: &[u8]) -> Option<Process> {
    let open = line.iter().position(|&byte| byte == b'(')?;
    let close = line.iter().rposition(|&byte| byte == b')')?;
    let mut fields: [&[u8]; 32] = [b""; 32];
    let words = line.get(close + 1..)?.trim_ascii().split(|&byte| byte == b' ');
    fields.iter_mut().zip(words).for_each(|(field, word)| *field = word);
    // Numbered as in proc(5).
    let field = |position: usize| fields.get(position - 3).copied().unwrap_or_default();

    let state = match field(3) {
        b"R" => State::Running,
        b"D" => State::Uninterruptible,
        b"T" => State::Suspended,
        // A leader that has called pthread_exit shows as a zombie while its threads live on.
        b"Z" if number::<u64>(field(20))? > 1 => State::Sleeping,
        b"Z" | b"X" => State::Ended,
        _ => State::Sleeping,
    };
    let pid = number(line.get(..open)?.trim_ascii())?;
    if state == State::Ended {
        return Some(Process { pid, state, ..Process::default() });
    }
    let name = line.get(open + 1..close)?;
    Some(Process {
        pid,
        parent: number(field(4))?,
        group: Group(number(field(5))?),
        session: Session(number(field(6))?),
        started: number(field(22))?,
        state,
        comm: std::array::from_fn(|at| name.get(at).copied().unwrap_or(0)),
        is_shell: is_shell(name),
        has_terminal: field(7) != b"0",
        blocked: SignalSet(number(field(32))?),
        ignored: SignalSet(number(field(33))?),
        caught: SignalSet(number(field(34))?),
        ..Process::default()
    })
}

/// The rest of the line that starts with `key`, in `status` or `limits`.
pub fn value<'a>(file: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let mut lines = file.split(|&byte| byte == b'\n');
    lines.find_map(|line| line.strip_prefix(key.as_bytes())).map(<[u8]>::trim_ascii)
}

/// Whether `/proc/self/status` comes from the `/proc` of our own PID namespace. An outer one lists
/// a PID for each level.
pub fn is_own_status(status: &[u8], pid: Pid) -> bool {
    value(status, "NSpid:").or_else(|| value(status, "Pid:")).and_then(number) == Some(pid)
}

/// Reads a link in `/proc/PID/fd`. `None` for a path that may be a named pipe.
pub fn stream(link: &[u8]) -> Option<Stream> {
    let inode = |kind: &[u8]| number(link.strip_prefix(kind)?.strip_suffix(b"]")?);
    match link.strip_prefix(b"/dev/") {
        Some(b"null") => Some(Stream::Other),
        Some([b'p', b't', b's', b'/', ..] | b"tty" | b"console") => Some(Stream::Terminal),
        _ if link.starts_with(b"/") => None,
        _ => (inode(b"pipe:[").map(Stream::Pipe))
            .or(inode(b"socket:[").map(Stream::Socket))
            .or(Some(Stream::Other)),
    }
}
