//! What `release` leaves alone. `tests/cluster` has it free pods on a real API server.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::fixtures::*;
use crate::server::{Reply, Server};

fn stranded() -> Value {
    held_by(&[ARC], deleted(job(), -600, 0))
}

fn absent() -> Reply {
    status(404, "nodes \"worker\" not found").into()
}

/// Returns the exit status and the writes.
fn release(pod: Value, node: Reply, arguments: &[&str]) -> (i32, Vec<String>) {
    let server = Server::start([
        ("PATCH", json!({}).into()),
        ("pods?", list(&[pod], "1").into()),
        ("nodes/worker", node),
    ]);
    let output = server.plugin().arg("release").args(arguments).output().unwrap();
    let writes = server.requests().into_iter().filter(|request| !request.starts_with("GET "));
    (output.status.code().unwrap(), writes.collect())
}

#[test]
fn it_writes_only_with_yes_and_only_to_the_pod_that_it_judged() {
    assert_eq!(release(stranded(), absent(), &[]), (0, vec![]));
    let (code, writes) = release(stranded(), absent(), &["--yes"]);
    assert_eq!((code, writes.len()), (0, 1));
    assert!(
        writes[0].starts_with("PATCH /api/v1/namespaces/ci/pods/job[")
            && writes[0].contains("uid-job")
    );
    assert_eq!(
        release(held_by(&["a/b"], stranded()), absent(), &["--yes", "--finalizer=a/b"]).1.len(),
        1
    );
}

#[test]
fn a_pod_that_fails_any_condition_is_spared() {
    for (pod, flag) in [
        (held_by(&[ARC], job()), "--older-than=0"),
        (deleted(stranded(), -200, 0), "--older-than=5m"),
        (stranded(), "--older-than=1d"),
        (held_by(&[ARC, "a/b"], stranded()), "--older-than=0"),
        (held_by(&["a/b"], stranded()), "--older-than=0"),
        (stranded(), "--finalizer=a/b"),
        (with(stranded(), json!({"spec": {"nodeName": ""}})), "--older-than=0"),
    ] {
        assert_eq!(release(pod.clone(), absent(), &["--yes", flag]), (0, vec![]), "{pod}");
    }
    assert_eq!(release(stranded(), node("Unknown").into(), &["--yes"]), (0, vec![]));
}

#[test]
fn a_node_that_could_not_be_checked_has_not_vanished() {
    for answer in [
        status(403, "nodes \"worker\" is forbidden").into(),
        status(500, "etcd").into(),
        status(404, "the server could not find the requested resource").into(),
        Reply::Body(404, "<html>".into()),
        Reply::BreaksOff("{".into()),
    ] {
        assert_eq!(release(stranded(), answer, &["--yes"]), (1, vec![]));
    }
}

#[test]
fn a_refused_removal_is_told_in_every_format() {
    for format in ["name", "wide", "json"] {
        let server = Server::start([
            ("PATCH", status(400, "a webhook denies it").into()),
            ("pods?", list(&[stranded()], "1").into()),
            ("nodes/worker", absent()),
        ]);
        let output = server.plugin().args(["release", "--yes", "-o", format]).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(text.contains("a webhook denies it") && !text.contains("pod/job"), "{text}");
    }
}

#[test]
fn a_runners_id_is_out_before_its_pod_is_touched() {
    let runner =
        with(stranded(), json!({"metadata": {"annotations": {"actions-runner/id": "4711"}}}));
    for format in ["wide", "name", "json"] {
        let pods = list(std::slice::from_ref(&runner), "1");
        let server = Server::start([("pods?", pods.into()), ("nodes/worker", absent())]);
        let mut command = server.plugin();
        command
            .args(["release", "--yes", "-o", format])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        server.await_request("PATCH");
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("ci/job") && text.contains("4711"), "{text}");
    }
}
