//! What GitLab Runner does to a job's container in attach mode: its stage scripts, how it starts
//! them, and its cancel.

use std::{fmt, fs};

use crate::harness::{Container, Outcome, Spec, jobinit};

pub const RECIPE: &str = r#"eval "$("$JOBINIT" --gitlab-stage $$ 2>/dev/null)""#;

/// The runner's TERM goes to the children of each process whose last argument is the script.
const CANCEL: &str = r#"
    for process in /proc/[0-9]*; do
        if [[ $(tr '\0' ' ' <$process/cmdline) == *'step_script ' ]]; then
            targets+=" $(<$process/task/${process##*/}/children)"
        fi
    done
    kill -TERM $targets"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    /// With `FF_USE_NEW_BASH_EVAL_STRATEGY`, as the recipes have it.
    V17_4,
    V17_4WithoutSubshell,
    V19_4,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shell {
    Bash,
    Busybox,
    /// With `FF_POSIXLY_CORRECT_ESCAPES`.
    Dash,
}

#[derive(Clone, Copy)]
pub struct Runner {
    pub version: Version,
    pub shell: Shell,
    pub pre_build_script: &'static str,
    /// Shell code, which stands for the job's variables.
    pub exports: &'static str,
    /// Runs the stage, as another user for one.
    pub prefix: &'static str,
}

/// Names a case that has failed.
impl fmt::Debug for Runner {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?} with {:?}", self.version, self.shell)
    }
}

pub const USUAL: Runner = Runner {
    version: Version::V19_4,
    shell: Shell::Bash,
    pre_build_script: RECIPE,
    exports: "",
    prefix: "",
};

pub const NEWEST: [Runner; 3] =
    [USUAL, Runner { shell: Shell::Busybox, ..USUAL }, Runner { shell: Shell::Dash, ..USUAL }];

pub const ALL: [Runner; 6] = [
    NEWEST[0],
    NEWEST[1],
    NEWEST[2],
    Runner { version: Version::V17_4, ..NEWEST[0] },
    Runner { version: Version::V17_4, ..NEWEST[1] },
    Runner { version: Version::V17_4, ..NEWEST[2] },
];

/// A job's container. A stop that waits for this grace fails its test.
pub fn pod() -> Spec {
    jobinit("").named("dumb-init").env("JOBINIT_GRACE", "10m").setup(
        r#"mkdir -m 777 scripts project busybox
           ln -s "$(command -v busybox)" busybox/sh
           install -m 666 /dev/null log"#,
    )
}

impl Runner {
    pub fn start(self, commands: &[&str]) -> Container {
        self.start_in(pod(), commands)
    }

    pub fn start_in(self, pod: Spec, commands: &[&str]) -> Container {
        let mut pod = pod.start_idle_shell();
        self.start_script(&mut pod, "step_script", &self.script(commands));
        pod
    }

    /// Runs a job to its end, and returns with the pod still there.
    pub fn run(self, commands: &[&str]) -> Outcome {
        wait_for_report(&self.start(commands))
    }

    pub fn start_script(self, pod: &mut Container, name: &str, script: &str) {
        fs::write(pod.path("scripts").join(name), script).unwrap();
        let shell = match self.shell {
            Shell::Bash => "/bin/bash",
            Shell::Busybox => "$HOME/busybox/sh",
            Shell::Dash => "/bin/dash",
        };
        let mut stage = format!("{} {shell} $HOME/scripts/{name}", self.prefix);
        if self.version == Version::V19_4 {
            stage = format!("({stage} || echo the stage did not report)");
        }
        let line = include_str!("../harness/attach-line").trim_end();
        pod.type_in(line.replace("{stage}", &stage).replace("{log}", "log") + "\n");
    }

    pub fn script(self, commands: &[&str]) -> String {
        let body = self.quoted(&self.body(commands));
        let (on_term, evaluation) = match self.version {
            Version::V17_4 => ("trap exit 1 TERM", format!(": | (eval {body})")),
            Version::V17_4WithoutSubshell => ("trap exit 1 TERM", format!(": | eval {body}")),
            Version::V19_4 => {
                ("trap 'exit 1' TERM", format!("(trap 'exit 1' TERM; eval {body}) </dev/null"))
            }
        };
        format!(
            r#"{on_term}
start_json="stage began: ${{0##*/}}"
echo "$start_json"
runner_script_trap() {{ echo "stage ended: $?"; exit 0; }}
trap runner_script_trap EXIT
if (set -o pipefail) 2>/dev/null; then set -o pipefail; fi
set -o errexit
{evaluation}
exit 0
"#
        )
    }

    /// The runner echoes each command's first line in green, and then runs the command.
    fn body(self, commands: &[&str]) -> String {
        let mut body = format!("{}\nexport GITLAB_ENV=env\ncd project\n", self.exports);
        for command in [self.pre_build_script].iter().chain(commands) {
            let first_line = command.lines().next().unwrap_or_default();
            let echo = self.quoted(&format!("\x1b[32;1m$ {first_line}\x1b[0;m"));
            body += &format!("echo {echo}\n{command}\n");
        }
        body
    }

    fn quoted(self, text: &str) -> String {
        let doubled = text.replace('\\', r"\\");
        if self.shell == Shell::Dash {
            let inside = doubled.replace('"', r#"\""#).replace('$', r"\$").replace('`', r"\`");
            return format!("\"{inside}\"");
        }
        format!("$'{}'", doubled.replace('\'', r"\'").replace('\n', r"\n").replace('\x1b', r"\x1b"))
    }
}

pub fn cancel(pod: &Container) {
    let (status, output) = pod.exec_and_wait(CANCEL);
    assert_eq!(status, 0, "the cancel found nobody: {output}{}", pod.so_far());
}

#[track_caller]
pub fn wait_for_report(pod: &Container) -> Outcome {
    pod.wait_until("the stage's report", |so_far| so_far.file("log").contains("stage ended: "));
    pod.so_far()
}

/// The stage's exit code. The runner must read one start and one end, or it loses its place.
#[track_caller]
pub fn reported_code(outcome: &Outcome) -> i32 {
    let log = outcome.file("log");
    let codes = Vec::from_iter(log.lines().filter_map(|line| line.strip_prefix("stage ended: ")));
    assert!(log.matches("stage began: ").count() == 1 && codes.len() == 1, "{log}{outcome}");
    codes[0].parse().unwrap()
}

/// The lines of the job's page, without the runner's own.
pub fn printed(outcome: &Outcome) -> Vec<String> {
    let is_jobs = |line: &&str| !line.starts_with("stage ") && !line.starts_with("\x1b[32;1m");
    outcome.file("log").lines().filter(is_jobs).map(Into::into).collect()
}
