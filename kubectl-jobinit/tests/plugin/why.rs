//! What `why` asks the API server, and how it prints.

use serde_json::{Value, json};

use crate::fixtures::{deleted, event, exited, list, node, running, status, waiting, with};
use crate::server::{Server, answer, file, kubeconfig, plugin, refusal};

fn serving(pod: Value, events: &[Value]) -> Server {
    Server::start([
        ("pods/job", pod.into()),
        ("nodes/worker", node("True").into()),
        ("events", list(events, "1").into()),
        ("namespaces/ci$", json!({}).into()),
    ])
}

#[test]
fn the_list_takes_pages_and_no_request_for_a_pod() {
    let first = list(&[running("healthy"), deleted(running("late"), -100, 30)], "1");
    let second =
        list(&[deleted(running("in-time"), 10, 30), exited(running("done"), 1, "Error", "")], "1");
    let server = Server::start([
        ("pods", with(first, json!({"metadata": {"continue": "a/b="}})).into()),
        ("pods", second.into()),
        ("nodes", list(&[node("True")], "1").into()),
    ]);
    let text = answer(server.plugin().args([
        "why",
        "-A",
        "-l",
        "a in (b)",
        "--field-selector=c=d",
        "-owide",
    ]));
    let lines: Vec<_> = text.lines().collect();
    // By the server's clock: ours would make both overdue by years.
    assert!(
        lines[1].starts_with("ci/in-time") && lines[1].contains("inside the grace period"),
        "{text}"
    );
    assert!(
        lines[2].contains("container build is still running, and SIGKILL is overdue by 1")
            && lines.len() == 3,
        "{text}"
    );
    let pods = "GET /api/v1/pods?labelSelector=a+in+%28b%29&fieldSelector=c%3Dd&limit=500";
    assert_eq!(
        server.requests(),
        [
            "GET /api/v1/nodes?limit=500",
            pods,
            &format!("{pods}&continue=a%2Fb%3D"),
            "GET /api/v1/events?limit=500"
        ]
    );
}

#[test]
fn a_node_that_is_newer_than_the_list_has_not_vanished() {
    let server = Server::start([
        ("pods", list(&[running("job")], "1").into()),
        ("nodes/worker", node("True").into()),
    ]);
    assert_eq!(answer(server.plugin().args(["why", "--exit-code"])), "");
}

#[test]
fn the_list_reads_the_events_that_make_a_pod_stuck() {
    let events = list(&[event("FailedMount", "no such secret", -1)], "1");
    let server = Server::start([
        ("pods", list(&[waiting("ContainerCreating", -60)], "1").into()),
        ("nodes", list(&[node("True")], "1").into()),
        ("ci/events", events.into()),
    ]);
    let text = answer(server.plugin().arg("why"));
    assert!(
        text.starts_with(
            "1 pod on node worker: no container has started (FailedMount)\n    ci/job   "
        ),
        "{text}"
    );
    assert!(text.contains("no such secret"), "{text}");
}

#[test]
fn control_characters_reach_neither_text_nor_json() {
    let hostile = "a\u{1b}]0;b\u{7}\r\u{9b}\u{7f}\u{202e}z";
    let pod = exited(running("job"), 1, hostile, hostile);
    let events = [event("Unhealthy", hostile, -1)];
    let text = answer(serving(pod.clone(), &events).plugin().args(["why", "pod/job"]));
    let yaml = answer(serving(pod.clone(), &events).plugin().args(["why", "job", "-oyaml"]));
    let json = answer(serving(pod, &events).plugin().args(["why", "job", "-ojson"]));
    for output in [&text, &json, &yaml] {
        assert!(
            output.chars().all(|it| it == '\n' || it == ' ' || it.is_ascii_graphic()),
            "{output:?}"
        );
    }
    assert!(text.contains(r"message: a\u{1b}]0;b\u{7}\r\u{9b}\u{7f}\u{202e}z"), "{text}");
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["causes"][0]["evidence"][1], format!("message: {hostile}"));
    let yaml: Value = serde_saphyr::from_str(&yaml).unwrap();
    assert_eq!(yaml["causes"][0]["evidence"][1], json["causes"][0]["evidence"][1]);
}

#[test]
fn a_fix_goes_to_the_cluster_that_was_asked() {
    let pod = with(deleted(running("job"), -100, 30), json!({"metadata": {"namespace": "other"}}));
    let server = serving(pod, &[]);
    let path = file(kubeconfig(&server.url).to_string());
    let text = answer(
        plugin(&file(""))
            .args([
                "why",
                "job",
                "--context=test",
                "--as=me",
                "--as-group=a b",
                "-nother",
                "--kubeconfig",
            ])
            .arg(&path),
    );
    let kubeconfig = kubectl_jobinit::text::quoted(path.to_str().unwrap());
    assert!(
        text.contains(&format!(
            "kubectl --kubeconfig {kubeconfig} --context test --as me --as-group 'a b' -n other \
             delete pod job"
        )),
        "{text}"
    );
}

#[test]
fn an_unknown_pod_is_an_error_and_a_pod_with_events_is_not() {
    let line = refusal(serving(status(404, "not found"), &[]).plugin().args(["why", "job"]));
    assert!(line.starts_with("error: no pod \"job\" in namespace \"ci\""), "{line}");
    assert!(line.contains("an audit log would say"), "{line}");
    let server = serving(status(404, "not found"), &[event("Preempted", "", -1)]);
    assert!(answer(server.plugin().args(["why", "job"])).starts_with("ci/job is gone"));
}
