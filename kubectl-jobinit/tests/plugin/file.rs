//! `why -f`, with no cluster.

use std::fs::File;
use std::process::Command;
use std::time::SystemTime;

use serde_json::{Value, from_str, json};

use crate::fixtures::*;
use crate::server::{answer, file, plugin, refusal};

/// The file was saved at the fixtures' moment.
fn why(content: impl AsRef<[u8]>) -> Command {
    let path = file(content);
    File::options().write(true).open(&path).unwrap().set_modified(SystemTime::from(NOW)).unwrap();
    let mut command = plugin(&file("not a kubeconfig"));
    command.args(["why", "-f"]).arg(path);
    command
}

fn audited(user: &str, time: i64, fields: Value) -> String {
    let record = json!({
        "auditID": format!("id{time}"), "stage": "ResponseComplete", "verb": "delete", "user": {"username": user},
        "objectRef": {"resource": "pods", "namespace": "ci", "name": "job"},
        "responseStatus": {"code": 200}, "requestReceivedTimestamp": at(time),
    });
    format!("{}\n", with(record, fields))
}

#[test]
fn a_pod_is_judged_as_of_when_it_was_saved() {
    let pod = with(deleted(job(), 10, 30), json!({"kind": "Pod"}));
    for content in [pod.to_string(), serde_saphyr::to_string(&pod).unwrap()] {
        assert!(answer(&mut why(&content)).contains("SIGKILL due in 10s"));
        assert_eq!(why(&content).arg("--exit-code").output().unwrap().status.code(), Some(3));
        let piped = answer(
            plugin(&file(""))
                .args(["why", "-f", "-", "-ojson"])
                .stdin(File::open(file(&content)).unwrap()),
        );
        assert_eq!(from_str::<Value>(&piped).unwrap()["causes"][0]["kind"], "overdue");
    }
}

#[test]
fn a_list_is_grouped_by_cause_and_node() {
    let elsewhere = with(deleted(running("c"), -30, 30), json!({"spec": {"nodeName": "other"}}));
    let pods = [
        deleted(running("a"), -30, 30),
        deleted(running("b"), -7170, 30),
        elsewhere,
        running("sound"),
    ];
    let content = json!({"kind": "PodList", "items": pods}).to_string();
    let text = answer(&mut why(&content));
    let first = "2 pods on node worker: container build is still running, and SIGKILL is \
                 overdue\n    ci/b   2h\n    ci/a   60s\n";
    assert!(text.starts_with(first) && text.contains("1 pod on node other"), "{text}");
    assert_eq!(text.matches("Repair the node").count(), 2);
    assert_eq!(answer(why(&content).arg("-oname")), "pod/a\npod/b\npod/c\n");
    assert!(answer(why(&content).arg("sound")).contains("Nothing that was checked shows a fault"));
}

#[test]
fn a_deletion_by_the_scheduler_is_a_preemption() {
    let copy = json!({"responseObject": deleted(waiting("PodInitializing", -40_010), -39_970, 30)});
    let log = audited("system:kube-scheduler", -40_000, copy)
        + &audited("system:node:worker", -39_990, json!({}));
    let text = answer(&mut why(&log));
    assert!(
        text.contains(
            "Cause: it was preempted by a pod of higher priority, while it was initializing"
        ),
        "{text}"
    );
    assert!(
        text.contains("deleted by system:kube-scheduler") && !text.contains("Terminating"),
        "{text}"
    );
}

#[test]
fn the_first_removal_that_took_effect_is_the_cause() {
    let eviction = json!({"verb": "create", "objectRef": {"subresource": "eviction"}});
    let log = [
        audited("earlier-pod", -99, json!({})),
        audited("runner", -60, json!({"verb": "create"})),
        audited(
            "refused",
            -50,
            with(eviction.clone(), json!({"stage": "RequestReceived", "responseStatus": null})),
        ),
        audited("refused", -50, with(eviction.clone(), json!({"responseStatus": {"code": 429}}))),
        audited("dry", -40, json!({"requestObject": {"dryRun": ["All"]}})),
        audited("later", -20, json!({})),
        audited("system:serviceaccount:kube-system:karpenter", -30, eviction),
    ];
    assert!(answer(&mut why(log.concat())).contains("Cause: it was evicted by Karpenter\n"));
    assert!(
        answer(&mut why(audited("alice", -1, json!({}))))
            .contains("Cause: it was deleted by alice\n")
    );
}

#[test]
fn input_that_is_of_no_use_is_an_error() {
    for (content, expected) in [
        ("", "the input has no pod"),
        ("kind: Secret\ndata: {}", "the input has no pod"),
        ("{\"kind\": \"Pod\"", "EOF"),
        ("token: secret\n: ]: [", "cannot read"),
        ("Name: job\nStatus: Running", "kubectl get -o yaml"),
        ("kind: Pod\nmetadata: 3", "a pod in it is malformed"),
    ] {
        let line = refusal(&mut why(content));
        assert!(line.contains(expected) && !line.contains("secret"), "{line}");
    }
    assert!(refusal(why(job().to_string()).arg("other")).contains("nothing on the pod \"other\""));
}

#[test]
fn a_file_may_be_as_windows_saves_it() {
    let pod = with(deleted(job(), 10, 30), json!({"kind": "Pod"}));
    for content in [format!("{pod:#}"), serde_saphyr::to_string(&pod).unwrap()] {
        let marked = format!("\u{feff}{}", content.replace('\n', "\r\n"));
        let utf_16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [utf_16, marked.into_bytes()] {
            assert_eq!(answer(&mut why(bytes)), answer(&mut why(&content)));
        }
    }
}

#[test]
fn audit_records_are_found_in_a_list_or_in_a_log_services_records() {
    let line = audited("system:kube-scheduler", -9, json!({"kind": "Event"}));
    let record: Value = from_str(&line).unwrap();
    for content in [
        json!({"kind": "EventList", "apiVersion": "audit.k8s.io/v1", "items": [record]}),
        json!({"events": [{"message": line[..40]}, {"message": line}]}),
        json!([{"@message": record}]),
        json!({"category": "kube-audit", "properties": {"log": line}}),
    ] {
        assert!(answer(&mut why(content.to_string())).contains("it was preempted"), "{content}");
    }
}

#[test]
fn a_removal_belongs_to_the_pod_that_was_there_at_the_time() {
    let with_a_removal = |pod: Value, time| {
        answer(&mut why(format!("{pod}\n{}", audited("system:kube-scheduler", time, json!({})))))
    };
    let saved_earlier = with_a_removal(waiting("PodInitializing", -600), -500);
    assert!(
        saved_earlier.contains("higher priority, while it was initializing"),
        "{saved_earlier}"
    );
    assert!(!saved_earlier.contains("no container has started"), "{saved_earlier}");
    for successor in [job(), deleted(job(), 10, 30)] {
        assert!(!with_a_removal(successor, -700).contains("preempted"));
    }
}

#[test]
fn a_later_audit_log_does_not_age_the_pod() {
    let fetched_today = file(audited("alice", -20, json!({})));
    let text = answer(why(deleted(job(), 10, 30).to_string()).arg("-f").arg(fetched_today));
    assert!(text.contains("SIGKILL due in 10s") && text.contains("deleted by alice"), "{text}");
}

#[test]
fn a_persons_drain_gets_a_drains_advice() {
    let eviction = json!({"verb": "create", "objectRef": {"subresource": "eviction"}, "userAgent": "kubectl/v1.34.0"});
    let text = answer(&mut why(audited("alice", -9, eviction)));
    assert!(text.contains("evicted by alice") && text.contains("cordon the next node"), "{text}");
}

#[test]
fn a_jobs_events_are_enough() {
    let content = json!([
        on_job(from("job-controller", event("SuccessfulDelete", "Deleted pod: job", -60))),
        on_job(event("DeadlineExceeded", "", -60)),
        with(running("unrelated"), json!({"kind": "Pod"})),
    ]);
    for arguments in [&["job"][..], &[]] {
        let text = answer(why(content.to_string()).args(arguments));
        assert!(text.contains("Job ran past its activeDeadlineSeconds"), "{text}");
    }
}
