//! What each container's exit and jobinit's report say.

use super::report::Report;
use super::{Case, Cause, Kind};
use crate::objects::{ContainerStatus, Pod, Terminated, seconds_between};
use crate::text::{quoted, span};

const MOST_MESSAGE_LINES: usize = 10;
/// The kubelet allows this much, whatever was asked for.
const LEAST_GRACE_SECONDS: i64 = 2;
const KILLED: i32 = 137;
const TERMINATED: i32 = 143;

struct Exit<'a> {
    case: &'a Case<'a>,
    pod: &'a Pod,
    name: &'a str,
    end: &'a Terminated,
    report: Option<Report<'a>>,
    /// The container has been started again since, or is about to be.
    is_earlier_run: bool,
}

pub fn causes(case: &Case, pod: &Pod) -> Vec<Cause> {
    pod.statuses().filter_map(|status| Exit::of(case, pod, status)).flat_map(Exit::causes).collect()
}

impl<'a> Exit<'a> {
    fn of(case: &'a Case, pod: &'a Pod, status: &'a ContainerStatus) -> Option<Self> {
        let mut ends = status.state.terminated.iter().chain(&status.last_state.terminated);
        let end = ends.find(|end| !end.is_made_up())?;
        let (report, is_earlier_run) =
            (Report::in_message(&end.message), status.state.terminated.is_none());
        Some(Self { case, pod, name: &status.name, end, report, is_earlier_run })
    }

    /// The evidence goes with the first cause.
    fn causes(self) -> Vec<Cause> {
        let mut causes = Vec::from_iter(self.out_of_memory());
        causes.extend(self.failed_start().or_else(|| self.outlasted_grace()));
        if causes.is_empty() {
            causes.extend(self.by_exit_code());
        }
        if let Some(first) = causes.first_mut() {
            first.evidence.splice(0..0, self.evidence());
        }
        causes
    }

    fn evidence(&self) -> Vec<String> {
        let Terminated { exit_code, reason, message, finished_at } = self.end;
        let run = if self.is_earlier_run { "its previous run" } else { "it" };
        let exit = format!("{run} exited {exit_code} ({reason}) {}", self.case.ago(*finished_at));
        let source = if self.report.is_some() { "report" } else { "message" };
        let lines: Vec<_> = message.lines().map(|line| format!("{source}: {line}")).collect();
        let skipped = lines.len().saturating_sub(MOST_MESSAGE_LINES);
        [exit].into_iter().chain(lines.into_iter().skip(skipped)).collect()
    }

    fn cause(&self, kind: Kind, what: &str) -> Cause {
        Cause::new(kind, format!("container {} {what}", self.name))
    }

    fn with_log(&self, cause: Cause, advice: &str) -> Cause {
        let flags = if self.is_earlier_run { "--tail=20 --previous" } else { "--tail=20" };
        cause.check(advice, self.case.on_container("logs", self.name, flags))
    }

    fn out_of_memory(&self) -> Option<Cause> {
        let is_reported = self.report.as_ref().is_some_and(Report::saw_the_oom_killer);
        if self.end.reason != "OOMKilled" && !is_reported {
            return None;
        }
        let cause = self.cause(Kind::OutOfMemory, "lost a process to the OOM killer");
        let container = self.pod.container(self.name);
        let Some(limit) = container.and_then(|it| it.resources.limits.memory.as_deref()) else {
            return Some(
                cause
                    .evidence(["it has no memory limit, so its pod or its node ran out".into()])
                    .advise("Give it a memory request that matches what it uses."),
            );
        };
        let cause = cause.evidence([format!("its memory limit is {limit}")]);
        Some(match (workload(self.pod), doubled(limit)) {
            (Some(workload), Some(more)) => cause.fix(
                "No init cures this. Raise the limit, which replaces the workload's pods:",
                self.case.namespaced(&format!(
                    "set resources {} -c {} --limits=memory={more}",
                    quoted(&workload),
                    quoted(self.name)
                )),
            ),
            _ => cause.advise(
                "No init cures this. Raise the limit where the pod is defined: in its Job or its \
                 manifest, or as memory_limit in a GitLab runner's configuration.",
            ),
        })
    }

    fn failed_start(&self) -> Option<Cause> {
        let (kind, what, advice) = match &self.report {
            Some(report) if report.refused_a_setting() => (
                Kind::RefusedSetting,
                "did not start: jobinit refused a setting",
                "Correct the variable or the option that the report names.",
            ),
            Some(report) if report.could_not_run() => (
                Kind::FailedStart,
                "could not run its command",
                "Correct what the report names, in the command or in the image.",
            ),
            _ if matches!(self.end.reason.as_str(), "StartError" | "ContainerCannotRun") => (
                Kind::FailedStart,
                "could not be started by the runtime",
                "Correct what the message names, in the command or in the image.",
            ),
            _ => return None,
        };
        Some(self.cause(kind, what).advise(advice))
    }

    fn outlasted_grace(&self) -> Option<Cause> {
        let more_time =
            "Make it end on SIGTERM, or lengthen the pod's grace period along with JOBINIT_GRACE.";
        let Some(report) = &self.report else { return self.ignored_the_stop() };
        let (what, advice) = match (report.killed(), report.awaited()) {
            (Some(victims), _) if report.stop_signal().is_none() => (
                format!("left something running, and jobinit killed {victims}"),
                "End it before the command does, or give it more time with JOBINIT_LINGER.",
            ),
            (Some(victims), _) => {
                (format!("ran out of time, and jobinit killed {victims}"), more_time)
            }
            (None, Some(awaited)) if self.end.exit_code == KILLED => {
                (format!("was killed while jobinit waited for {awaited}"), more_time)
            }
            _ => return None,
        };
        Some(self.cause(Kind::OutlastedGrace, &what).advise(advice))
    }

    /// Only the kubelet's event dates the stop's start, once the pod's record has lost it.
    fn ignored_the_stop(&self) -> Option<Cause> {
        if self.end.exit_code != KILLED || self.end.reason == "OOMKilled" {
            return None;
        }
        let finished = self.end.finished_at?;
        let told = self.case.last_event(|event| {
            event.reason == "Killing"
                && event.container() == Some(self.name)
                && event.last_seen() <= Some(finished)
        });
        let has_its_grace = self.pod.metadata.deletion_grace_period_seconds > 0;
        let since = told.and_then(|event| event.last_seen());
        let since = since.or(self.pod.terminating_since().filter(|_| has_its_grace))?;
        let (took, grace) =
            (seconds_between(since, finished), self.pod.spec.termination_grace_period_seconds);
        // A deletion can bring a shorter period of its own. A much older event is another run's.
        let shortest = if self.pod.is_terminating() { LEAST_GRACE_SECONDS } else { grace };
        (shortest.saturating_sub(1)..=grace.max(shortest).saturating_add(10)).contains(&took).then(
            || {
                let (took, grace) = (span(took), span(grace));
                self.cause(Kind::OutlastedGrace, "did not stop when told to, and was killed")
                .evidence([format!("that was {took} later; the pod's grace period is {grace}")])
                .advise(
                    "There is no report, so its PID 1 is probably not jobinit. One with no handler \
                     for SIGTERM never hears it: start the next pods under jobinit.",
                )
            },
        )
    }

    fn by_exit_code(&self) -> Option<Cause> {
        let code = self.end.exit_code;
        if let Some(signal) = self.report.as_ref().and_then(Report::stop_signal) {
            let cause =
                self.cause(Kind::Stopped, &format!("was stopped by {signal}, and ended in time"));
            return Some(match code {
                TERMINATED => {
                    cause.advise("143 is an orderly stop. JOBINIT_REMAP_EXIT=143 makes it 0.")
                }
                _ => cause,
            });
        }
        let (kind, what, advice) = match code {
            0 => return None,
            TERMINATED => (
                Kind::Stopped,
                "ended on SIGTERM".into(),
                "No report says who sent it. Its last output:",
            ),
            KILLED => (
                Kind::Killed,
                "was killed with SIGKILL".into(),
                "The evidence does not tell by whom: the end of a grace period, an OOM kill that the \
                 runtime missed, or a process of its own. Its last output:",
            ),
            126 => (
                Kind::Failed,
                "exited 126, a shell's status for a file that it cannot run".into(),
                "No report names the file. Its last output may:",
            ),
            127 => (
                Kind::Failed,
                "exited 127, a shell's status for a command that it cannot find".into(),
                "No report names the command. Its last output may:",
            ),
            _ => (
                Kind::Failed,
                format!("exited {code}"),
                "Kubernetes does not know why. Its last output:",
            ),
        };
        Some(self.with_log(self.cause(kind, &what), advice))
    }
}

/// The pod's owner, if its template can be changed. A Job's cannot.
fn workload(pod: &Pod) -> Option<String> {
    pod.metadata.owner_references.iter().find_map(|owner| match owner.kind.as_str() {
        "StatefulSet" | "DaemonSet" => {
            Some(format!("{}/{}", owner.kind.to_lowercase(), owner.name))
        }
        "ReplicaSet" => {
            let hash = pod.metadata.labels.get("pod-template-hash")?;
            Some(format!("deployment/{}", owner.name.strip_suffix(hash)?.strip_suffix('-')?))
        }
        _ => None,
    })
}

/// The API server writes a quantity as a whole number and a suffix.
fn doubled(quantity: &str) -> Option<String> {
    let digits = quantity.trim_end_matches(|character: char| character.is_ascii_alphabetic());
    Some(format!("{}{}", digits.parse::<u64>().ok()?.checked_mul(2)?, &quantity[digits.len()..]))
}
