//! Everyday job lines, in which the order of the signals decides whether work is lost.

use std::time::Duration;

use jobinit::processes::Listening;

use super::choices::Choices;
use super::kernel::{Id, Kernel};
use super::programs::{Program, Reaction, Role};

/// Turns the process `top` into the line's outermost, and gives it the others as children.
pub type Line = fn(&mut LineBuilder, Id);

pub const LINES: &[Line] = &[
    tool_with_provider,
    pool_of_workers,
    parent_with_kill_timer,
    trap_with_kill_timer,
    nested_scripts,
    pipeline_into_tee,
    pipeline_into_upload,
    trap_that_stops_one_helper,
];

pub struct LineBuilder<'a> {
    pub kernel: &'a mut Kernel,
    pub choices: &'a mut Choices,
    pub cooperates: bool,
}

impl LineBuilder<'_> {
    fn set(&mut self, id: Id, program: Program) {
        self.kernel.tasks[id].program = program;
    }

    fn fork(&mut self, parent: Id, program: Program) -> Id {
        self.kernel.now += self.choices.millis(&[10, 0]);
        self.kernel.fork(parent, program, self.choices)
    }

    fn fork_foreground(&mut self, shell: Id, program: Program) -> Id {
        let child = self.fork(shell, program);
        self.kernel.tasks[shell].program.foreground = Some(child);
        child
    }

    /// A program whose handler takes one of these times.
    fn handler(&mut self, name: &'static str, millis: &[u64]) -> Program {
        Program {
            name,
            role: Role::Tool,
            reaction: Reaction::Traps,
            trap_takes: Some(self.choices.millis(millis)),
            delays_left: self.choices.pick(&[0, 0, 1, 3]),
            ..Program::default()
        }
    }

    fn script(&mut self) -> Program {
        Program { role: Role::Script, ..self.handler("bash", &[10, 300]) }
    }

    fn job(&mut self) -> Program {
        match self.choices.one_in(2) {
            true => self.handler("job", &[10, 300, 1500]),
            false => plain("job"),
        }
    }
}

fn plain(name: &'static str) -> Program {
    Program { name, role: Role::Tool, ..Program::default() }
}

/// terraform needs its provider to the end, and a server its database proxy.
fn tool_with_provider(line: &mut LineBuilder, top: Id) {
    let millis: &[u64] = if line.cooperates { &[300, 3000] } else { &[3000, 25_000] };
    let tool = line.handler("tofu", millis);
    line.set(top, tool);
    let on_unix = !line.choices.one_in(3);
    let listening = Listening { on_unix, on_loopback: !on_unix, on_network: false };
    line.fork(top, Program { listening, ..plain("provider") });
}

/// celery finishes its tasks. A parent that only sets a flag goes on to wait for its workers.
fn pool_of_workers(line: &mut LineBuilder, top: Id) {
    let waits_for_children = !line.cooperates && !line.choices.one_in(4);
    let parent = line.handler("celery", &[300, 3000]);
    line.set(top, Program { waits_for_children, ..parent });
    for _ in 0..2 {
        line.fork(top, Program { ignores_int: true, is_mere_fork: true, ..plain("celery") });
    }
}

/// Python's `subprocess.run`, when the signal raises `KeyboardInterrupt`.
fn parent_with_kill_timer(line: &mut LineBuilder, top: Id) {
    let parent = line.handler("python", &[300]);
    line.set(top, Program { kills_after: Some(Duration::from_millis(250)), ..parent });
    let child = line.handler("app", &[10]);
    line.fork(top, child);
}

/// `app & p=$!; trap 'kill $p; sleep 1; kill -9 $p' TERM; tail -f /dev/null & wait`
fn trap_with_kill_timer(line: &mut LineBuilder, top: Id) {
    let app = line.handler("app", &[300]);
    let app = line.fork(top, Program { ignores_int: true, ..app });
    line.fork(top, Program { ignores_int: true, ..plain("tail") });
    let script = Program {
        passes_on_after: Some(Duration::ZERO),
        stops_only: Some(app),
        kills_after: Some(Duration::from_secs(1)),
        trap_takes: Some(Duration::from_millis(1010)),
        trap_sleeps: true,
        ..line.script()
    };
    line.set(top, script);
}

/// `trap 'rm -r $T' EXIT; ./inner`, whose own trap reads `$T`.
fn nested_scripts(line: &mut LineBuilder, top: Id) {
    let outer = line.script();
    line.set(top, Program { has_exit_trap: true, ..outer });
    let inner = Program { has_exit_trap: line.choices.one_in(2), ..line.script() };
    let inner = line.fork_foreground(top, inner);
    let job = line.job();
    line.fork_foreground(inner, job);
}

/// `trap cleanup TERM; job | tee log; publish`
fn pipeline_into_tee(line: &mut LineBuilder, top: Id) {
    let (script, job) = (line.script(), line.job());
    line.set(top, script);
    let job = line.fork(top, job);
    let pipe = job as u64;
    let tee = Program { name: "tee", role: Role::Relay(pipe), gives_status: true, ..plain("") };
    let tee = line.fork_foreground(top, tee);
    line.kernel.tasks[job].pipes[1] = Some(pipe);
    line.kernel.tasks[tee].pipes[0] = Some(pipe);
}

/// `job 2>&1 | upload`, where the upload needs 2 s once its input has ended.
fn pipeline_into_upload(line: &mut LineBuilder, top: Id) {
    line.set(top, Program { role: Role::Script, ..plain("bash") });
    let job = line.job();
    let job = line.fork(top, job);
    let pipe = job as u64;
    let finishes_in = Some(Duration::from_secs(2));
    let upload = Program { role: Role::Relay(pipe), finishes_in, ..plain("upload") };
    let upload = line.fork_foreground(top, upload);
    line.kernel.tasks[job].pipes = [None, Some(pipe), Some(pipe)];
    line.kernel.tasks[upload].pipes[0] = Some(pipe);
}

/// `server & worker & w=$!; trap 'kill $w; wait $w; exit' TERM; step`
fn trap_that_stops_one_helper(line: &mut LineBuilder, top: Id) {
    line.fork(top, Program { ignores_int: true, ..plain("server") });
    let worker = line.handler("worker", &[300, 1500]);
    let worker = line.fork(top, Program { ignores_int: true, ..worker });
    let script = Program {
        passes_on_after: Some(Duration::ZERO),
        stops_only: Some(worker),
        waits_for_children: true,
        ..line.script()
    };
    line.set(top, script);
    let step = line.job();
    line.fork_foreground(top, step);
}
