//! Reading the socket tables does not cost a stop its deadline. The benchmarks have the time.

use std::time::Duration;

use crate::harness::jobinit;
use crate::lines::{Place, for_each, timed_stop, with_files};

const CHILDREN: usize = 400;

/// Reading the tables once for each child would take about a minute.
#[test]
fn many_children_with_many_sockets_keep_the_grace() {
    let line = format!(
        "for _ in {{1..{CHILDREN}}}; do $W hold-sockets 50 & done; exec ./launcher watch tool never"
    );
    for_each(&[Place::Exec, Place::Command], &[line], |place, line| {
        let spec = with_files(jobinit("--grace 2")).own_network();
        let pod = place.start(spec, line);
        pod.wait_until("the children", |so_far| so_far.count("holder ready") == CHILDREN);
        let (outcome, took) = timed_stop(pod, &["tool"]);
        assert!(took < Duration::from_secs(8), "{took:?}{outcome}");
        outcome.saw_besides_cont("tool", &["TERM"]);
    });
}
