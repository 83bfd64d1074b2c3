//! Finding the cluster, and the one line that each failure gets.

use std::env::join_paths;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::fixtures::{job, list, node, status, with};
use crate::server::{PATIENCE, Reply, Server, answer, file, kubeconfig, plugin, refusal};

/// No test's server can be given this port, which is below those that the kernel hands out.
const CLOSED: &str = "http://127.0.0.1:1";
/// kubectl uses credentials only over TLS. `tests/cluster` has them accepted.
const CLOSED_TLS: &str = "https://127.0.0.1:1";

fn credential_plugin(command: &str, script: &str) -> Value {
    json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
        "command": command, "args": ["-c", script], "installHint": "Install it:\n  like so",
    }})
}

#[test]
fn no_cluster() {
    for arguments in [&["why"][..], &["why", "job"], &["watch"]] {
        let line = refusal(plugin(&file("")).args(arguments));
        assert!(line.starts_with("error: no cluster is configured"), "{line}");
        let line = refusal(plugin(&file(kubeconfig(CLOSED).to_string())).args(arguments));
        assert!(line.contains(&format!("the cluster at {CLOSED}: ")), "{line}");
        assert!(line.ends_with("connection refused"), "{line}");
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
        let user =
            json!({"users": [{"name": "test", "user": credential_plugin("/bin/sh", script)}]});
        with(kubeconfig(CLOSED_TLS), user).to_string()
    };
    for (content, expected) in [
        ("users: [{name: a, user: {token: secret}\n: ]".into(), "error loading config file"),
        (
            with(config.clone(), json!({"current-context": "lost"})).to_string(),
            "no context \"lost\"",
        ),
        (with_plugin("echo secret; exit 3"), "/bin/sh failed with exit code 3"),
        (with_plugin("echo '{secret'"), "getting credentials: decoding stdout"),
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
        "why --at now",
        "why -f - --at 14:05",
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
    for (server, expected) in [("", "has no server"), ("a b", "invalid character")] {
        let line = refusal(configured(json!({"server": server}), json!({})).arg("why"));
        assert!(line.contains(expected), "{line}");
    }
}

#[test]
fn a_loopback_server_is_not_proxied_unless_the_kubeconfig_says_so() {
    let (server, proxy) = (one_pod(), Server::start([("nodes", Reply::Body(502, String::new()))]));
    let variables =
        [("HTTP_PROXY", &*proxy.url), ("HTTPS_PROXY", &proxy.url), ("NO_PROXY", "example.com,")];
    answer(server.plugin().envs(variables).args(["why", "job"]));
    assert_eq!(proxy.requests(), [""; 0]);
    refusal(
        configured(json!({"server": server.url, "proxy-url": proxy.url}), json!({}))
            .env("NO_PROXY", "*")
            .arg("why"),
    );
    assert_eq!(proxy.requests(), [format!("GET {}/api/v1/nodes?limit=500", server.url)]);
}

#[test]
fn a_credential_plugin_is_heard() {
    for (user, expected) in [
        (credential_plugin("/bin/sh", "echo log in first >&2; exit 1"), "log in first\n"),
        (credential_plugin("absent", ""), "Install it: like so"),
    ] {
        let output = configured(json!({"server": CLOSED_TLS}), user).arg("why").output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(stderr.matches(expected).count(), 1, "{stderr}");
    }
}

#[test]
fn a_server_may_have_a_path() {
    let server = one_pod();
    let cluster = json!({"server": format!("{}/k8s/clusters/one", server.url)});
    answer(configured(cluster, json!({})).args(["why", "job"]));
    assert_eq!(server.requests()[0], "GET /k8s/clusters/one/api/v1/namespaces/ci/pods/job");
}

#[test]
fn a_missing_kubectl_or_user_is_named() {
    let line = refusal(one_pod().plugin().env("PATH", "/absent").arg("why"));
    assert!(line.starts_with("error: cannot run kubectl"), "{line}");
    let line = refusal(configured(json!({"server": CLOSED_TLS}), json!({})).arg("why"));
    assert!(line.contains("has no credentials"), "{line}");
}

#[test]
fn kubectls_proxy_is_private_and_never_outlives_the_plugin() {
    let folder = tempfile::tempdir().unwrap();
    let server =
        Server::start([("limit=", list(&[job()], "1").into()), ("watch=true", Reply::Stalls)]);
    let mut command = server.plugin();
    command.env("TMPDIR", folder.path()).arg("watch").stderr(Stdio::piped());
    let mut watch = command.spawn().unwrap();
    watch.stderr.as_mut().unwrap().read_exact(&mut [0; "Watching".len()]).unwrap();

    let own = fs::read_dir(&folder).unwrap().next().unwrap().unwrap();
    assert_eq!(own.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let mut client = UnixStream::connect(own.path().join("proxy")).unwrap();
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    watch.kill().unwrap();
    watch.wait().unwrap();
    let end = client.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(end, Ok(0) | Err(ErrorKind::ConnectionReset)), "{end:?}");
    let deadline = Instant::now() + PATIENCE;
    while own.path().exists() {
        assert!(Instant::now() < deadline, "its folder stays");
        thread::sleep(Duration::from_millis(10));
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
