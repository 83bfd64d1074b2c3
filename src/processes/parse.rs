//! The formats of `/proc`.

use std::net::IpAddr;

use super::process::padded;
use super::{Group, Owners, Process, Session, State, Stream, is_shell};
use crate::sys::{Pid, SignalSet};
use crate::text::number;

/// The flag of a process that has been forked, and has not called `exec` since.
const PF_FORKNOEXEC: u64 = 0x40;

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
        comm: padded(name),
        is_shell: is_shell(name),
        has_terminal: field(7) != b"0",
        threads: number(field(20))?,
        has_execd: number::<u64>(field(9))? & PF_FORKNOEXEC == 0,
        reaped_faults: number(field(11))?,
        // These cover signals 1 to 31 only.
        blocked: SignalSet(number(field(32))?),
        ignored: SignalSet(number(field(33))?),
        caught: SignalSet(number(field(34))?),
        ..Process::default()
    })
}

/// Adds what `/proc/PID/status` shows beyond `stat`.
pub fn status(file: &[u8], it: &mut Process) {
    let mask = |key| mask_of(file, key).unwrap_or(0);
    it.pending = SignalSet(mask("ShdPnd:") | mask("SigPnd:"));
    it.blocked.0 |= mask("SigBlk:") & SignalSet::REAL_TIME.0;
    it.ignored.0 |= mask("SigIgn:") & SignalSet::REAL_TIME.0;
    it.caught.0 |= mask("SigCgt:") & SignalSet::REAL_TIME.0;
    it.owners = owners(file);
    it.sleeps =
        value(file, "voluntary_ctxt_switches:").and_then(number).filter(|_| it.threads == 1);
    // It has a PID in each namespace, the innermost last.
    let inner_pids = words(value(file, "NSpid:").unwrap_or_default()).skip(1);
    it.is_inner_init = inner_pids.last() == Some(b"1");
}

pub fn mask_of(status: &[u8], key: &str) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(value(status, key)?).ok()?, 16).ok()
}

pub fn owners(status: &[u8]) -> Owners {
    let mut ids = words(value(status, "Uid:").unwrap_or_default()).filter_map(number);
    let mut next = || ids.next().unwrap_or(0);
    Owners { real: next(), effective: next(), saved: next() }
}

/// Who can connect to a listening socket.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Address {
    Unix,
    Loopback,
    Network,
}

/// The inode of the socket in a line of `/proc/net/unix`, if it listens.
pub fn unix_listener(line: &[u8]) -> Option<(i64, Address)> {
    let listens = words(line).nth(3)? == b"00010000";
    listens.then_some((number(words(line).nth(6)?)?, Address::Unix))
}

/// The same for `/proc/net/tcp` and `tcp6`.
pub fn tcp_listener(line: &[u8]) -> Option<(i64, Address)> {
    let listens = words(line).nth(3)? == b"0A";
    let host = words(line).nth(1)?.split(|&byte| byte == b':').next()?;
    let address = match ip_address(host) {
        Some(host) if host.to_canonical().is_loopback() => Address::Loopback,
        _ => Address::Network,
    };
    listens.then_some((number(words(line).nth(9)?)?, address))
}

/// The kernel prints an address as 32-bit numbers in the machine's byte order.
fn ip_address(hex: &[u8]) -> Option<IpAddr> {
    let mut bytes = Vec::new();
    for word in hex.chunks(8) {
        bytes.extend(u32::from_str_radix(str::from_utf8(word).ok()?, 16).ok()?.to_ne_bytes());
    }
    match <[u8; 4]>::try_from(bytes) {
        Ok(four) => Some(four.into()),
        Err(bytes) => <[u8; 16]>::try_from(bytes).ok().map(IpAddr::from),
    }
}

/// The module in a command line such as `python -u -m pytest tests`.
pub fn python_module(line: &[u8]) -> Option<&[u8]> {
    let mut arguments = line.split(|&byte| byte == 0).skip(1);
    loop {
        match arguments.next()? {
            b"-m" => return arguments.next(),
            [b'-', b'm', module @ ..] => return Some(module),
            b"-W" | b"-X" => _ = arguments.next(),
            [b'-', option, ..] if *option != b'c' => {}
            _ => return None,
        }
    }
}

/// Whether Node's command line runs tsx, by its link or by its package's own file.
pub fn runs_tsx(line: &[u8]) -> bool {
    let script = line.split(|&byte| byte == 0).nth(1).unwrap_or_default();
    script.ends_with(b"/tsx") || script.ends_with(b"/tsx/dist/cli.mjs")
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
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
