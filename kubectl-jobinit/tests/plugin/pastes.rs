//! `describe` and tables of events. The samples are kubectl 1.34's output on the test cluster.

use serde_json::Value;

use crate::server::{answer, file, json_answer, kinds_in, why_in_a_file};

const PROBE: &str = include_str!("samples/describe-probe.txt");
const EXITS: &str = include_str!("samples/describe-exits.txt");
const PENDING: &str = include_str!("samples/describe-pending.txt");
const IN_GRACE: &str = include_str!("samples/describe-in-grace.txt");
const RUNNER: &str = include_str!("samples/describe-runner.txt");
const TABLES: [&str; 3] = [
    include_str!("samples/events.txt"),
    include_str!("samples/events-wide.txt"),
    include_str!("samples/kubectl-events.txt"),
];

fn why(content: &str, arguments: &[&str]) -> Value {
    json_answer(why_in_a_file(content, 0).args(arguments))
}

#[track_caller]
fn expect(diagnosis: &Value, kinds: &[&str], said: &[&str]) {
    assert_eq!(kinds_in(diagnosis), kinds, "{diagnosis:#}");
    for words in said {
        assert!(diagnosis.to_string().contains(words), "lacks {words:?}: {diagnosis:#}");
    }
}

fn without_blanks(text: &str) -> String {
    let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    Vec::from_iter(lines).join("\n")
}

#[test]
fn a_description_gives_the_pods_causes_however_it_was_pasted() {
    let silent = "the liveness probe of container runner fails, and prints no reason";
    for (sample, kinds, said) in [
        (PROBE, &["probe-fails"][..], &[silent, "given 10s, every 3s"][..]),
        (
            EXITS,
            &["outlasted-grace", "failed"],
            &["jobinit killed sleep", "message: kind: Pod", "\"77\""],
        ),
        (PENDING, &["unschedulable"], &["Insufficient cpu", "add a node"]),
        (IN_GRACE, &["in-grace", "finalizer", "deleted"], &["no fault", "probably will hold"]),
    ] {
        let clean = why(sample, &[]);
        expect(&clean, kinds, said);
        expect(&clean, kinds, &["what `describe` leaves out"]);
        assert!(!clean.to_string().contains("secret") && !clean.to_string().contains("known form"));
        for pasted in [
            format!("$ kubectl describe pod\n{sample}"),
            format!("\n{sample}").replace('\n', "\r\n    "),
            without_blanks(sample),
            sample.replace("  ", "\u{a0}\u{a0}"),
        ] {
            assert_eq!(why(&pasted, &[]), clean, "{pasted}");
        }
    }
}

#[test]
fn arcs_annotations_point_to_its_finalizer() {
    let diagnosis = why(RUNNER, &[]);
    let said = [
        "runner-pod probably holds",
        "GitHub is 42",
        "still running a job",
        "spec.nodeName=spot-1",
    ];
    expect(&diagnosis, &["finalizer"], &said);
    assert!(diagnosis["stuck"] == true && !diagnosis.to_string().contains("patch"));
    expect(
        &why(&RUNNER.replace("actions-runner/", "other/"), &[]),
        &["finalizer"],
        &["a finalizer probably"],
    );
}

#[test]
fn a_description_says_how_late_its_pod_is() {
    let late = IN_GRACE.replace("lasts <invalid>", "lasts 2d3h");
    expect(&why(&late, &[]), &["overdue", "finalizer"], &["overdue by 2d3h"]);
}

#[test]
fn a_condition_with_no_reason_is_no_plain_deletion() {
    let disrupted = IN_GRACE.replace("  PodScheduled ", "  DisruptionTarget True\n  PodScheduled ");
    expect(&why(&disrupted, &[]), &["in-grace", "finalizer", "disrupted"], &["-o yaml"]);
}

#[test]
fn a_description_that_is_cut_says_so() {
    let before = |mark| why(&PROBE[..PROBE.find(mark).unwrap()], &[]);
    expect(&before("    State:"), &["unknown"], &["cut short"]);
    expect(&before("Events:"), &[], &["ends before its events"]);
}

#[test]
fn each_description_keeps_its_own_events() {
    let node =
        "Name:  lab\nRoles:  <none>\nEvents:\n  Warning  Evicted  1s  kubelet  not the pod's\n";
    let several = [PROBE, node, EXITS, PENDING].join("\n\n");
    expect(&why(&several, &["manager"]), &["probe-fails"], &[]);
    expect(&why(&several, &["pending"]), &["unschedulable"], &[]);
    assert!(!why(&several, &[]).to_string().contains("not the pod's"));
}

#[test]
fn a_table_gives_what_events_can() {
    for table in TABLES {
        let headless = table.split_once('\n').unwrap().1;
        for content in [table, headless, &without_blanks(table)] {
            let said = ["prints no reason", "may still be there on node lab", "events do not show"];
            expect(&why(content, &["manager"]), &["probe-fails"], &said);
            expect(&why(content, &["pending"]), &["unschedulable"], &["add a node"]);
            expect(&why(content, &["stranded"]), &[], &[]);
        }
    }
    let [plain, ..] = TABLES;
    assert_eq!(why(plain, &["manager"])["namespace"], "NAMESPACE");
    assert_eq!(
        why(&format!("$ kubectl -n ci get events\n{plain}"), &["manager"])["namespace"],
        "ci"
    );
}

#[test]
fn a_table_joins_the_pod_of_another_file() {
    let mut command = why_in_a_file(&PROBE[..PROBE.find("Events:").unwrap()], 0);
    let diagnosis = json_answer(command.arg("-f").arg(file(TABLES[0])).arg("manager"));
    expect(&diagnosis, &["probe-fails"], &["container runner", "is Running"]);
}

#[test]
fn a_bare_line_is_enough() {
    for (line, kind, words) in [
        ("Warning Unhealthy 8s kubelet Liveness probe failed:", "probe-fails", "prints no reason"),
        (
            "Warning Unhealthy 9m (x12 over 2d3h) kubelet, node-1 Readiness probe failed:",
            "probe-fails",
            "12 times, last 9m ago",
        ),
        (
            "Warning Unhealthy 8s kubelet spec.containers{app}: Startup probe failed: no",
            "probe-fails",
            "container app",
        ),
        (
            "Normal Preempted 2m default-scheduler Preempted by pod 1 on node node-1",
            "preempted",
            "node-1",
        ),
        (
            "Warning FailedScheduling <unknown> 0/3 nodes are available: 3 Too many pods.",
            "unschedulable",
            "add a node",
        ),
        ("ADDED 0s Normal Evicted pod/job Evicted pod: Underutilized", "evicted", "by Karpenter"),
    ] {
        expect(&why(line, &[]), &[kind], &[words]);
    }
    let named = answer(
        why_in_a_file("Warning Unhealthy 8s kubelet Liveness probe failed:", 0).arg("ci/job"),
    );
    assert!(named.starts_with("ci/job has only events"), "{named}");
}
