//! Adds to a process what its `stat` does not show.

use nix::errno::Errno;

use super::names::is_python;
use super::process::padded;
use super::{PipeSet, Platform, Proc, Process, State, Stream, is_shell, parse};
use crate::sys::{Signal, Target, signals};
use crate::text::{checksum, contains, file_name};

/// Where a program finds the first file that it opens, as `tail -f FIFO` does.
pub const FIRST_OWN_DESCRIPTOR: i32 = 3;

pub struct Inspector<'a> {
    proc: &'a Proc,
    init: &'a Process,
    /// To open one of these could take input from the job.
    runtimes_pipes: PipeSet,
}

impl<'a> Inspector<'a> {
    pub fn new(proc: &'a Proc, init: &'a Process) -> Self {
        let mut runtimes_pipes = PipeSet::default();
        runtimes_pipes.insert(init.stdin);
        Self { proc, init, runtimes_pipes }
    }

    pub fn inspect(&mut self, it: &mut Process) {
        self.read_program(it);
        self.read_tool(it);
        self.read_what_it_waits_in(it);
        self.read_streams(it);
        self.read_status(it);
        it.is_interactive = self.is_interactive(it);
    }

    pub fn read_status(&self, it: &mut Process) {
        let buffer = &mut [0; 4096];
        let Ok(status) = self.proc.read(it.pid, "status", buffer) else { return };
        parse::status(status, it);
        // AppArmor and SELinux give EACCES, even between processes of one user.
        let answer = signals::send(Target::Process(it.pid), None);
        it.is_forbidden = matches!(answer, Err(Errno::EPERM | Errno::EACCES));
    }

    fn read_streams(&mut self, it: &mut Process) {
        [it.stdin, it.stdout, it.stderr] = [0, 1, 2].map(|at| self.proc.stream(it.pid, at));
        let own = self.proc.stream(it.pid, FIRST_OWN_DESCRIPTOR);
        it.fifo = if own.is_named_pipe() { own } else { Stream::Other };
        it.reads_pipe_of_its_own = it.is_shell && matches!(own, Stream::Pipe(0..));
        if it.state == State::Suspended && it.stdin.is_named_pipe() {
            it.unread = self.proc.unread_bytes(it.pid, 0);
        } else if it.state == State::Suspended && it.fifo.is_named_pipe() {
            it.unread = self.proc.unread_bytes(it.pid, FIRST_OWN_DESCRIPTOR);
        }
        if it.is_exec() {
            self.runtimes_pipes.insert(it.stdin);
        }
        if matches!(it.stdin, Stream::Pipe(0..)) && !self.runtimes_pipes.contains(it.stdin) {
            it.input_is_open = self.proc.input_is_open(it.pid);
        }
    }

    /// A script that was run by its `#!` line has its own name, not its interpreter's.
    fn read_program(&self, it: &mut Process) {
        let buffer = &mut [0; 256];
        let program = self.proc.program(it, buffer);
        it.program = checksum(program);
        it.is_shell |= is_shell(file_name(program));
        it.needs_first_thread = it.threads > 1 && is_python(file_name(program));
    }

    /// An interpreter's name does not tell which tool it runs.
    fn read_tool(&self, it: &mut Process) {
        let is_node = it.name() == b"node" || it.name().ends_with(b"MainThread");
        // To read the command line would wait for a process whose memory hangs.
        if !(is_python(it.name()) || is_node) || it.state == State::Uninterruptible {
            return;
        }
        let buffer = &mut [0; 512];
        let line = self.proc.read(it.pid, "cmdline", buffer).unwrap_or_default();
        let tool = match is_node {
            true => parse::runs_tsx(line).then_some(&b"tsx"[..]),
            false => parse::python_module(line),
        };
        it.module = padded(tool.unwrap_or_default());
    }

    fn read_what_it_waits_in(&self, it: &mut Process) {
        if it.state != State::Sleeping {
            return;
        }
        let buffer = &mut [0; 64];
        let function = self.proc.sleeps_in(it.pid, buffer);
        it.waits_for_child = function.starts_with(b"do_wait") || function == b"kernel_wait4";
        let waits_for_signal = contains(function, b"pause") || contains(function, b"sigsuspend");
        it.needs_first_thread |= it.threads > 1 && waits_for_signal;
        it.is_outside_sigwait = function.len() > 1 && !contains(function, b"sigtimedwait");
    }

    /// It leads a group, and shields itself from the terminal's signals. Where that does not show,
    /// its spare copy of the terminal does: descriptor 255 in bash, 10 in the others.
    fn is_interactive(&self, it: &Process) -> bool {
        if !it.is_shell || it.pid != it.group.0 {
            return false;
        }
        if !Platform::of(self.init).shows_signals {
            return [255, 10].into_iter().any(|spare| self.proc.is_copy_of_stderr(it.pid, spare));
        }
        let shields = |signal| it.ignored.contains(signal) || it.caught.contains(signal);
        let has_terminal = it.has_terminal || it.stdin == Stream::Terminal;
        has_terminal && shields(Signal::QUIT) && shields(Signal::TTOU)
    }
}
