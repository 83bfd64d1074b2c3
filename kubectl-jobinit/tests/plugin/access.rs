//! Finding the cluster, and the one line that each failure gets.

use std::env::join_paths;

use serde_json::json;

use crate::fixtures::{list, status, with};
use crate::server::{Reply, Server, answer, file, kubeconfig, plugin, refusal};

/// No test's server can be given this port, which is below those that the kernel hands out.
const CLOSED: &str = "http://127.0.0.1:1";

#[test]
fn no_cluster() {
    for arguments in [&["why"][..], &["why", "job"], &["watch"]] {
        let line = refusal(plugin(&file("")).args(arguments));
        assert!(line.starts_with("error: no cluster is configured"), "{line}");
        let line = refusal(plugin(&file(&kubeconfig(CLOSED).to_string())).args(arguments));
        assert!(line.contains(&format!("the cluster at {CLOSED}: Connection refused")), "{line}");
    }
}

#[test]
fn answers_that_are_of_no_use() {
    for (reply, expected) in [
        (Reply::Silence, "no answer in 2s"),
        (Reply::Body(404, "<html>\nnot here".into()), "it answers 404"),
        (Reply::Body(200, "<html>\nlog in".into()), "its answer is not Kubernetes'"),
        (Reply::BreaksOff("{".into()), "cannot read from the cluster"),
        (status(401, "Unauthorized").into(), "does not accept these credentials"),
        (status(403, "forbidden\n\u{1b}[2J").into(), r"forbidden\n\u{1b}[2J"),
    ] {
        let limit = if matches!(reply, Reply::Silence) { "2s" } else { "0" };
        let server = Server::start([("pods/job", reply)]);
        let line = refusal(server.plugin().args(["why", "job", "--request-timeout", limit]));
        assert!(line.contains(expected), "{line}");
    }
}

#[test]
fn a_bad_kubeconfig_is_named_and_never_quoted() {
    let config = kubeconfig(CLOSED);
    let with_plugin = |script: &str| {
        let exec = json!({"command": "/bin/sh", "args": ["-c", script]});
        with(config.clone(), json!({"users": [{"name": "test", "user": {"exec": exec}}]}))
            .to_string()
    };
    for (content, expected) in [
        ("users: [{name: a, user: {token: secret}\n: ]".into(), "failed to parse kubeconfig"),
        (
            with(config.clone(), json!({"current-context": "lost"})).to_string(),
            "no context \"lost\"",
        ),
        (
            with_plugin("echo secret; exit 3"),
            "the credential plugin /bin/sh failed (exit status: 3)",
        ),
        (with_plugin("echo '{secret'"), "printed no credentials"),
    ] {
        let line = refusal(plugin(&file(&content)).arg("why"));
        assert!(line.contains(expected) && !line.contains("secret"), "{line}");
    }
    let line = refusal(plugin(&file("")).args(["why", "--kubeconfig", "/absent"]));
    assert!(line.contains("cannot read the kubeconfig /absent"), "{line}");
}

#[test]
fn listed_kubeconfigs_are_merged_and_a_context_is_chosen() {
    let server = Server::start([("pods", list(&[], "1").into())]);
    let other = json!({
        "contexts": [{"name": "other", "context": {"cluster": "other", "namespace": "elsewhere"}}],
        "clusters": [{"name": "other", "cluster": {"server": server.url}}],
    });
    let files = [file(&kubeconfig(CLOSED).to_string()), "/absent".into(), file(&other.to_string())];
    answer(plugin(join_paths(files).unwrap().as_ref()).args(["--context", "other", "why"]));
    assert_eq!(server.requests(), ["GET /api/v1/namespaces/elsewhere/pods?limit=500"]);
}

#[test]
fn a_bad_command_line_exits_2() {
    for line in [
        "",
        "why ../secrets",
        "why job -A",
        "why job -l a=b",
        "why -o yaml",
        "why -n a/b",
        "watch job",
    ] {
        let output = plugin(&file("")).args(line.split_whitespace()).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{line}");
    }
}
