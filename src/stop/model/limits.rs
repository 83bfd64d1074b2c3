//! Every duration of a stop, each with its reason. The short waits shrink when little time is left.

use std::time::Duration;

/// No limit, or a time that never comes.
pub const NEVER: Duration = Duration::MAX;

// The deadline

/// For what outlives a command that ended by itself, and for what cannot react. With `KILL_PATIENCE`
/// it fits a grace period of 1 s, the least that Kubernetes gives.
pub const DEFAULT_LINGER: Duration = Duration::from_millis(750);
/// How long the killed get to vanish before jobinit exits without them.
pub const KILL_PATIENCE: Duration = Duration::from_millis(200);
/// The same under a grace of nearly nothing. A process needs a tick of the scheduler to die.
pub const LEAST_KILL_PATIENCE: Duration = Duration::from_millis(8);
/// The most that is kept at the end of the grace, for the KILL and jobinit's own exit.
pub const LONGEST_MARGIN: Duration = Duration::from_secs(1);
/// A last scan of one process, and the kernel's work of ending it. This outgrows the usual margin
/// only for thousands under a short grace.
pub const MARGIN_PER_PROCESS: Duration = Duration::from_micros(100);
/// Kubernetes' default grace period. With no `--grace` the long waits count from it, but no KILL does.
pub const USUAL_PERIOD_IN_POD: Duration = Duration::from_secs(30);
/// The same for Docker and Podman.
pub const USUAL_PERIOD: Duration = Duration::from_secs(10);

// A GitLab cancel

/// Unless a setting says otherwise. No runtime's KILL comes, and terraform may need minutes.
pub const CANCEL_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// One who signals the whole tree may reach the guard first, and its canary this much later.
pub const WAIT_FOR_CANARY: Duration = Duration::from_millis(100);

// The long waits

/// So long before the deadline, holds end and children stop waiting, to have time of their own.
pub const NEAR_DEADLINE: Duration = Duration::from_secs(10);
/// So long before the deadline, daemons stop waiting for the job. They have little to save.
pub const DAEMONS_LEAD: Duration = Duration::from_secs(2);
/// Ends a long wait that has no deadline to count from, inside Kubernetes' default grace period.
pub const UNTIMED_WAIT: Duration = Duration::from_secs(20);
/// For a step whose parent could not be watched. It may have had its signal, and be cleaning up.
pub const UNWATCHED_STEP_PATIENCE: Duration = Duration::from_secs(20);

// The short waits

/// For a relay whose input has not ended, though no writer shows.
pub const RELAY_PATIENCE: Duration = Duration::from_secs(1);
/// For `timeout` and its kind to end by themselves, once their children have.
pub const WRAPPER_PATIENCE: Duration = Duration::from_secs(1);
/// How long a daemon that a clean-up has started outlives the job. It may be clean-up itself.
pub const LATE_DAEMON_PATIENCE: Duration = Duration::from_millis(1500);
/// How long a parent that does nothing for its child keeps that child from its signal.
pub const PARENT_PATIENCE: Duration = Duration::from_secs(1);
/// For tini and its kind to pass their signal on, where that cannot be watched.
pub const FORWARDING: Duration = Duration::from_millis(250);
/// How often jobinit tries a process that it may not signal. `runc init` is root for a moment.
pub const PERMISSION_RETRY: Duration = Duration::from_millis(100);

// A standstill

/// Until a helper is let go. A trap may have signalled its child unseen, and be waiting for that.
pub const STANDSTILL_FOR_HELPER: Duration = Duration::from_secs(1);
/// Until the shell's relays are let go. They are to carry the helpers' last lines.
pub const STANDSTILL_FOR_RELAYS: Duration = Duration::from_millis(1400);
/// Until daemons are let go. All the others may need them.
pub const STANDSTILL_FOR_DAEMONS: Duration = Duration::from_millis(1800);
/// The same three once a standstill has let somebody go, so that eight helpers do not take 8 s.
pub const NEXT_STANDSTILL_FOR_HELPER: Duration = Duration::from_millis(200);
pub const NEXT_STANDSTILL_FOR_RELAYS: Duration = Duration::from_millis(400);
pub const NEXT_STANDSTILL_FOR_DAEMONS: Duration = Duration::from_millis(600);

// A round

/// For a `$(...)` to finish. A shell with a trap would run its command with the cut output.
pub const SUBSTITUTION_PATIENCE: Duration = Duration::from_secs(1);
/// For a running shell to start its command, or to become one whose role is yet to show.
pub const BUSY_SHELL_PATIENCE: Duration = Duration::from_millis(100);
/// For a process to stop after its STOP. One in state D may never do so.
pub const STOP_PATIENCE: Duration = Duration::from_millis(200);
/// For all to stop. Parents are frozen before their children, so this may take several scans.
pub const LONGEST_FREEZING: Duration = Duration::from_secs(1);
/// How long children stay stopped while a parent that is no shell may pass its signal on. Python's
/// `subprocess.run` kills its child after 0.25 s.
pub const WATCH: Duration = Duration::from_millis(200);
/// The same for a parent that is still running, or whose trap is running a command.
pub const WATCH_AT_WORK: Duration = Duration::from_millis(600);
/// The same for a trap that sleeps, as in `sleep 1; kill $!`.
pub const WATCH_OF_SLEEPING_TRAP: Duration = Duration::from_millis(1250);
/// For all the parents of one round. Those that are left then run unwatched.
pub const LONGEST_WATCH: Duration = Duration::from_millis(1500);

// Pipes

/// A parent that outlives its signal by this long closes its child's input on purpose.
pub const INPUT_PATIENCE: Duration = Duration::from_secs(1);
/// A pipe that stays full for this long has no reader, not even one that no scan shows.
pub const FULL_PIPE_CHECK: Duration = Duration::from_millis(100);
/// So that an endless writer cannot make jobinit spin.
pub const DRAIN_EVERY: Duration = Duration::from_millis(5);

// Scans

/// About what a scan costs. The pauses between scans are multiples of that.
pub const SCAN_COST: Duration = Duration::from_micros(200);
pub const SCAN_COST_PER_PROCESS: Duration = Duration::from_micros(20);
/// The longest pause among few processes whose ends wake jobinit. A scan still finds new execs.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// The same where only a scan shows an end.
pub const LONGEST_POLLING_PAUSE: Duration = Duration::from_millis(100);
/// Nothing announces that the path of `--hold-while` has gone.
pub const HOLD_PATH_CHECK: Duration = Duration::from_millis(50);

// The report

/// How often a stop writes what it is waiting for, since the runtime's KILL may come at any time.
pub const REPORT_EVERY: Duration = Duration::from_secs(1);
/// A stop that lasts this long says so on stderr too. A prompt one is silent.
pub const SLOW_STOP: Duration = Duration::from_secs(5);
