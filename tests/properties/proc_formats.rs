//! The formats of `/proc`. The fuzzer tries other inputs.

use jobinit::processes::State;
use jobinit::processes::parse::{is_own_status, stat};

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
        assert_eq!(process.name(), name);
        assert_eq!(
            (process.pid, process.parent, process.group.0, process.session.0),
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
