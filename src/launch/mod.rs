//! Starts the command and the hook.

pub mod diagnosis;
pub mod formats;

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, open, openat};
use nix::sys::stat::{Mode, stat};
use nix::unistd::{self, AccessFlags};

use crate::logging::{say, write_line};
use crate::report::termination_log::TerminationLog;
use crate::settings::{Placement, Settings};
use crate::sys::{self, Pid, Signal, SignalSet, files::STDIN, process::exec, signals, strerror};
use crate::text::{Escaped, Text, number};
use formats::Format;

const SHELL: &CStr = c"/bin/sh";
const DEFAULT_PATH: &[u8] = b"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Returns once the command has its group and has called exec, so that no signal can miss it. If
/// the exec fails, the child says why and ends with the status for that.
pub(crate) fn start(
    settings: &Settings,
    command: &[&CStr],
    inherited_mask: SignalSet,
) -> Result<Pid, Errno> {
    if settings.has_own_session() {
        hand_over_terminal();
    }
    let listen_pid = std::env::var_os("LISTEN_PID").and_then(|value| number(value.as_bytes()));
    let passes_sockets_on = listen_pid == Some(sys::process::own_pid());

    sys::process::spawn(&|| {
        if settings.has_own_session() {
            let _ = unistd::setsid();
            sys::files::take_terminal();
        } else if settings.name().placement == Placement::Foreground {
            let own = unistd::Pid::from_raw(0);
            let _ = unistd::setpgid(own, own);
            let _ = unistd::tcsetpgrp(STDIN, unistd::getpgrp());
        }
        let mask = match settings.plain.and_then(|plain| plain.adds_to_mask) {
            Some(added) => SignalSet(inherited_mask.0 | added.0),
            None => {
                stop_ignoring_signals();
                SignalSet::EMPTY
            }
        };
        if !passes_sockets_on {
            return in_place(settings, command, None, mask);
        }
        let listen_pid = Text::<32>::of(format_args!("LISTEN_PID={}\0", unistd::getpid()));
        let mut variables = environment_without(&["LISTEN_PID="]);
        variables.push(listen_pid.as_c_str());
        in_place(settings, command, Some(&variables), mask)
    })
}

/// Replaces this process with the command. Returns the exit status if it cannot.
pub(crate) fn in_place(
    settings: &Settings,
    command: &[&CStr],
    variables: Option<&[&CStr]>,
    mask: SignalSet,
) -> i32 {
    let word = command.first().copied().unwrap_or_default();
    let found = locate(word);
    let mut error = Errno::ENOENT;
    if let Some(path) = &found {
        let mut buffer = [0; 256];
        let format = read_head(path, &mut buffer).map_or(Format::Unknown, formats::identify);
        if let Some(reason) = diagnosis::foresee(&format) {
            report_failure(settings, word, reason);
        }
        error = exec(path, command, variables, mask);
        if error == Errno::ENOEXEC && format == Format::Text {
            let arguments = [&[SHELL, path], command.get(1..).unwrap_or_default()].concat();
            error = exec(SHELL, &arguments, variables, mask);
        }
    }
    if let Some(prefix) = settings.name().failed_start_prefix {
        write_line(format_args!("{prefix} {}: {}", Escaped(word.to_bytes()), strerror(error)));
    }
    report_failure(settings, word, &diagnosis::diagnose(word, found.as_deref(), error));
    (settings.name().failed_start_status)(error)
}

pub(crate) fn report_failure(settings: &Settings, word: &CStr, reason: &str) {
    say!("cannot run {}: {reason}", Escaped(word.to_bytes()));
    // The word may be a whole command line, and arguments carry tokens.
    let is_in_name =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+".contains(byte) || !byte.is_ascii();
    let mut parts = word.to_bytes().split(|byte| !is_in_name(byte));
    let name = Escaped(parts.next().unwrap_or_default());
    let rest = if parts.next().is_some() { " ..." } else { "" };
    TerminationLog::new(settings, c"").write(format_args!("cannot run {name}{rest}: {reason}"));
}

/// Starts `--pre-stop`. It is a plain fork, so that a folder or a shell on a hung file system holds
/// up only the hook.
pub(crate) fn start_hook(script: &CStr, folder: &CStr) -> Result<Pid, Errno> {
    sys::process::fork(&|| {
        let _ = unistd::setsid();
        // The job's input is not the hook's to read.
        let _ = unistd::close(libc::STDIN_FILENO);
        let _stdin = open(c"/dev/null", OFlag::O_RDONLY, Mode::empty());
        // The sockets went to the command, and jobinit has closed its own.
        let variables = environment_without(&["LISTEN_PID=", "LISTEN_FDS=", "LISTEN_FDNAMES="]);
        if let Err(error) = unistd::chdir(folder) {
            say!(
                "the pre-stop hook runs in /, not in {}: {}",
                Escaped(folder.to_bytes()),
                strerror(error)
            );
        }
        stop_ignoring_signals();
        let error = exec(SHELL, &[c"sh", c"-c", script], Some(&variables), SignalSet::EMPTY);
        say!("cannot run /bin/sh for the pre-stop hook: {}", strerror(error));
        127
    })
}

fn environment_without<'a>(beginnings: &[&str]) -> Vec<&'a CStr> {
    let is_kept =
        |entry: &&CStr| !beginnings.iter().any(|it| entry.to_bytes().starts_with(it.as_bytes()));
    sys::process::environment().filter(is_kept).collect()
}

/// An exec keeps a signal ignored. To learn from `/proc` which ones are takes as long as this.
fn stop_ignoring_signals() {
    // jobinit has already reset CHLD for itself.
    let may_be_ignored = |it: &Signal| !matches!(*it, Signal::KILL | Signal::STOP | Signal::CHLD);
    Signal::all().filter(may_be_ignored).for_each(signals::reset_to_default);
}

/// A session leader that gives up its terminal gets HUP and CONT, as if from itself. They are not
/// the command's, unlike one that was pending before.
fn hand_over_terminal() {
    if sys::files::give_up_terminal().is_ok() {
        for signal in [Signal::HUP, Signal::CONT] {
            let taken = signals::wait(SignalSet::of(signal), Some(Duration::ZERO));
            if taken
                .is_ok_and(|taken| taken.sender.is_some_and(|pid| pid != sys::process::own_pid()))
            {
                signals::raise(signal);
            }
        }
    }
}

/// The first match in PATH that can be run, or else the first that exists.
fn locate(word: &CStr) -> Option<CString> {
    if word.to_bytes().contains(&b'/') {
        return Some(word.to_owned());
    }
    let search = std::env::var_os("PATH");
    let search = search.as_ref().map_or(DEFAULT_PATH, |search| search.as_bytes());
    let mut unrunnable = None;
    for folder in search.split(|&byte| byte == b':').filter(|_| !word.is_empty()) {
        let folder = if folder.is_empty() { b"." } else { folder };
        let path = CString::new([folder, b"/", word.to_bytes()].concat()).ok()?;
        match is_regular_file(&path) {
            Ok(true) if unistd::access(&*path, AccessFlags::X_OK).is_ok() => return Some(path),
            Ok(_) => unrunnable = unrunnable.or(Some(path)),
            Err(_) => {}
        }
    }
    unrunnable
}

fn is_regular_file(path: &CStr) -> Result<bool, Errno> {
    stat(path).map(|file| file.st_mode & libc::S_IFMT == libc::S_IFREG)
}

/// The start of a file. `pread` fails on a pipe or a terminal, and so takes nothing from one.
fn read_head<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let flags = OFlag::O_RDONLY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    // musl's `open` makes a second system call for O_CLOEXEC.
    let file = openat(AT_FDCWD, path, flags, Mode::empty()).ok()?;
    let length = nix::sys::uio::pread(file, buffer, 0).ok()?;
    buffer.get(..length)
}
