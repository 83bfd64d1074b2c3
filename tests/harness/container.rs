//! A running container, and what a runtime or a runner can do to it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use nix::fcntl::OFlag;
use nix::pty;

use super::{Outcome, Spec, eventually, is_root};

/// What GitLab wraps around a job's lines.
const STAGE: &str = r#"trap 'exit 1' TERM; set -eo pipefail
trap 'echo "{\"command_exit_code\": $?}"' EXIT
(trap 'exit 1' TERM; eval "$(<job)") </dev/null"#;

pub struct Container {
    spec: Spec,
    unshare: Child,
    stdin: Option<File>,
    output: [Capture; 2],
    sessions: Vec<Child>,
}

#[derive(Default)]
struct Capture(Arc<Mutex<Vec<u8>>>, Option<JoinHandle<()>>);

impl Capture {
    fn of(source: impl Into<OwnedFd>) -> Self {
        let (mut source, bytes) = (File::from(source.into()), Arc::<Mutex<Vec<u8>>>::default());
        let shared = bytes.clone();
        let reader = thread::spawn(move || {
            let mut part = [0; 4096];
            while let Ok(length @ 1..) = source.read(&mut part) {
                shared.lock().unwrap().extend(&part[..length]);
            }
        });
        Self(bytes, Some(reader))
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into()
    }
}

impl Container {
    pub(super) fn start(spec: Spec, words: &[impl AsRef<OsStr>]) -> Self {
        let mut command = as_a_runtime("unshare");
        spec.prepare(&mut command);
        command.args((!is_root()).then_some("--map-root-user"));
        command.args(spec.has_own_network.then_some("--net"));
        command.args(["--pid", "--fork", "--kill-child", "--mount-proc", "setsid"]);
        command.args(spec.has_terminal.then_some("--ctty"));
        let script = format!("set -e\n{}set +e\nnote started\n{}", spec.setup, spec.launcher);
        command
            .args(["bash", "-c", &script, "launcher"])
            .arg(&spec.init)
            .args(&spec.flags)
            .args(words);

        let terminal = spec.has_terminal.then(open_terminal);
        let stream =
            || terminal.as_ref().map_or(Stdio::piped(), |(_, end)| end.try_clone().unwrap().into());
        command.stdin(stream()).stdout(stream()).stderr(stream());
        let mut unshare = command.spawn().expect("the tests need util-linux's unshare");
        let (stdin, output) = match terminal {
            Some((master, _)) => {
                (master.try_clone().unwrap(), [Capture::of(master), Capture::default()])
            }
            None => (
                File::from(OwnedFd::from(unshare.stdin.take().unwrap())),
                [
                    Capture::of(unshare.stdout.take().unwrap()),
                    Capture::of(unshare.stderr.take().unwrap()),
                ],
            ),
        };
        let mut container =
            Self { spec, unshare, stdin: Some(stdin), output, sessions: Vec::new() };
        eventually(|| {
            let has_ended = container.unshare.try_wait().unwrap().is_some();
            (has_ended || container.so_far().has("started")).then_some(())
        });
        let so_far = container.so_far();
        assert!(
            so_far.has("started"),
            "cannot set up a PID namespace; are user namespaces allowed?{so_far}"
        );
        container
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.spec.path(name)
    }

    /// PID 1, as we number it.
    pub fn host_pid(&self) -> String {
        self.pid_if_running().unwrap_or_else(|| panic!("the container has ended{}", self.so_far()))
    }

    pub(super) fn pid_if_running(&self) -> Option<String> {
        let children = format!("/proc/{0}/task/{0}/children", self.unshare.id());
        Some(fs::read_to_string(children).ok()?.split_whitespace().next()?.into())
    }

    pub fn has_ended(&self) -> bool {
        self.pid_if_running().is_none()
    }

    /// Signals PID 1 from outside, as a runtime does.
    pub fn signal(&self, signal: &str) {
        kill(signal, &self.host_pid());
    }

    /// Signals the process whose PID is in `NAME.pid`. A stop would end a `kill` that ran inside.
    pub fn signal_from_outside(&self, signal: &str, name: &str) {
        let inner = fs::read_to_string(self.path(&format!("{name}.pid"))).unwrap();
        let namespace = |pid: &str| fs::read_link(format!("/proc/{pid}/ns/pid")).ok();
        let is_it = |pid: &String| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
            let pids = status.lines().find(|line| line.starts_with("NSpid:")).unwrap_or_default();
            pids.split_whitespace().last() == Some(inner.trim())
                && namespace(pid) == namespace(&self.host_pid())
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        let pid = entries.filter_map(|it| it.file_name().into_string().ok()).find(is_it);
        kill(signal, &pid.unwrap_or_else(|| panic!("{name} has ended{}", self.so_far())));
    }

    /// Signals an init that is not PID 1, and whose PID is in the file `init.pid`.
    pub fn signal_init(&self, signal: &str) {
        let kill =
            format!("until [ -s init.pid ]; do sleep 0.01; done; kill -{signal} $(<init.pid)");
        assert!(self.enter(&["bash", "-c", &kill]).status().unwrap().success());
    }

    pub fn type_in(&mut self, text: impl AsRef<[u8]>) {
        self.stdin.as_ref().unwrap().write_all(text.as_ref()).unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// `words` as a process of the container with parent 0. Unlike nsenter, the shell that waits for
    /// it outside does not suspend itself when it is paused.
    pub fn enter(&self, words: &[&str]) -> Command {
        let mut command = as_a_runtime("nsenter");
        self.spec.prepare(&mut command);
        command.args(["--target", &self.host_pid(), "--pid", "--mount", "--no-fork"]);
        command.args(self.spec.has_own_network.then_some("--net"));
        command.args(["--user", "--preserve-credentials"].iter().filter(|_| !is_root()));
        command.args(["sh", "-c", r#"cd "$HOME"; "$@"; exit $?"#, "runtime"]).args(words);
        command.stdin(Stdio::null());
        command
    }

    /// Starts `kubectl exec` as runc does, in a new session.
    pub fn exec(&mut self, script: &str) {
        self.keep(self.enter(&["setsid", "bash", "-c", script]));
    }

    /// Starts `kubectl exec` as crun does: its group and session read 0.
    pub fn exec_without_session(&mut self, script: &str) {
        self.keep(self.enter(&["bash", "-c", script]));
    }

    /// Starts `kubectl exec -it`, and returns the keyboard.
    pub fn exec_on_terminal(&mut self, words: &[&str]) -> File {
        let (master, end) = open_terminal();
        let mut command = self.enter(&[&["setsid", "--ctty"], words].concat());
        command.stdin(end.try_clone().unwrap()).stdout(end.try_clone().unwrap()).stderr(end);
        self.sessions.push(command.spawn().unwrap());
        Capture::of(master.try_clone().unwrap());
        master
    }

    /// Runs `kubectl exec` to its end, and returns its status and all it printed.
    pub fn exec_and_wait(&self, script: &str) -> (i32, String) {
        let output = self.enter(&["setsid", "bash", "-c", script]).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
        (output.status.code().unwrap(), text)
    }

    /// Starts a job as GitLab's attach mode does. Its output goes to the file `log`.
    pub fn attach_job(&mut self, lines: &str) {
        self.write_stage(lines);
        let line = include_str!("attach-line");
        self.type_in(line.replace("{stage}", "bash stage").replace("{log}", "log"));
    }

    /// Starts a job as GitLab's exec mode does. Its output goes to the file `log`.
    pub fn exec_job(&mut self, lines: &str) {
        self.write_stage(lines);
        let mut command = self.enter(&["setsid", "bash"]);
        let log = File::create(self.path("log")).unwrap();
        command
            .stdin(File::open(self.path("stage")).unwrap())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        self.sessions.push(command.spawn().unwrap());
    }

    fn write_stage(&self, lines: &str) {
        fs::write(self.path("job"), lines).unwrap();
        fs::write(self.path("stage"), STAGE).unwrap();
    }

    fn keep(&mut self, mut command: Command) {
        self.sessions.push(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    }

    pub fn note(&self, event: &str) {
        let mut events = File::options().append(true).open(self.path("events")).unwrap();
        events.write_all(format!("{event}\n").as_bytes()).unwrap();
    }

    pub fn so_far(&self) -> Outcome {
        let [stdout, stderr] = self.output.each_ref().map(Capture::text);
        Outcome::read(self.spec.folder.path(), stdout, stderr)
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, check: impl Fn(&Outcome) -> bool) {
        let seen = eventually(|| check(&self.so_far()).then_some(()));
        assert!(seen.is_some(), "waited in vain for: {what}{}", self.so_far());
    }

    #[track_caller]
    pub fn wait_for(&self, event: &str) {
        self.wait_until(event, |so_far| so_far.has(event));
    }

    /// Waits until the script, run in the container, succeeds.
    #[track_caller]
    pub fn wait_for_success(&self, script: &str) {
        self.wait_until(script, |_| self.exec_and_wait(script).0 == 0);
    }

    /// Waits until PID 1 is past its start, which it shows by leaving its folder.
    #[track_caller]
    pub fn wait_for_init(&self) {
        self.wait_for_success("[ $(readlink /proc/1/cwd) = / ]");
    }

    /// These watchers, whose PIDs are in `NAME.pid`, have had no signal: not even a KILL, which a
    /// last signal shows.
    #[track_caller]
    pub fn assert_untouched(&self, names: &[&str]) {
        for name in names {
            self.exec_and_wait(&format!("kill -WINCH $(<{name}.pid)"));
            self.wait_for(&format!("{name} WINCH"));
            self.so_far().saw(name, &["WINCH"]);
        }
    }

    /// Sends TERM once the watchers with these names are ready, and waits for the end.
    #[track_caller]
    pub fn stop_when_ready(self, names: &[&str]) -> Outcome {
        for name in names {
            self.wait_for(&format!("{name} ready"));
        }
        self.signal("TERM");
        self.finish()
    }

    /// Ends a container started `under_a_shell`, once its init has exited.
    #[track_caller]
    pub fn release(self) -> Outcome {
        self.wait_until("the init's exit", |so_far| {
            so_far.events.iter().any(|event| event.starts_with("init exited"))
        });
        self.note("release");
        self.finish()
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let Some(status) = eventually(|| self.unshare.try_wait().unwrap()) else {
            panic!("the container did not end{}", self.so_far());
        };
        for capture in &mut self.output {
            capture.1.take().into_iter().for_each(|reader| reader.join().unwrap());
        }
        Outcome { status: status.code().or(status.signal().map(|signal| -signal)), ..self.so_far() }
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        // With --kill-child, this ends the whole namespace.
        let _ = self.unshare.kill();
        for child in std::iter::once(&mut self.unshare).chain(&mut self.sessions) {
            let _ = child.wait();
        }
    }
}

fn kill(signal: &str, pid: &str) {
    let line = format!("kill -{signal} {pid}");
    assert!(Command::new("bash").args(["-c", &line]).status().unwrap().success());
}

/// The master and the other end. openpty would leak both into other tests' containers.
fn open_terminal() -> (File, File) {
    let master = pty::posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
    pty::unlockpt(&master).unwrap();
    let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let end =
        nix::fcntl::open(&*pty::ptsname_r(&master).unwrap(), flags, nix::sys::stat::Mode::empty());
    (OwnedFd::from(master).into(), end.unwrap().into())
}

/// A runtime passes on no ignored signal, while the tests may run under `nohup` or a script's `&`.
/// And a container must not outlive an interrupted test: some of them fork without end.
fn as_a_runtime(program: &str) -> Command {
    let mut command = Command::new("env");
    command.args(["--default-signal", "setpriv", "--pdeathsig", "KILL", program]);
    command
}
