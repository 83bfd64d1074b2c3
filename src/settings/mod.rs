//! Flags, variables and the file name, read into one `Request`.

mod command_line;
mod help;
mod names;
mod near_misses;
mod options;
mod values;

use std::ffi::{CStr, CString};
use std::time::Duration;

use crate::processes::{Names, Scope};
use crate::stop::{NEVER, Order, Rules};
use crate::sys::{Pid, Signal};
use crate::text::Escaped;
use command_line::{CommandLine, Values};
pub use names::{Name, Placement, Plain};
pub use near_misses::near_misses;
use options::{Flag, Takes};

#[derive(Clone, Debug, Default)]
pub enum TerminationLog {
    /// Kubernetes' file, if it is there.
    #[default]
    Default,
    At(CString),
    Nowhere,
}

/// What each received signal is forwarded as. `None` drops it.
#[derive(Clone, Debug, Default)]
pub struct Rewrites(Vec<(Signal, Option<Signal>)>);

impl Rewrites {
    pub fn set(&mut self, from: Signal, to: Option<Signal>) {
        self.0.push((from, to));
    }

    /// The user's last rule for `signal`, if there is one.
    pub fn rule(&self, signal: Signal) -> Option<Option<Signal>> {
        let rule = self.0.iter().rfind(|(from, _)| *from == signal);
        rule.map(|(_, to)| *to)
    }
}

#[derive(Default)]
pub struct Settings {
    pub single_child: bool,
    pub rewrites: Rewrites,
    pub grace: Option<Duration>,
    pub linger: Option<Duration>,
    stop_signals: Vec<Signal>,
    pub stop_delay: Duration,
    pub hold_while: Option<CString>,
    pub pre_stop: Option<CString>,
    pub wait_for_all: bool,
    pub parents_first: Option<bool>,
    /// Lists of names, each followed by a comma.
    wrappers: Vec<u8>,
    interrupts: Vec<u8>,
    /// In a Kubernetes pod with no `--stop-signal`, the image's `STOPSIGNAL` begins a stop too.
    pub takes_image_stop_signal: bool,
    is_in_pod: bool,
    remapped: Vec<u8>,
    pub parent_death: Option<Signal>,
    pub termination_log: TerminationLog,
    pub bypass: bool,
    pub verbose: bool,
    pub warn_on_reap: bool,
    pub subreaper: bool,
    /// Set when jobinit is to do just what the tool of its name does.
    pub plain: Option<Plain>,
    pub cancel_guard_is_off: bool,
    pub cancel_timeout: Option<Duration>,
    /// For `--gitlab-stage`, which shows this refusal on the job's page.
    pub bad_variable: Option<String>,
    name: Option<&'static Name>,
    gitlab_stage: Option<Pid>,
    gitlab_guard: Option<Pid>,
    pause: bool,
    probe: bool,
    explain: bool,
    matches: Vec<CString>,
    install: Vec<CString>,
    licence: bool,
}

pub enum Request<'a> {
    /// The command has at least one word.
    Run(Settings, Vec<&'a CStr>),
    Pause(Settings),
    Probe(Vec<CString>),
    Explain,
    Install(Vec<CString>),
    /// Each with the shell that the runner has started for the stage.
    GitlabStage(Settings, Pid),
    GitlabGuard(Settings, Pid),
    Print {
        text: String,
        on_stderr: bool,
    },
}

pub struct Refusal {
    /// One line for the user.
    pub reason: String,
    /// Where it goes besides stderr.
    pub log: TerminationLog,
}

/// Looks a variable up in the environment.
type Variable<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

impl Settings {
    pub fn name(&self) -> &'static Name {
        self.name.unwrap_or(Name::OWN)
    }

    pub fn has_own_session(&self) -> bool {
        self.name().placement == Placement::Session && !self.single_child
    }

    pub fn is_stop_signal(&self, signal: Signal) -> bool {
        self.stop_signals.contains(&signal)
            || (self.stop_signals.is_empty() && signal == Signal::TERM)
    }

    /// What the command gets for `signal`.
    pub fn forwarded(&self, signal: Signal) -> Option<Signal> {
        self.rewrites.rule(signal).unwrap_or(match signal {
            _ if self.name().dropped.contains(&signal) => None,
            Signal::TSTP | Signal::TTIN | Signal::TTOU if self.has_own_session() => {
                Some(Signal::STOP)
            }
            _ => Some(signal),
        })
    }

    /// For a command with this PID.
    pub fn rules(&self, command: Pid, scope: Scope) -> Rules {
        let is_alone = scope == Scope::Descendants && self.single_child;
        Rules {
            command,
            scope: if is_alone { Scope::Command(command) } else { scope },
            single_child: self.single_child,
            order: self.order(),
            wait_for_all: self.wait_for_all,
            grace: self.grace.unwrap_or(NEVER),
            linger: self.linger,
            is_in_pod: self.is_in_pod,
            cancel_timeout: None,
            stop_delay: self.stop_delay,
            has_hold_path: self.hold_while.is_some(),
            has_hook: self.pre_stop.is_some(),
            rewritten_term: self.forwarded(Signal::TERM),
            wrappers: Names(self.wrappers.clone().leak()),
            interrupts: Names(self.interrupts.clone().leak()),
        }
    }

    fn order(&self) -> Order {
        let has_own_name = self.name().file() == Name::OWN.file();
        match self.parents_first {
            Some(true) => Order::ParentsFirst,
            None if has_own_name && !self.single_child => Order::ClaimedChildrenWait,
            Some(false) | None => Order::WholeGroup,
        }
    }

    pub fn exit_status(&self, code: i32) -> i32 {
        if self.remapped.contains(&(code as u8)) { 0 } else { code }
    }
}

/// jobinit's own command line, for the man page and the completions.
pub fn definition() -> clap::Command {
    command_line::definition(Name::OWN)
}

/// `arguments` includes `argv[0]`.
pub fn read<'a>(
    name: &'static Name,
    arguments: &[&'a CStr],
    variable: Variable,
    is_container_init: bool,
) -> Result<Request<'a>, Refusal> {
    let words = arguments.get(1..).unwrap_or_default();
    let (flags, command_length) = match words.first().map(|word| word.to_bytes()) {
        Some(b"--") => (Values::new(), Ok(words.len() - 1)),
        Some([b'-', _, ..]) => match command_line::parse(name, arguments) {
            CommandLine::Parsed { values, command_length } => (values, Ok(command_length)),
            CommandLine::Refused { values, reason } => (values, Err(reason)),
            CommandLine::Help(text) => {
                return Ok(Request::Print { text, on_stderr: name.help_on_stderr });
            }
            CommandLine::Version => {
                let text = format!("{}jobinit {}\n", name.version, env!("CARGO_PKG_VERSION"));
                return Ok(Request::Print { text, on_stderr: name.version_on_stderr });
            }
        },
        _ => (Values::new(), Ok(words.len())),
    };

    let plain = name.plain.filter(|_| !is_container_init);
    let mut settings = Settings { name: Some(name), plain, ..Settings::default() };
    (name.defaults)(&mut settings);
    // The variables are for the init: a probe beside it must not fail for one.
    let is_tool =
        flags.iter().any(|(flag, _)| matches!(flag.long, "probe" | "explain" | "install"));
    let is_init = plain.is_none() && !is_tool;
    settings.subreaper |= is_init;
    // All is read in spite of a mistake, to learn where the refusal should go.
    let variables_read =
        if is_init { read_variables(&mut settings, variable, &flags) } else { Ok(()) };
    for (key, apply) in name.variables {
        variable(key).inspect(|value| apply(&mut settings, value));
    }
    let flags_read = read_flags(&mut settings, &flags);
    settings.is_in_pod = variable("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty());
    settings.takes_image_stop_signal = settings.is_in_pod && settings.stop_signals.is_empty();

    // A probe, even a mistyped one, must leave the log to the init beside it. So must the guard.
    let is_guard =
        flags.iter().any(|(flag, _)| matches!(flag.long, "gitlab-stage" | "gitlab-guard"));
    let may_log = is_container_init || (is_init && !is_guard && command_length.is_ok());
    let log = if may_log { settings.termination_log.clone() } else { TerminationLog::Nowhere };
    let command = command_length
        .and_then(|length| flags_read.map(|()| command(name, words, length)))
        .map_err(|reason| match command_line::explain_joined_words(words) {
            Some(explanation) => format!("{explanation} ({reason})"),
            None => reason,
        });
    // The off switch must work when it is a bad variable that calls for it.
    let mut variables_read = if settings.bypass { Ok(()) } else { variables_read };
    if settings.gitlab_stage.is_some() {
        settings.bad_variable = std::mem::replace(&mut variables_read, Ok(())).err();
    }
    let request = match (command, variables_read) {
        (Ok(command), Ok(())) => request(settings, command),
        (Err(reason), _) | (_, Err(reason)) => Err(reason),
    };
    request.map_err(|reason| Refusal { reason, log })
}

/// The last `length` of `words`.
fn command<'a>(name: &Name, words: &[&'a CStr], length: usize) -> Vec<&'a CStr> {
    let (options, command) = words.split_at(words.len().saturating_sub(length));
    let mut command = command.to_vec();
    if name.gnu_getopt && options.last() != Some(&c"--") && command.get(1) == Some(&c"--") {
        command.remove(1);
    }
    command
}

fn read_variables(
    settings: &mut Settings,
    variable: Variable,
    flags: &Values,
) -> Result<(), String> {
    let mut outcome = Ok(());
    for option in options::with_variables() {
        if let Some(value) = variable(option.variable)
            && !option.takes.trim(&value).is_empty()
            && !flags.iter().any(|(flag, _)| flag.variable == option.variable)
        {
            let applied = apply(settings, option, &value);
            outcome = outcome.and(applied.map_err(|why| format!("{}: {why}", option.variable)));
        }
    }
    outcome
}

fn read_flags(settings: &mut Settings, flags: &Values) -> Result<(), String> {
    let mut outcome = Ok(());
    for (flag, value) in flags {
        outcome = outcome.and(apply(settings, flag, value).map_err(|why| {
            match (flag.long, flag.short) {
                ("", Some(short)) => format!("-{short}: {why}"),
                (long, _) => format!("--{long}: {why}"),
            }
        }));
    }
    outcome
}

fn apply(settings: &mut Settings, flag: &Flag, value: &[u8]) -> Result<(), String> {
    let is_list = matches!(flag.takes, Takes::List(_));
    flag.takes.trim(value).split(|&byte| is_list && byte == b',').try_for_each(|item| {
        (flag.apply)(settings, flag.takes.trim(item))
            .map_err(|expected| format!("bad value \"{}\": expected {expected}", Escaped(value)))
    })
}

fn request(settings: Settings, mut command: Vec<&CStr>) -> Result<Request<'_>, String> {
    if settings.licence {
        let text = format!("jobinit is under the licence {}.\n", env!("CARGO_PKG_LICENSE"));
        return Ok(Request::Print { text, on_stderr: false });
    }
    if settings.pause && settings.name().gnu_getopt {
        command.clear();
    }
    if !settings.probe && !settings.matches.is_empty() {
        return Err("--match needs --probe".into());
    }
    let (runs, installs) = (!command.is_empty(), !settings.install.is_empty());
    let (stage, guard) = (settings.gitlab_stage, settings.gitlab_guard);
    let asked = [
        runs,
        settings.pause,
        settings.probe,
        settings.explain,
        installs,
        stage.is_some(),
        guard.is_some(),
    ];
    if asked.iter().filter(|&&is_asked| is_asked).count() > 1 {
        return Err("give only one of a command and the options in its place; see -h".into());
    }
    match (stage, guard) {
        (Some(shell), _) => Ok(Request::GitlabStage(settings, shell)),
        (_, Some(shell)) => Ok(Request::GitlabGuard(settings, shell)),
        _ if runs => Ok(Request::Run(settings, command)),
        _ if settings.pause => Ok(Request::Pause(settings)),
        _ if settings.probe => Ok(Request::Probe(settings.matches)),
        _ if settings.explain => Ok(Request::Explain),
        _ if installs => Ok(Request::Install(settings.install)),
        _ => Err("no command to run; see -h".into()),
    }
}
