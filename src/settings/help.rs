//! What `--help` and the man page say besides each option's own line.

use super::options::OF_THE_GUARD;

/// The heading that begins at this option of `options::ALL`, if one does.
pub fn heading_before(long: &str) -> Option<&'static str> {
    match long {
        "grace" => Some("The stop"),
        "stop-delay" => Some("Holds"),
        "single-child" => Some("The command"),
        "termination-log" => Some("Reporting"),
        "pause" => Some("In place of a command"),
        _ => None,
    }
}

pub fn notes() -> String {
    let variables = OF_THE_GUARD.iter().map(|it| format!("  {}: {}\n", it.variable, it.help));
    format!("Variables of GitLab's guard:\n{}\n{NOTES}", String::from_iter(variables))
}

const NOTES: &str = "\
A stop begins with a stop signal, or with the command's end, and asks each process to end. After a
stop signal, what is at work has until the runtime's KILL, unless --grace or --linger sets a deadline.
--grace counts from the stop signal, and bounds everything. --linger counts from the command's end,
and bounds only the wait for what outlives the command.

A hold lets the job work on after a stop signal: nothing is asked to end until every hold is over.
A second stop signal, the command's end or a near deadline cuts it short.

Values:
  DURATION   30 (seconds), 1.5s, 500ms, 1m30s, 2 minutes, or none for no limit
  SIG        15, TERM, SIGTERM or RTMIN+3; FROM and TO are signals too
  A variable takes a switch as 1 or 0, and a repeatable option as a list with commas.
  An option beats its variable.

Examples:
  jobinit -- ./job.sh
      On TERM, stop the job and all that it started, and exit once they have cleaned up
  jobinit --grace 10m --hold-while /run/busy -- ./worker
      On TERM, first wait for the worker to remove /run/busy";
