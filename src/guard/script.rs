//! The text of a stage's script: a few lines of the runner's, and then one `eval` of the job's
//! variables, `pre_build_script` and the job's commands.

use crate::text::contains;

/// These print the stage's start and end. The runner must read each just once.
const REPORTING_LINES: [&[u8]; 2] = [br#"echo "$start_json""#, b"trap runner_script_trap EXIT"];
/// It follows the job's variables, whose values may look like anything.
const RUNNERS_OWN_EXPORT: &[u8] = b"export GITLAB_ENV=";
/// The colour in which the runner echoes each command, after a `$` and a blank.
const ECHO_COLOUR: &[u8] = b"[32;1m";

/// The script with its reporting lines blank, so that all others keep their numbers. `None` unless
/// it has both before its `eval`.
pub fn without_reports(script: &[u8]) -> Option<Vec<u8>> {
    let mut lines: Vec<&[u8]> = script.split(|&byte| byte == b'\n').collect();
    let evaluation = lines.iter().position(|line| contains(line, b"eval "))?;
    for report in REPORTING_LINES {
        *lines.iter_mut().take(evaluation).find(|line| **line == report)? = b"";
    }
    Some(lines.join(&b'\n'))
}

/// Whether the runner's echoes show a line of commands before ours. The copy would run it again.
pub fn runs_a_command_first(script: &[u8]) -> bool {
    first_echoed_line(script).is_some_and(|line| !contains(line, b"--gitlab-stage"))
}

/// The `eval` is quoted as `$'...'`, or as `"..."` with backslashes before each `$`.
fn first_echoed_line(script: &[u8]) -> Option<&[u8]> {
    let commands = suffixes(script).find(|rest| rest.starts_with(RUNNERS_OWN_EXPORT));
    let echo = suffixes(commands.unwrap_or(script)).find_map(|rest| {
        let coloured = rest.strip_prefix(ECHO_COLOUR)?;
        let backslashes = coloured.iter().take_while(|&&byte| byte == b'\\').count();
        coloured.get(backslashes..)?.strip_prefix(b"$ ")
    })?;
    let length = suffixes(echo).position(|rest| matches!(rest, [b'\n', ..] | [b'\\', b'n', ..]))?;
    echo.get(..length)
}

fn suffixes(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..text.len()).filter_map(|start| text.get(start..))
}
