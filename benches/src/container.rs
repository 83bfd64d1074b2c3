//! An init as PID 1 of its own namespaces, driven from outside as a container runtime would.

use crate::Result;
use crate::sys::{FirstProcess, SEARCH_PATH};
use crate::timing::now;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sched::{CloneFlags, setns, unshare};
use nix::sys::signal::{SigSet, Signal};
use std::fs::{self, File};
use std::io::{PipeReader, PipeWriter, Read, Write, pipe};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// The limit on any wait that is not itself under test.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Container {
    pub init: FirstProcess,
    /// Held open, so that the kernel's slow unmounting comes after the timed exit.
    mount_namespace: File,
    input: PipeWriter,
    output: PipeReader,
    output_writer: PipeWriter,
    unread: Vec<u8>,
}

pub struct Exit {
    pub status: i32,
    pub time: Duration,
}

/// The end of an exec'd process, and how long it ran.
pub type Execution = JoinHandle<Result<(Option<i32>, Duration)>>;

impl Container {
    pub fn start(argv: &[String]) -> Result<Self> {
        let mut container = Self::create(argv)?;
        container.init.release()?;
        Ok(container)
    }

    /// The kernel drops a TERM for PID 1 unless it is blocked or handled. Call `init.release` next.
    pub fn create_with_term_blocked(argv: &[String]) -> Result<Self> {
        let term = SigSet::from(Signal::SIGTERM);
        term.thread_block()?;
        let container = Self::create(argv);
        term.thread_unblock()?;
        container
    }

    /// Call `init.release` next.
    pub fn create(argv: &[String]) -> Result<Self> {
        let ((input_reader, input), (output, output_writer)) = (pipe()?, pipe()?);
        let init = FirstProcess::create(argv, input_reader.as_fd(), output_writer.as_fd())?;
        Ok(Self {
            mount_namespace: File::open(format!("/proc/{}/ns/mnt", init.pid))?,
            init,
            input,
            output,
            output_writer,
            unread: Vec::new(),
        })
    }

    /// Runs a program inside, with its parent outside, as `kubectl exec` does.
    pub fn exec(&self, argv: &[&str]) -> Result<Execution> {
        let mut command = Command::new(argv[0]);
        command.args(&argv[1..]).stdin(Stdio::null());
        command.env_clear().env("PATH", SEARCH_PATH);
        command.stdout(self.output_writer.try_clone()?);
        command.stderr(self.output_writer.try_clone()?);
        let mounts = self.mount_namespace.try_clone()?;
        let pids = File::open(format!("/proc/{}/ns/pid", self.init.pid))?;
        // A thread of its own reaps it at once: the namespace cannot end before that.
        Ok(thread::spawn(move || {
            unshare(CloneFlags::CLONE_FS)?;
            setns(mounts, CloneFlags::CLONE_NEWNS)?;
            setns(pids, CloneFlags::CLONE_NEWPID)?;
            let began = now();
            Ok((command.status()?.code(), now() - began))
        }))
    }

    pub fn send_line(&mut self, line: &str) -> Result<()> {
        Ok(self.input.write_all(format!("{line}\n").as_bytes())?)
    }

    pub fn read_line(&mut self) -> Result<String> {
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                return Ok(String::from_utf8_lossy(&line[..end]).into());
            }
            any_readable(&[self.output.as_fd(), self.init.pidfd.as_fd()], PATIENCE)?;
            if !self.read_available()? {
                return Err("the container ended or fell silent".into());
            }
        }
    }

    pub fn expect_line(&mut self, expected: &str) -> Result<()> {
        match self.read_line()? {
            line if line == expected => Ok(()),
            line => Err(format!("expected {expected:?}, read {line:?}").into()),
        }
    }

    /// What has been printed and not yet read.
    pub fn rest_of_output(&mut self) -> Result<String> {
        while self.read_available()? {}
        Ok(String::from_utf8_lossy(&std::mem::take(&mut self.unread)).into())
    }

    fn read_available(&mut self) -> Result<bool> {
        let readable = any_readable(&[self.output.as_fd()], Duration::ZERO)?;
        if readable {
            let mut buffer = [0; 4096];
            let length = self.output.read(&mut buffer)?;
            self.unread.extend(&buffer[..length]);
        }
        Ok(readable)
    }

    /// Waits for the workload's `ready`, and then until no process runs.
    pub fn wait_until_idle(&mut self) -> Result<()> {
        self.expect_line("ready")?;
        self.wait_for_states("every process to sleep", |states| {
            states.iter().all(|state| "ST".contains(*state))
        })
    }

    pub fn wait_for_states(&self, what: &str, reached: impl Fn(&[char]) -> bool) -> Result<()> {
        wait_until(what, || {
            Ok(reached(&self.stat_lines()?.filter_map(state_of).collect::<Vec<_>>()))
        })
    }

    fn stat_lines(&self) -> Result<impl Iterator<Item = String>> {
        let entries = fs::read_dir(format!("/proc/{}/root/proc", self.init.pid))?;
        Ok(entries.flatten().filter_map(|entry| {
            entry.file_name().to_str()?.parse::<u32>().ok()?;
            fs::read_to_string(entry.path().join("stat")).ok()
        }))
    }

    /// The PID, name, state, parent, group and session of the first few processes.
    fn survivors(&self) -> Vec<String> {
        let first_fields = |stat: String| stat.split(' ').take(6).collect::<Vec<_>>().join(" ");
        self.stat_lines().into_iter().flatten().take(8).map(first_fields).collect()
    }

    /// `None` if the container is still there after `limit`.
    pub fn wait_for_exit(&mut self, limit: Duration) -> Result<Option<Exit>> {
        if !any_readable(&[self.init.pidfd.as_fd()], limit)? {
            return Ok(None);
        }
        let time = now();
        Ok(Some(Exit { time, status: self.init.reap()? }))
    }

    /// The time of the exit, which must come with this status.
    pub fn expect_exit(&mut self, status: i32, limit: Duration) -> Result<Duration> {
        let problem = match self.wait_for_exit(limit)? {
            Some(exit) if exit.status == status => return Ok(exit.time),
            Some(exit) => format!("exit status {}, not {status}", exit.status),
            None => format!("no exit within {limit:?}; left: {:?}", self.survivors()),
        };
        Err(format!("{problem}; output: {:?}", self.rest_of_output()?).into())
    }

    /// Sends TERM, and returns how long it took to exit with the command's 143.
    pub fn time_stop(&mut self, limit: Duration) -> Result<Duration> {
        let sent = now();
        self.init.signal(libc::SIGTERM)?;
        Ok(self.expect_exit(143, limit)? - sent)
    }

    pub fn anonymous_kilobytes(&self) -> Result<u64> {
        self.init_figure("smaps_rollup", "Anonymous:")
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        Ok(nix::time::clock_getcpuclockid(self.init.pid)?.now()?.into())
    }

    pub fn context_switches(&self) -> Result<u64> {
        Ok(self.init_figure("status", "voluntary_ctxt_switches:")?
            + self.init_figure("status", "nonvoluntary_ctxt_switches:")?)
    }

    fn init_figure(&self, file: &str, label: &str) -> Result<u64> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.init.pid))?;
        let figure = text.split_whitespace().skip_while(|word| *word != label).nth(1);
        Ok(figure.ok_or(format!("no {label} in {file}"))?.parse()?)
    }
}

/// Polls, because no event tells of another process's state.
pub fn wait_until(what: &str, is_reached: impl Fn() -> Result<bool>) -> Result<()> {
    let deadline = now() + PATIENCE;
    while now() < deadline {
        if is_reached()? {
            return Ok(());
        }
        thread::sleep(Duration::from_micros(200));
    }
    Err(format!("waited {PATIENCE:?} for {what}").into())
}

pub fn state_of(stat: String) -> Option<char> {
    stat.rsplit_once(") ")?.1.chars().next()
}

fn any_readable(descriptors: &[BorrowedFd], limit: Duration) -> Result<bool> {
    let watch = |descriptor| PollFd::new(descriptor, PollFlags::POLLIN);
    let mut watched: Vec<_> = descriptors.iter().copied().map(watch).collect();
    Ok(poll(&mut watched, PollTimeout::try_from(limit)?)? > 0)
}
