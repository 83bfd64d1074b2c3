//! `watch` over connections that break.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::thread;

use serde_json::{Value, json};

use crate::fixtures::{
    STOPPED, deleted, disrupted, event, exited, list, running, status, unscheduled, waiting, with,
};
use crate::server::{PATIENCE, Reply, Server, answer, file};

/// The changes get the versions 11, 12 and so on.
fn stream(changes: &[(&str, Value)]) -> String {
    let lines = changes.iter().zip(11..).map(|((kind, object), version)| {
        let object =
            with(object.clone(), json!({"metadata": {"resourceVersion": version.to_string()}}));
        format!("{}\n", json!({"type": kind, "object": object}))
    });
    lines.collect()
}

fn changes(changes: &[(&str, Value)]) -> (&'static str, Reply) {
    ("watch=true", Reply::Body(200, stream(changes)))
}

fn listing(pods: &[Value], version: &str) -> (&'static str, Reply) {
    ("limit=", list(pods, version).into())
}

/// Plays the script and then one last pod's end. Returns the lines before that pod's, without
/// their times, and the requests.
fn watch(arguments: &[&str], mut script: Vec<(&'static str, Reply)>) -> (Vec<String>, Vec<String>) {
    script.push(changes(&[("ADDED", exited(running("last"), 0, "Completed", ""))]));
    let server = Server::start(script);
    let mut child = server
        .plugin()
        .arg("watch")
        .args(arguments)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    let (send, receive) = channel();
    thread::spawn(move || {
        let mut seen = Vec::new();
        for line in lines {
            match line.split_once(" ci/") {
                Some((_, rest)) if rest.starts_with("last ") => return send.send(seen).unwrap(),
                rest => seen.push(rest.unwrap().1.to_owned()),
            }
        }
    });
    let lines = receive.recv_timeout(PATIENCE);
    child.kill().unwrap();
    child.wait().unwrap();
    (lines.expect("the watch goes on to the last pod"), server.requests())
}

#[test]
fn a_terminating_pod_gets_its_line_when_it_goes() {
    let evicted = disrupted(running("job"), "EvictionByEvictionAPI");
    let stopped =
        exited(evicted.clone(), 143, "Error", &format!("{STOPPED}\nthe stop\u{1b} took 7s\n"));
    let script = changes(&[
        ("MODIFIED", deleted(evicted, -70, 30)),
        ("MODIFIED", deleted(stopped.clone(), -70, 30)),
        ("DELETED", deleted(stopped, -93, 0)),
    ]);
    let (lines, _) = watch(&[], vec![listing(&[running("job")], "1"), script]);
    let disruption = "evicted, as by a drain or an autoscaler (EvictionByEvictionAPI)";
    assert_eq!(
        lines,
        [format!(
            r"job {disruption} | 7s in Terminating | build: exit 143 [{STOPPED}; the stop\u{{1b}} took 7s]"
        )]
    );
}

#[test]
fn a_finished_pod_gets_one_line_without_its_own_message() {
    let (old, new) = (
        exited(running("old"), 0, "Completed", ""),
        exited(running("new"), 137, "OOMKilled", "a token"),
    );
    let script = changes(&[
        ("MODIFIED", old.clone()),
        ("ADDED", new.clone()),
        ("MODIFIED", new.clone()),
        ("DELETED", deleted(new, 0, 0)),
        ("DELETED", deleted(old.clone(), 0, 0)),
    ]);
    let (lines, _) = watch(&[], vec![listing(&[old], "1"), script]);
    assert_eq!(lines[0], "new Failed | build: exit 137 OOMKilled");
    assert!(lines[1].starts_with("old Succeeded") && lines.len() == 2, "{lines:?}");
}

#[test]
fn a_pod_that_loses_its_label_has_not_ended() {
    let (lines, _) = watch(
        &["-l", "a=b"],
        vec![listing(&[running("job")], "1"), changes(&[("DELETED", running("job"))])],
    );
    assert_eq!(lines, [""; 0]);
}

#[test]
fn a_dropped_connection_goes_on_from_the_last_whole_change() {
    let half = stream(&[("ADDED", running("job")), ("BOOKMARK", json!({}))]) + r#"{"type": "MODIF"#;
    let (lines, requests) = watch(
        &[],
        vec![
            listing(&[running("other")], "1"),
            ("watch=true", Reply::BreaksOff(half)),
            ("watch=true", status(403, "the roles are not loaded yet").into()),
            ("watch=true", Reply::Body(502, "Bad Gateway".into())),
            changes(&[("MODIFIED", exited(running("job"), 3, "Error", ""))]),
        ],
    );
    assert_eq!(lines, ["job Failed | build: exit 3"]);
    assert!(requests[1].contains("resourceVersion=1&"), "{requests:?}");
    assert!(
        requests[2..5].iter().all(|request| request.contains("resourceVersion=12&")),
        "{requests:?}"
    );
}

#[test]
fn lost_history_is_made_up_for_by_a_new_list() {
    for refusal in [
        status(410, "too old resource version"),
        status(504, "Timeout: Too large resource version: 11"),
    ] {
        let printed = exited(running("printed"), 1, "Error", "");
        let first_page = list(&[exited(running("finishes"), 2, "Error", "")], "20");
        let same_name = with(running("goes"), json!({"metadata": {"uid": "another"}}));
        let (lines, requests) = watch(
            &[],
            vec![
                listing(&[running("goes"), running("finishes"), running("stays")], "1"),
                changes(&[("ADDED", printed.clone()), ("ERROR", refusal)]),
                (
                    "limit=",
                    with(first_page.clone(), json!({"metadata": {"continue": "more"}})).into(),
                ),
                ("limit=", Reply::BreaksOff(String::new())),
                listing(
                    &[first_page["items"][0].clone(), printed, same_name, running("stays")],
                    "30",
                ),
            ],
        );
        assert_eq!(
            lines,
            [
                "printed Failed | build: exit 1",
                "finishes Failed | build: exit 2",
                "goes went while the watch was cut off; as last seen: Running | build: running \
                 when last seen",
            ]
        );
        assert!(requests[5].contains("resourceVersion=30&"), "{requests:?}");
    }
}

#[test]
fn a_silent_watch_from_the_future_is_begun_again() {
    let (lines, requests) = watch(
        &[],
        vec![
            listing(&[running("goes")], "900"),
            ("watch=true", Reply::Stalls),
            ("limit=1$", list(&[], "20").into()),
            listing(&[], "21"),
        ],
    );
    assert!(lines[0].starts_with("goes went while the watch was cut off"), "{lines:?}");
    assert!(requests[4].contains("resourceVersion=21&"), "{requests:?}");
}

#[test]
fn why_a_pod_never_started_outlasts_its_last_record() {
    let url = json!({"metadata": {"annotations": {"job.runner.gitlab.com/url": "https://gitlab.example.com/a/b/-/jobs/7"}}});
    let last = deleted(exited(running("job"), 137, "ContainerStatusUnknown", ""), 0, 0);
    for (earlier, expected) in [
        (waiting("ImagePullBackOff", -9), "ImagePullBackOff: as it says"),
        (unscheduled("Unschedulable", "Insufficient cpu", -9), "Unschedulable: Insufficient cpu"),
        (waiting("ContainerCreating", -9), "FailedMount: no such secret"),
    ] {
        let events = ("events", list(&[event("FailedMount", "no such secret", -1)], "1").into());
        let ending = changes(&[
            ("MODIFIED", deleted(waiting("ContainerCreating", -9), 30, 30)),
            ("DELETED", with(last.clone(), url.clone())),
        ]);
        let (lines, _) = watch(&[], vec![events, listing(&[earlier], "1"), ending]);
        assert!(
            lines[0].starts_with(&format!("job deleted | never started ({expected}) |")),
            "{lines:?}"
        );
        assert!(
            lines[0].ends_with("| GitLab job 7 https://gitlab.example.com/a/b/-/jobs/7"),
            "{lines:?}"
        );
    }
    let script = changes(&[("MODIFIED", exited(running("job"), 0, "Completed", ""))]);
    let (lines, _) = watch(&[], vec![listing(&[waiting("ErrImagePull", -9)], "1"), script]);
    assert_eq!(lines, ["job Succeeded | build: exit 0"]);
}

#[test]
fn a_misspelt_namespace_is_not_watched_in_silence() {
    let server = Server::start([
        listing(&[], "1"),
        ("namespaces/ci$", status(404, "not found").into()),
        ("watch=true", status(403, "forbidden").into()),
    ]);
    let stderr = server.plugin().arg("watch").output().unwrap().stderr;
    assert!(stderr.starts_with(b"warning: the cluster has no namespace \"ci\"\n"));
}

#[test]
fn a_pod_that_went_with_its_node_names_it() {
    let collected =
        disrupted(exited(running("job"), 137, "ContainerStatusUnknown", ""), "DeletionByPodGC");
    let (lines, _) =
        watch(&[], vec![listing(&[running("job")], "1"), changes(&[("MODIFIED", collected)])]);
    assert!(lines[0].ends_with("| on node worker"), "{lines:?}");
}

#[test]
fn the_manuals_command_totals_the_stops() {
    let endings = [
        "the stop took 1s",
        "2 processes ended in 3s",
        "29s into the stop, still waiting for tofu (pid 9)",
    ];
    let pods =
        endings.map(|it| ("ADDED", exited(running(it), 143, "Error", &format!("{STOPPED}\n{it}"))));
    let server = Server::start([listing(&[running("job")], "1"), changes(&pods)]);
    let mut command = server.plugin();
    let mut child = command.args(["watch", "-ojson"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().take(pods.len());
    let log = file(format!("Watching.\n{}", Vec::from_iter(lines.map(Result::unwrap)).join("\n")));
    child.kill().unwrap();
    child.wait().unwrap();

    let manual = include_str!("../../../docs/plugin.md");
    let totals = manual.lines().find(|line| line.trim_start().starts_with("jq ")).unwrap();
    let output = answer(Command::new("sh").args(["-c", totals]).stdin(File::open(log).unwrap()));
    assert_eq!(Vec::from_iter(output.split_whitespace()), ["1", "cut-off", "2", "finished"]);
}
