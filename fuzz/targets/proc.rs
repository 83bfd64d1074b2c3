//! The parsers of `/proc`: any bytes, and files written as the kernel writes them.
#![no_main]

use jobinit::processes::{State, Stream, parse};
use libfuzzer_sys::fuzz_target;

/// PID, parent, group and session; the start; the three signal masks; state, threads and terminal.
type Fields = ([u32; 4], u64, [u64; 3], [u8; 3]);

fuzz_target!(|input: (Fields, &[u8])| {
    let (fields, bytes) = input;
    any_bytes(bytes);
    let name: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != 0).take(64).collect();
    stat_reads_back(&name, fields);
    status_reads_back(&name, (fields.0[0] >> 1) as i32);
    let inode = (fields.1 >> 1) as i64;
    assert_eq!(parse::stream(format!("pipe:[{inode}]").as_bytes()), Some(Stream::Pipe(inode)));
});

fn any_bytes(bytes: &[u8]) {
    if let Some(process) = parse::stat(bytes) {
        // A negative number would make kill(2) address a group, or everyone.
        let ids = [process.pid, process.parent, process.group.0, process.session.0];
        assert!(ids.iter().all(|&id| id >= 0), "{process:?}");
    }
    assert!(parse::value(bytes, "Pid:").is_none_or(|value| !value.contains(&b'\n')));
    assert!(!(parse::is_own_status(bytes, 1) && parse::is_own_status(bytes, 2)));
    assert!(!matches!(parse::stream(bytes), Some(Stream::Pipe(_))) || bytes.starts_with(b"pipe:["));
}

fn stat_reads_back(name: &[u8], (ids, started, masks, [state, threads, terminal]): Fields) {
    let ids = ids.map(|id| (id >> 1) as i32);
    let ([pid, parent, group, session], [blocked, ignored, caught]) = (ids, masks);
    let (letter, state) = [
        ('R', State::Running),
        ('S', State::Sleeping),
        ('I', State::Sleeping),
        ('t', State::Sleeping),
        ('D', State::Uninterruptible),
        ('T', State::Suspended),
        ('X', State::Ended),
        ('Z', if threads > 1 { State::Sleeping } else { State::Ended }),
    ][usize::from(state) % 8];
    let rest = format!(
        ") {letter} {parent} {group} {session} {terminal} -1 4194560 1 2 3 4 5 6 7 8 -2 -20 \
         {threads} 0 {started} 9 10 11 12 13 14 15 16 17 {blocked} {ignored} {caught} 0 0 0 17 1\n"
    );
    let line = [format!("{pid} (").as_bytes(), name, rest.as_bytes()].concat();

    let process = parse::stat(&line).expect("a line of the kernel's was refused");
    assert_eq!((process.pid, process.state), (pid, state));
    if state != State::Ended {
        assert_eq!([process.pid, process.parent, process.group.0, process.session.0], ids);
        assert_eq!([process.blocked.0, process.ignored.0, process.caught.0], masks);
        assert_eq!((process.started, process.has_terminal), (started, terminal != 0));
        assert_eq!(process.name(), &name[..name.len().min(16)]);
    }
}

fn status_reads_back(name: &[u8], pid: i32) {
    // In this file the kernel escapes a newline in the name.
    let name = name.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\\n"[..]);
    let status = |levels: String| {
        let rest = format!("\nTgid:\t{pid}\nPid:\t{pid}\nPPid:\t0\nTracerPid:\t0\n{levels}");
        [b"Name:\t", &name[..], rest.as_bytes()].concat()
    };
    for own in [status(format!("NSpid:\t{pid}\n")), status(String::new())] {
        assert!(parse::is_own_status(&own, pid) && !parse::is_own_status(&own, pid ^ 1));
    }
    assert!(!parse::is_own_status(&status(format!("NSpid:\t{pid}\t{pid}\n")), pid));
}
