//! Leaves the kubeconfig, credentials, certificates and proxies to kubectl.

use std::fs::Permissions;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread::{self, JoinHandle};

use serde_json::Value;

use crate::command_line::Access;
use crate::error::Error;

/// The proxy acts with the user's rights, so it must not outlive us, even if we are killed. This
/// reads its PID, and then waits for the end of a pipe that only we hold.
const WARDEN: &str = r#"read -r pid; read -r _; kill -s KILL "$pid"; command -p rm -rf -- "$1""#;
const READY: &[u8] = b"Starting to serve";
/// kubectl logs each failed request, and also answers it with the reason.
const LOGGED_FAILURES: [&str; 2] = ["Error while proxying request", "ReverseProxy read error"];

pub struct Target {
    pub server: String,
    pub namespace: String,
    pub has_a_credential_plugin: bool,
    overrides: Vec<String>,
}

pub struct Proxy {
    pub socket: PathBuf,
    /// It is not waited for before the warden has ended, so that its PID stays its own.
    kubectl: Child,
    warden: Child,
    relay: Option<JoinHandle<()>>,
}

fn kubectl(access: &Access) -> Command {
    let mut command = Command::new("kubectl");
    command.args(access.flags().map(|(flag, value)| format!("--{flag}={value}")));
    command
}

fn cannot_run(error: io::Error) -> Error {
    Error::Config(format!("cannot run kubectl, which makes the connection: {error}"))
}

/// In kubectl's last words.
fn refusal(stderr: &[u8]) -> Error {
    let words = String::from_utf8_lossy(stderr);
    let words = words.rsplit_once("error: ").map_or(&*words, |(_, last)| last);
    Error::Config(format!(
        "kubectl says: {}",
        words.split_whitespace().collect::<Vec<_>>().join(" ")
    ))
}

/// `None` if the kubeconfig is empty.
pub fn target(access: &Access) -> Result<Option<Target>, Error> {
    // `config view` takes a missing file for an empty one.
    if let Some(path) = &access.kubeconfig
        && let Err(error) = path.metadata()
    {
        let path = path.display();
        return Err(Error::Config(format!("cannot read the kubeconfig {path}: {error}")));
    }
    let output =
        kubectl(access).args(["config", "view", "-o", "json"]).output().map_err(cannot_run)?;
    let config: Value = match serde_json::from_slice(&output.stdout) {
        Ok(config) if output.status.success() => config,
        _ => return Err(refusal(&output.stderr)),
    };
    let entry = |kind: &str, name: &str| {
        let entries = config[format!("{kind}s")].as_array().into_iter().flatten();
        let named = entries.into_iter().find(|entry| entry["name"] == name);
        let missing = || Error::Config(format!("the kubeconfig has no {kind} \"{name}\""));
        named.map(|entry| &entry[kind]).ok_or_else(missing)
    };
    let current = config["current-context"].as_str().filter(|name| !name.is_empty());
    let context = match access.context.as_deref().or(current) {
        Some(name) => entry("context", name)?,
        None if access.cluster.is_some() => &Value::Null,
        None if config["contexts"].is_null() && access.user.is_none() => return Ok(None),
        None => {
            return Err(Error::Config(
                "the kubeconfig has no current context: pass --context".into(),
            ));
        }
    };
    let cluster = access.cluster.as_deref().or(context["cluster"].as_str()).unwrap_or_default();
    // With no server, kubectl would try localhost.
    let details = entry("cluster", cluster)?;
    let Some(server) = details["server"].as_str().filter(|url| !url.is_empty()) else {
        return Err(Error::Config(format!("the kubeconfig's cluster \"{cluster}\" has no server")));
    };
    let user = access.user.as_deref().or(context["user"].as_str()).unwrap_or_default();
    let user = entry("user", user).unwrap_or(&Value::Null);
    let (mut server, mut overrides) = (server.to_owned(), Vec::new());
    if !server.contains("://") {
        server.insert_str(0, usual_scheme([details, user]));
        overrides.push(format!("--server={server}"));
        // That flag clears this.
        let name = details["tls-server-name"].as_str();
        overrides.extend(name.map(|name| format!("--tls-server-name={name}")));
    }
    Ok(Some(Target {
        server,
        has_a_credential_plugin: user["exec"].is_object(),
        overrides,
        namespace: context["namespace"].as_str().unwrap_or("default").into(),
    }))
}

/// kubectl chooses one that is left out like this, but its proxy does not.
fn usual_scheme(entries: [&Value; 2]) -> &'static str {
    let mut fields =
        entries.into_iter().filter_map(Value::as_object).flat_map(|entry| entry.keys());
    let is_for_tls = |field: &String| field.contains("certificate") || field.contains("tls-verify");
    if fields.any(is_for_tls) { "https://" } else { "http://" }
}

impl Proxy {
    /// Only this user can reach its socket.
    pub fn start(access: &Access, target: &Target) -> Result<Self, Error> {
        let folder = tempfile::Builder::new()
            .prefix("kubectl-jobinit-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .map_err(Error::System)?;
        let socket = folder.path().join("proxy");
        // In a group of its own, which Ctrl-C does not reach.
        let mut warden = Command::new("/bin/sh")
            .args(["-c", WARDEN, "sh"])
            .arg(folder.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(Error::System)?;
        let _ = folder.keep();
        // It keeps our stdin, for a credential plugin that asks for a code.
        let kubectl = kubectl(access)
            .args(["proxy", "--append-server-path", "--unix-socket"])
            .arg(&socket)
            .args(&target.overrides)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot_run)?;
        let told = warden.stdin.iter_mut().try_for_each(|pipe| writeln!(pipe, "{}", kubectl.id()));
        let mut proxy = Self { socket, kubectl, warden, relay: None };
        told.map_err(Error::System)?;
        proxy.await_its_start()?;
        Ok(proxy)
    }

    fn await_its_start(&mut self) -> Result<(), Error> {
        let (Some(stdout), Some(mut stderr)) =
            (&mut self.kubectl.stdout, self.kubectl.stderr.take())
        else {
            unreachable!("both are piped");
        };
        let mut first_words = [0; READY.len()];
        if stdout.read_exact(&mut first_words).is_err() {
            let mut words = Vec::new();
            stderr.read_to_end(&mut words).map_err(Error::System)?;
            return Err(refusal(&words));
        }
        if first_words != READY {
            // Then it asks for a name and a password.
            return Err(Error::Config("the kubeconfig's user has no credentials".into()));
        }
        self.relay = Some(thread::spawn(|| relay(stderr)));
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.relay.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // Waiting closes the warden's pipe.
        let _ = self.warden.wait();
        let _ = self.kubectl.kill();
        let _ = self.kubectl.wait();
    }
}

/// Passes on what a credential plugin says, which may be a prompt with no line's end.
fn relay(mut stderr: ChildStderr) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        let text = String::from_utf8_lossy(&buffer[..count]);
        let logged = LOGGED_FAILURES.iter().filter_map(|words| text.find(words)).min();
        // A log entry may have several lines.
        let end = logged.map_or(text.len(), |at| text[..at].rfind('\n').map_or(0, |it| it + 1));
        let _ = io::stderr().write_all(text[..end].as_bytes());
    }
}
