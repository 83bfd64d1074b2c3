//! What a saved file proves, and what it does not.

use serde_json::{Value, json};

use crate::fixtures::*;
use crate::server::{answer, file, json_answer, kinds_in, refusal, why_in_a_file};

const HOUR: i64 = 3600;

fn pod(pod: Value) -> Value {
    with(pod, json!({"kind": "Pod"}))
}

#[test]
fn the_modification_time_never_changes_the_cause() {
    let content = pod(deleted(job(), 25, 30)).to_string();
    for modified in [-HOUR, 0, HOUR] {
        let diagnosis = json_answer(&mut why_in_a_file(&content, modified));
        assert_eq!(kinds_in(&diagnosis), ["in-grace", "deleted"]);
        assert_eq!(diagnosis["stuck"], false);
        assert_eq!(kinds_in(&diagnosis["ifUnchanged"]) == ["overdue"], modified == HOUR);
    }
    let copied = || why_in_a_file(&content, HOUR);
    let text = answer(&mut copied());
    assert!(text.contains("If it was still like this at 2001-09-09T02:46:40Z"), "{text}");
    assert!(text.contains("kubectl jobinit why -n ci pod/job"), "{text}");
    for unproven in ["--force", "reboot", "goes by itself"] {
        assert!(!text.contains(unproven), "{text}");
    }
    assert_eq!(answer(copied().arg("-oname")), "");
    assert_eq!(copied().arg("--exit-code").output().unwrap().status.code(), Some(3));
}

#[test]
fn a_later_record_or_the_user_can_prove_the_time() {
    let late = pod(deleted(job(), -60, 30));
    let later_event = with(event("Pulled", "", 0), json!({"involvedObject": {"name": "other"}}));
    let proven = answer(why_in_a_file(json!([late, later_event]).to_string(), HOUR).arg("job"));
    let stated = answer(why_in_a_file(late.to_string(), HOUR).args(["--at", &at(0)]));
    for text in [proven, stated] {
        assert!(text.contains("overdue by 60s") && text.contains("--force"), "{text}");
    }
    let line = refusal(why_in_a_file(late.to_string(), 0).args(["--at", &at(-HOUR)]));
    assert!(line.contains("saved after the time of --at"), "{line}");
}

#[test]
fn a_recorded_failure_is_not_hidden_by_its_age() {
    let content =
        json!([pod(job()), event("Unhealthy", "Liveness probe failed: no", -5)]).to_string();
    for arguments in [&[][..], &["--at", "now"]] {
        let diagnosis = json_answer(why_in_a_file(&content, HOUR).args(arguments));
        assert_eq!(kinds_in(&diagnosis), ["probe-fails"]);
    }
}

#[test]
fn events_alone_do_not_make_a_pod_gone() {
    let healthy = from("kubelet", event("Started", "Started container build", -9));
    let text = answer(&mut why_in_a_file(healthy.to_string(), 0));
    assert!(text.contains("may still be there") && !text.contains("Cause"), "{text}");
    for (telling, kind) in [
        (event("Unhealthy", "Liveness probe failed: no", -5), "probe-fails"),
        (event("BackOff", "Back-off restarting failed container", -5), "unknown"),
    ] {
        let diagnosis = json_answer(&mut why_in_a_file(json!([healthy, telling]).to_string(), 0));
        assert_eq!(kinds_in(&diagnosis), [kind]);
        assert!(!["gone", "removed", "AUDIT"].iter().any(|it| diagnosis.to_string().contains(it)));
    }
}

#[test]
fn of_two_snapshots_the_newer_counts() {
    let version =
        |it: Value, version: &str| with(pod(it), json!({"metadata": {"resourceVersion": version}}));
    let failed = exited(job(), 3, "Error", "");
    let successor = json!({"metadata": {"uid": "next", "creationTimestamp": at(-1)}});
    for (older, newer, expected) in [
        (version(job(), "99"), version(failed.clone(), "100"), &["failed"][..]),
        (pod(job()), pod(failed.clone()), &["failed"]),
        (pod(failed), with(pod(job()), successor), &[]),
    ] {
        for (first, second) in [(&older, &newer), (&newer, &older)] {
            let mut command = why_in_a_file(first.to_string(), 0);
            let diagnosis = json_answer(command.arg("-f").arg(file(second.to_string())));
            assert_eq!(kinds_in(&diagnosis), expected);
        }
    }
}

#[test]
fn a_pod_that_is_cut_off_is_not_called_sound() {
    let whole = serde_saphyr::to_string(&pod(job())).unwrap();
    for mark in ["spec:", "status:", "  phase:"] {
        let text = answer(&mut why_in_a_file(&whole[..whole.find(mark).unwrap()], HOUR));
        assert!(text.contains("its status is missing or cut short"), "{text}");
        assert_eq!(text.matches("Cause").count() + text.matches("Then").count(), 1, "{text}");
    }
}

#[test]
fn no_healthy_pod_is_printed_by_name() {
    let restarted = json!({"lastState": {"terminated": {"exitCode": 1}}, "state": {"running": {}}});
    let recovered =
        with(running("recovered"), json!({"status": {"containerStatuses": [restarted]}}));
    let pods = [running("sound"), recovered, exited(running("failed"), 1, "Error", "")];
    let content = json!({"items": pods}).to_string() + &event("Preempted", "", -1).to_string();
    for arguments in [&[][..], &["sound", "recovered", "failed", "job"]] {
        let names = answer(why_in_a_file(&content, HOUR).arg("-oname").args(arguments));
        assert_eq!(names, "pod/failed\n");
    }
    assert_eq!(answer(why_in_a_file(job().to_string(), 0).arg("-oname")), "");
}

#[test]
fn a_watchs_stream_ends_with_the_pods_last_record() {
    let evicted =
        deleted(disrupted(exited(job(), 143, "Error", ""), "EvictionByEvictionAPI"), -4, 0);
    let changes = [("ADDED", job()), ("DELETED", evicted)];
    let stream = changes.map(|(change, it)| json!({"type": change, "object": pod(it)}).to_string());
    let diagnosis = json_answer(&mut why_in_a_file(stream.join("\n"), HOUR));
    assert_eq!(diagnosis["state"], "is gone from node worker; this is its last record");
    assert_eq!(kinds_in(&diagnosis), ["evicted", "stopped"]);
}
