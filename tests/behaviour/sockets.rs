//! Reading the socket tables does not cost a stop its deadline. The benchmarks have the time. This
//! counts the bytes that jobinit reads, which a busy machine does not change.

use std::fs;

use crate::gitlab::SAVED;
use crate::harness::eventually;
use crate::lines::{Place, for_each, patient};

const CHILDREN: usize = 100;

/// `None` once the process has gone.
fn bytes_read(pid: &str) -> Option<usize> {
    let counters = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
    counters.lines().find_map(|line| line.strip_prefix("rchar: "))?.parse().ok()
}

#[test]
fn the_tables_are_not_read_again_for_each_child() {
    // Of many children with the same output, jobinit would look at only a few.
    let line = format!(
        "for n in {{1..{CHILDREN}}}; do $W hold-sockets 200 >output$n & done
        exec ./launcher careful slowly"
    );
    for_each(&[Place::Exec, Place::Command], &[line], |place, line| {
        let pod = place.start(patient().own_network(), line);
        pod.wait_until("the children", |so_far| so_far.count("holder ready") == CHILDREN);
        pod.wait_for("careful ready");
        let init = pod.host_pid();
        let table = fs::read(format!("/proc/{init}/net/unix")).unwrap().len();
        let mut read = bytes_read(&init).expect("the test needs /proc/PID/io");
        pod.signal("TERM");
        eventually(|| {
            read = bytes_read(&init).unwrap_or(read);
            pod.has_ended().then_some(())
        });
        let outcome = pod.finish();
        assert!(read < table * CHILDREN / 3, "read {read} bytes; the table has {table}{outcome}");
        outcome.killed_nothing().saw("careful", SAVED);
    });
}
