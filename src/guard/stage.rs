//! A stage as the runner has started it, and the copy of its script.

use std::ffi::{CStr, CString, OsStr};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;

use nix::errno::Errno;
use nix::unistd::chdir;

use crate::logging::say;
use crate::processes::is_shell;
use crate::sys::process::{exec, spawn};
use crate::sys::{Pid, Signal, SignalSet, signals, strerror};
use crate::text::{Escaped, as_path, file_name};
use crate::tools::init::open_proc;

/// The runner looks for command lines that end in the stage's name.
const COPY_ENDING: &[u8] = b".jobinit";

pub struct Stage {
    pid: Pid,
    shell: CString,
    script: CString,
    copy: CString,
    /// As the shell got it, before the job's variables. A NUL ends each entry.
    environment: Vec<u8>,
}

impl Stage {
    /// Fails unless the process is `/FOLDER/SHELL /FOLDER/step_NAME`.
    pub fn of(pid: Pid) -> Result<Self, String> {
        let proc = open_proc()?;
        let read = |file| {
            let content = proc.read_whole(pid, file);
            content.map_err(|error| format!("cannot read /proc/{pid}/{file}: {}", strerror(error)))
        };
        let command_line = read("cmdline")?;
        let (shell, script) = match strings(&command_line)[..] {
            [shell, script] if is_stage(shell.to_bytes(), script.to_bytes()) => (shell, script),
            _ => return Err(format!("process {pid} is no stage of a GitLab job in attach mode")),
        };
        Ok(Self {
            pid,
            shell: shell.into(),
            script: script.into(),
            copy: CString::new([script.to_bytes(), COPY_ENDING].concat()).unwrap_or_default(),
            environment: read("environ")?,
        })
    }

    pub fn read_script(&self) -> Result<Vec<u8>, String> {
        fs::read(as_path(self.script.to_bytes())).map_err(|it| failure("read", &self.script, &it))
    }

    /// The script holds the job's secrets, so the copy is a new file that only its owner can read.
    pub fn write_copy(&self, text: &[u8]) -> Result<(), String> {
        let path = OsStr::from_bytes(self.copy.to_bytes());
        let file = File::options().write(true).create_new(true).mode(0o600).open(path);
        file.and_then(|mut file| file.write_all(text).inspect_err(|_| self.remove_copy()))
            .map_err(|error| failure("write", &self.copy, &error))
    }

    pub fn remove_copy(&self) {
        let _ = fs::remove_file(as_path(self.copy.to_bytes()));
    }

    /// Starts a shell on the copy, as the runner has started one on the script.
    pub fn start_copy(&self, mask: SignalSet) -> Result<Pid, Errno> {
        // The subshell that the guard replaces has moved on to the project's folder.
        let _ = chdir(format!("/proc/{}/cwd", self.pid).as_str());
        let variables = strings(&self.environment);
        spawn(&|| {
            // The runner's `&` has these ignored, and some programs clean up only on INT.
            signals::reset_to_default(Signal::INT);
            signals::reset_to_default(Signal::QUIT);
            let error = exec(&self.shell, &[&self.shell, &self.copy], Some(&variables), mask);
            say!("cannot run {}: {}", Escaped(self.shell.to_bytes()), strerror(error));
            126
        })
    }
}

fn is_stage(shell: &[u8], script: &[u8]) -> bool {
    shell.starts_with(b"/")
        && is_shell(file_name(shell))
        && script.starts_with(b"/")
        && file_name(script).starts_with(b"step_")
}

fn strings(list: &[u8]) -> Vec<&CStr> {
    let entries = list.split_inclusive(|&byte| byte == 0);
    entries.filter_map(|entry| CStr::from_bytes_with_nul(entry).ok()).collect()
}

fn failure(action: &str, path: &CStr, error: &io::Error) -> String {
    format!("cannot {action} {}: {error}", Escaped(path.to_bytes()))
}
