//! `why -f`, with no cluster.

use std::process::Command;

use serde_json::{Value, from_str, json};

use crate::fixtures::*;
use crate::server::{answer, file, refusal, why_in_a_file};

/// The file was saved at the fixtures' moment.
fn why(content: impl AsRef<[u8]>) -> Command {
    why_in_a_file(content, 0)
}

fn why_at_that_moment(content: impl AsRef<[u8]>) -> Command {
    let mut command = why(content);
    command.args(["--at", &at(0)]);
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
fn a_list_is_grouped_by_cause_and_node() {
    let elsewhere = with(deleted(running("c"), -30, 30), json!({"spec": {"nodeName": "other"}}));
    let pods = [
        deleted(running("a"), -30, 30),
        deleted(running("b"), -7170, 30),
        elsewhere,
        running("sound"),
    ];
    let content = json!({"kind": "PodList", "items": pods}).to_string();
    let text = answer(&mut why_at_that_moment(&content));
    let first = "2 pods on node worker: container build is still running, and SIGKILL is \
                 overdue\n    ci/b   2h\n    ci/a   60s\n";
    assert!(text.starts_with(first) && text.contains("1 pod on node other"), "{text}");
    assert_eq!(text.matches("Repair the node").count(), 2);
    assert_eq!(answer(why_at_that_moment(&content).arg("-oname")), "pod/a\npod/b\npod/c\n");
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
        ("", "it is empty"),
        (" \r\n\n", "it is empty"),
        ("\x1f\u{8b}\0\0", "unpack it"),
        ("kind: Secret\ndata: {}", "the input has no pod"),
        ("{\"kind\": \"Pod\"", "breaks off at line 1"),
        ("$ kubectl get pod\n{\"kind\": \"Pod\"\n  \"a\": 1}", "in the JSON at line 3"),
        (r#"{"logName": "a", "protoPayload": {}}"#, "GKE"),
        ("token: secret\n: ]: [", "cannot read"),
        ("NAME   READY   STATUS\njob    1/1     Running", "kubectl get -o yaml"),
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
    let fetched_today = file(audited("alice", -20, json!({})) + &audited("bob", 9000, json!({})));
    let text = answer(why(deleted(job(), 10, 30).to_string()).arg("-f").arg(fetched_today));
    assert!(text.contains("deleted by alice") && !text.contains("overdue"), "{text}");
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

#[test]
fn akss_tables_are_read_in_each_export() {
    let row = |user: &str, time: &str| {
        json!({
            "AuditId": user, "Stage": "ResponseComplete", "Verb": "delete", "RequestReceivedTime": time,
            "ObjectRef": {"resource": "pods", "namespace": "ci", "name": "job"}, "User": {"username": user},
            "ResponseStatus": {"code": 200}, "RequestObject": "skipped-too-big-size-object",
        })
    };
    let rows = [row("system:node:aks-1", &at(-1)), row("system:kube-scheduler", &at(-9))];
    let text_of = |cell: &Value| cell.as_str().map_or(cell.to_string(), String::from);
    let columns = Vec::from_iter(rows[0].as_object().unwrap().keys().cloned());
    let cells = rows.clone().map(|row| Vec::from_iter(columns.iter().map(|it| text_of(&row[it]))));
    let named = Vec::from_iter(columns.iter().map(|name| json!({"name": name})));
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(columns.iter().map(|it| it.replace("Time", "Time [UTC]"))).unwrap();
    for (row, time) in cells.iter().zip(["9/9/2001, 1:46:39.000 AM", "9/9/2001, 1:46:31 AM"]) {
        table
            .write_record(row.iter().map(|it| if it.starts_with("2001") { time } else { it }))
            .unwrap();
    }
    for content in [
        json!(rows).to_string(),
        json!({"tables": [{"columns": named, "rows": cells}]}).to_string(),
        String::from_utf8(table.into_inner().unwrap()).unwrap(),
    ] {
        let text = answer(&mut why(&content));
        assert!(text.starts_with("ci/job was removed from node aks-1"), "{text}");
        assert!(text.contains("it was preempted") && text.contains(&at(-9)), "{text}");
    }
    assert!(refusal(&mut why(row("a", "09.09.2001 01:46").to_string())).contains("09.09.2001"));
}

#[test]
fn a_file_as_people_make_it_gives_the_clean_ones_answer() {
    let pod = with(exited(job(), 137, "Error", ""), json!({"apiVersion": "v1", "kind": "Pod"}));
    let stop = with(event("Killing", "Stopping container build", -35), json!({"kind": "Event"}));
    let events = json!({"apiVersion": "v1", "kind": "List", "items": [stop]});
    let clean = answer(&mut why(json!([pod, stop]).to_string()));
    assert!(clean.contains("did not stop when told to"), "{clean}");
    let [pod_yaml, events_yaml] = [&pod, &events].map(|it| serde_saphyr::to_string(it).unwrap());
    for content in [
        format!(
            "$ kubectl get pod job -o yaml\n{pod_yaml}me@host:~$ kubectl get ev\n{events_yaml}"
        ),
        format!(
            "PS C:\\> kubectl get pod job -o json\n{pod:#}\n[me@host ~]$ kubectl get ev\n{events:#}"
        ),
        format!("{pod_yaml}{events_yaml}"),
        format!("{events_yaml}{pod_yaml}"),
        format!("---\n{pod_yaml}---\n{events_yaml}---\n"),
        format!("{pod_yaml}{events:#}"),
        format!("{pod:#}\n{events_yaml}"),
        format!("```yaml\n{pod_yaml}```\n\n```\n{events_yaml}```\n"),
        format!("\n{pod_yaml}{events_yaml}").replace('\n', "\n    "),
        format!("{}{events_yaml}", pod_yaml.replace("status:\n", "...\nstatus:\n")),
        format!("{pod:#}{events:#}").replace("\"\n", "\",\n"),
    ] {
        assert_eq!(answer(&mut why(&content)), clean, "{content}");
    }
}

#[test]
fn a_logs_last_line_may_be_cut_but_not_a_list() {
    let line = audited("alice", -9, json!({}));
    for ending in ["", "\n"] {
        let text = answer(&mut why(format!("{line}{}{ending}", &line[..50])));
        assert!(
            text.contains("deleted by alice") && text.contains("breaks off at line 2"),
            "{text}"
        );
    }
    let list = json!({"items": [job(), running("other")]}).to_string();
    let cut = format!("{line}{}", &list[..list.len() - 30]);
    assert!(refusal(&mut why(cut)).contains("breaks off at line 2"));
}

#[test]
fn nothing_is_left_out_in_silence() {
    let beside_a_pod = |content: &str| {
        let mut command = why(job().to_string());
        command.arg("-f").arg(file(content));
        command
    };
    assert!(refusal(&mut beside_a_pod("some prose")).contains("in no known form"));
    assert!(refusal(&mut beside_a_pod("")).contains("it is empty"));
    assert!(answer(&mut beside_a_pod("kind: Secret")).contains("it has no pod, node"));
    let table = beside_a_pod("kind: Secret").arg("-owide").output().unwrap();
    assert!(String::from_utf8(table.stderr).unwrap().contains("it has no pod, node"));
    let text = answer(&mut why(format!("Here it is:\n{}", job())));
    assert!(text.contains("line 1 is in no known form"), "{text}");
}

#[test]
fn input_past_a_limit_is_refused() {
    let huge = file("");
    std::fs::File::create(&huge).unwrap().set_len(3 << 30).unwrap();
    assert!(refusal(why("{}").arg("-f").arg(&huge)).contains("over 2 GiB"));
    std::fs::remove_file(huge).unwrap();

    let aliases =
        |anchored: String, count| format!("a: &a {anchored}\nb: [{}]", "*a,".repeat(count));
    let nested =
        (1..9).map(|it| format!("\nk{it}: &k{it} [{}]", format!("*k{},", it - 1).repeat(9)));
    for content in [
        aliases("x".repeat(1 << 20), 5000),
        aliases("x".repeat(1 << 20), 900),
        aliases("x".into(), 5000),
        format!("k0: &k0 {}{}", "x".repeat(9000), String::from_iter(nested)),
    ] {
        let line = refusal(&mut why(content));
        assert!(line.contains("YAML aliases"), "{line}");
    }
    let small = "kind: Pod\nmetadata: {name: &name job, labels: {pod: *name}}";
    assert!(answer(&mut why(small)).starts_with("default/job "));
}
