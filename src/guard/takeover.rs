//! `--gitlab-stage`: the shell code that puts the guard in place. `pre_build_script` evaluates it.

use super::script;
use super::stage::Stage;
use crate::settings::Settings;
use crate::sys::{Pid, files::own_path};

/// Writes the copy, and returns the code. After an error there is no copy and no code, so the job
/// goes on in the runner's own shell. That is also how the copy gets past this line: it has no
/// reporting lines.
pub fn shell_code(settings: &Settings, runners_shell: Pid) -> Result<Vec<u8>, String> {
    if settings.cancel_guard_is_off || settings.bypass {
        return Err("JOBINIT_CANCEL_GUARD or JOBINIT_BYPASS has turned it off".into());
    }
    let stage = Stage::of(runners_shell)?;
    let text = stage.read_script()?;
    let copy = script::without_reports(&text)
        .ok_or("the script does not report to the runner: it is the guard's copy, or unknown")?;
    if script::runs_a_command_first(&text) {
        return Ok(warning("--gitlab-stage must be on the first line of pre_build_script"));
    }
    if let Some(mistake) = &settings.bad_variable {
        return Ok(warning(mistake));
    }
    let jobinit = quoted(own_path().ok_or("jobinit cannot find its own file")?.to_bytes());
    stage.write_copy(&copy)?;

    // A shell that runs the end of a pipeline by itself, as zsh does, has no subshell to replace.
    // An exec would lose its report, and the runner would wait for that until the job's timeout.
    let if_in_subshell = format!("[ /proc/self -ef /proc/{runners_shell} ] || exec ");
    let option = format!(" --gitlab-guard {runners_shell}\n");
    Ok([if_in_subshell.as_bytes(), &jobinit, option.as_bytes()].concat())
}

/// For a mistake that the user can mend. The recipe hides stderr, where an older jobinit complains.
fn warning(mistake: &str) -> Vec<u8> {
    let line = quoted(format!("jobinit: the cancel guard is off: {mistake}").as_bytes());
    [br"printf '%s\n' ", &line[..], b" >&2\n"].concat()
}

fn quoted(word: &[u8]) -> Vec<u8> {
    let parts: Vec<_> = word.split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&br"'\''"[..])[..], b"'"].concat()
}
