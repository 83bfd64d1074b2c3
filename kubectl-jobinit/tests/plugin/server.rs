//! A scripted API server on loopback, for what a real one cannot be made to do at will, and the
//! plugin's binary with a kubeconfig of its own.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{fs, process, thread};

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::fixtures::NOW;

pub const PATIENCE: Duration = Duration::from_secs(60);

static KUBECTL_FOLDER: LazyLock<String> = LazyLock::new(|| {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/install-kubectl");
    answer(&mut Command::new(script)).trim_end().into()
});

const EMPTY: &str = r#"{"metadata": {}, "items": []}"#;

pub enum Reply {
    Body(u16, String),
    /// The connection closes before the last chunk.
    BreaksOff(String),
    /// The answer begins, and nothing follows.
    Stalls,
    Silence,
}

impl From<Value> for Reply {
    fn from(body: Value) -> Self {
        Self::Body(body["code"].as_u64().map_or(200, |code| code as u16), body.to_string())
    }
}

pub struct Server {
    pub url: String,
    requests: Receiver<String>,
}

impl Server {
    /// Each request gets the first unused reply whose key is in it. With none, a list of anything but
    /// pods is empty, and the rest get silence. In a key, `$` is the end.
    pub fn start(script: impl IntoIterator<Item = (&'static str, Reply)>) -> Self {
        let mut script = Vec::from_iter(script);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (record, requests) = channel();
        thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                let index = script.iter().position(|(key, _)| format!("{request}$").contains(key));
                let is_other_list = request.contains("limit=") && !request.contains("pods?");
                let _ = record.send(request);
                let whole = |code, body: &str| {
                    (code, format!("Content-Length: {}\r\n\r\n{body}", body.len()))
                };
                let (code, rest) = match index.map(|index| script.remove(index).1) {
                    Some(Reply::Body(code, body)) => whole(code, &body),
                    Some(Reply::BreaksOff(body)) => {
                        let length = body.len() + 1;
                        (
                            200,
                            format!("Transfer-Encoding: chunked\r\n\r\n{length:x}\r\n{body} \r\n"),
                        )
                    }
                    Some(Reply::Stalls) => {
                        let _ = write!(stream, "HTTP/1.1 200 \r\nContent-Length: 1\r\n\r\n");
                        unanswered.push(stream);
                        continue;
                    }
                    None if is_other_list => whole(200, EMPTY),
                    Some(Reply::Silence) | None => {
                        unanswered.push(stream);
                        continue;
                    }
                };
                let head = "Date: Sun, 09 Sep 2001 01:46:40 GMT\r\nConnection: close";
                let _ = write!(stream, "HTTP/1.1 {code} \r\n{head}\r\n{rest}");
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }

    pub fn await_request(&self, words: &str) {
        while !self.requests.recv_timeout(PATIENCE).unwrap().contains(words) {}
    }

    pub fn plugin(&self) -> Command {
        plugin(&file(kubeconfig(&self.url).to_string()))
    }
}

/// The method and the target, and then the credentials and the body if there are any.
fn read_request(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let mut request = head.first().cloned().unwrap_or_default().replace(" HTTP/1.1", "");
    request.extend(header("Authorization:"));
    let length = header("Content-Length: ").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut request).unwrap();
    request
}

pub fn kubeconfig(url: &str) -> Value {
    json!({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "ci"}}],
        "clusters": [{"name": "test", "cluster": {"server": url}}],
        "users": [{"name": "test", "user": {}}],
    })
}

pub fn file(content: impl AsRef<[u8]>) -> PathBuf {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&path, content).unwrap();
    path
}

/// With no other variable, so that it finds no real cluster and no proxy.
pub fn plugin(kubeconfig: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-jobinit"));
    command.env_clear().env("KUBECONFIG", kubeconfig).env("PATH", &*KUBECTL_FOLDER);
    command
}

/// The stdout of a run that succeeds.
pub fn answer(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The one line of a run that fails.
pub fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!(
        (output.status.code(), output.stdout.len(), text.lines().count()),
        (Some(1), 0, 1),
        "{text}"
    );
    text.trim_end().into()
}

/// `why -f`, on a file that was last modified so many seconds after the fixtures' moment.
pub fn why_in_a_file(content: impl AsRef<[u8]>, modified: i64) -> Command {
    let path = file(content);
    let time = NOW + SignedDuration::from_secs(modified);
    File::options().write(true).open(&path).unwrap().set_modified(time.into()).unwrap();
    let mut command = plugin(&file("not a kubeconfig"));
    command.args(["why", "-f"]).arg(path);
    command
}

pub fn json_answer(command: &mut Command) -> Value {
    serde_json::from_str(&answer(command.arg("-ojson"))).unwrap()
}

/// Of a diagnosis, or of its outlook.
pub fn kinds_in(diagnosis: &Value) -> Vec<&str> {
    let causes = diagnosis["causes"].as_array().into_iter().flatten();
    causes.map(|cause| cause["kind"].as_str().unwrap()).collect()
}
