//! The formats of `/proc`.

use crate::stop::{Process, ProcessName, State};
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
    Some(Process {
        pid,
        parent: number(field(4))?,
        group: number(field(5))?,
        session: number(field(6))?,
        started: number(field(22))?,
        state,
        name: ProcessName::new(line.get(open + 1..close)?),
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

/// The inode in a descriptor's link, `pipe:[123]`.
pub fn pipe_inode(link: &[u8]) -> Option<u64> {
    number(link.strip_prefix(b"pipe:[")?.strip_suffix(b"]")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(name: &[u8], state: char, threads: u32) -> Vec<u8> {
        let rest = format!(
            ") {state} 4 5 6 34816 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 987 1 1 1 1 1 1 1 1 0 2 4 16384 0\n"
        );
        [b"12 (", name, rest.as_bytes()].concat()
    }

    #[test]
    fn any_name_leaves_the_fields_in_place() {
        for name in [&b"sh"[..], b"a b", b") Z 1 1 (", b"x\ny", b"\xff\xfe", b""] {
            let process = stat(&line(name, 'T', 1)).unwrap();
            assert_eq!(process.name.as_bytes(), name);
            assert_eq!(
                (process.pid, process.parent, process.group, process.session),
                (12, 4, 5, 6)
            );
            assert_eq!((process.started, process.state), (987, State::Suspended));
            assert_eq!((process.blocked.0, process.ignored.0, process.caught.0), (2, 4, 16384));
        }
    }

    #[test]
    fn a_zombie_has_ended_unless_it_has_threads() {
        assert_eq!(stat(&line(b"x", 'Z', 1)).unwrap().state, State::Ended);
        assert_eq!(stat(&line(b"x", 'Z', 2)).unwrap().state, State::Sleeping);
    }

    #[test]
    fn an_outer_proc_is_not_ours_even_when_the_numbers_agree() {
        assert!(is_own_status(b"Pid:\t2\nNSpid:\t2\n", 2));
        assert!(!is_own_status(b"Pid:\t2\nNSpid:\t2\t2\n", 2));
    }
}
