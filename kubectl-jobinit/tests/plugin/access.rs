//! Finding the cluster, and the one line that each failure gets.

use std::env::join_paths;
use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::{job, list, node, status, with};
use crate::server::{Reply, Server, answer, file, kubeconfig, plugin, refusal};

/// No test's server can be given this port, which is below those that the kernel hands out.
const CLOSED: &str = "http://127.0.0.1:1";

#[test]
fn no_cluster() {
    for arguments in [&["why"][..], &["why", "job"], &["watch"]] {
        let line = refusal(plugin(&file("")).args(arguments));
        assert!(line.starts_with("error: no cluster is configured"), "{line}");
        let line = refusal(plugin(&file(kubeconfig(CLOSED).to_string())).args(arguments));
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
    let server = Server::start([
        ("pods", list(&[job()], "1").into()),
        ("nodes", list(&[node("True")], "1").into()),
    ]);
    let other = json!({
        "contexts": [{"name": "other", "context": {"cluster": "other", "namespace": "elsewhere"}}],
        "clusters": [{"name": "other", "cluster": {"server": server.url}}],
    });
    let files = [file(kubeconfig(CLOSED).to_string()), "/absent".into(), file(other.to_string())];
    answer(plugin(join_paths(files).unwrap().as_ref()).args(["--context", "other", "why"]));
    assert_eq!(server.requests()[1], "GET /api/v1/namespaces/elsewhere/pods?limit=500");
}

#[test]
fn a_bad_command_line_exits_2() {
    for line in [
        "",
        "why ../secrets",
        "why job -A",
        "why job -l a=b",
        "why -o table",
        "why a/b/c",
        "why job --field-selector a=b",
        "why -f - -l a=b",
        "release --older-than 5",
        "release --older-than=-5m",
        "release job",
        "why -n a/b",
        "watch job",
    ] {
        let output = plugin(&file("")).args(line.split_whitespace()).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{line}");
    }
}

fn configured(cluster: Value, user: Value) -> Command {
    let entries = json!({"clusters": [{"name": "test", "cluster": cluster}], "users": [{"name": "test", "user": user}]});
    plugin(&file(with(kubeconfig(CLOSED), entries).to_string()))
}

fn one_pod() -> Server {
    Server::start([("pods/job", job().into()), ("nodes/worker", node("True").into())])
}

#[test]
fn a_server_with_no_scheme_is_plain_http_and_gets_no_token() {
    let server = one_pod();
    let cluster = json!({"server": server.url.strip_prefix("http://")});
    answer(configured(cluster, json!({"token": "secret"})).args(["why", "job"]));
    assert_eq!(server.requests()[0], "GET /api/v1/namespaces/ci/pods/job");
    for server in ["", "https://", "/path", "a b"] {
        assert!(
            refusal(configured(json!({"server": server}), json!({})).arg("why"))
                .contains("server is not a URL")
        );
    }
}

#[test]
fn a_loopback_server_is_not_proxied_unless_the_kubeconfig_says_so() {
    let (server, proxy) =
        (one_pod(), Server::start([("CONNECT", Reply::Body(502, String::new()))]));
    let variables =
        [("HTTP_PROXY", &*proxy.url), ("HTTPS_PROXY", &proxy.url), ("NO_PROXY", "example.com,")];
    answer(server.plugin().envs(variables).args(["why", "job"]));
    assert_eq!(proxy.requests(), [""; 0]);
    refusal(
        configured(json!({"server": server.url, "proxy-url": proxy.url}), json!({}))
            .env("NO_PROXY", "*")
            .arg("why"),
    );
    assert_eq!(proxy.requests(), [server.url.replace("http://", "CONNECT ")]);
}

#[test]
fn a_credential_plugin_runs_once_and_is_heard() {
    let runs = file("");
    let credential =
        json!({"status": {"token": "given", "expirationTimestamp": "2001-01-01T00:00:00Z"}});
    let script = format!("echo \"$KUBERNETES_EXEC_INFO\" >>\"$RUNS\"; echo '{credential}'");
    let exec = json!({"command": "/bin/sh", "args": ["-c", script], "env": [{"name": "RUNS", "value": runs}], "provideClusterInfo": true});
    let server = one_pod();
    answer(configured(json!({"server": server.url}), json!({"exec": exec})).args(["why", "job"]));
    assert!(server.requests().iter().all(|request| request.ends_with(" Bearer given")));
    let runs = fs::read_to_string(runs).unwrap();
    assert!(runs.lines().count() == 1 && runs.contains(&server.url), "{runs}");

    for (exec, expected) in [
        (
            json!({"command": "/bin/sh", "args": ["-c", "echo log in first >&2; exit 1"], "interactiveMode": "Never"}),
            "log in first\nerror: ",
        ),
        (
            json!({"command": "absent", "installHint": "Install it:\n  like so"}),
            "\nInstall it:\n  like so\n",
        ),
    ] {
        let output = configured(json!({"server": CLOSED}), json!({"exec": exec}))
            .arg("why")
            .output()
            .unwrap();
        assert_eq!(String::from_utf8(output.stderr).unwrap().matches(expected).count(), 1);
    }
}

#[test]
fn a_busy_server_is_asked_again_and_a_lasting_429_is_named() {
    let busy = || ("pods/job", Reply::Body(429, "Too many requests".into()));
    let server =
        Server::start([busy(), ("pods/job", job().into()), ("nodes/worker", node("True").into())]);
    answer(server.plugin().args(["why", "job"]));
    let server = Server::start((0..11).map(|_| busy()));
    let line = refusal(server.plugin().args(["why", "job"]));
    assert!(line.contains("keeps answering 429 Too Many Requests"), "{line}");
}

#[test]
fn completion_gives_commands_flags_and_pods() {
    let server = Server::start([("other/pods", list(&[job()], "1").into())]);
    let complete =
        |words: &[&str]| answer(server.plugin().arg0("kubectl_complete-jobinit").args(words));
    assert_eq!(complete(&["rel"]), "release\n:4\n");
    assert_eq!(complete(&["release", "--old"]), "--older-than\n:4\n");
    assert_eq!(complete(&["why", "-o", "y"]), "yaml\n:4\n");
    assert_eq!(complete(&["why", "-n", "other", ""]), "job\n:4\n");
    assert_eq!(answer(server.plugin().args(["__complete", "wa"])), "watch\n:4\n");
    let script = answer(server.plugin().args(["completion", "bash"]));
    assert!(
        answer(Command::new("bash").args(["-c", &format!("{script}\ncomplete -p")]))
            .contains(" kubectl-jobinit")
    );
}

#[test]
fn a_token_file_may_end_in_a_newline() {
    let server = one_pod();
    answer(
        configured(json!({"server": server.url}), json!({"tokenFile": file("given\n")}))
            .args(["why", "job"]),
    );
    assert!(server.requests()[0].ends_with(" Bearer given"));
}
