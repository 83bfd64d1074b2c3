//! What each container's exit and jobinit's report say.

use super::disruption::{node_events, short_notice};
use super::report::Report;
use super::runners::{definition, gitlab_setting};
use super::{Case, Cause, Kind};
use crate::objects::{ContainerStatus, Event, Pod, Terminated, seconds_between};
use crate::text::{quoted, span};

const MOST_MESSAGE_LINES: usize = 10;
/// The kubelet allows this much, whatever was asked for.
const LEAST_GRACE_SECONDS: i64 = 2;
/// An event this close to an exit may explain it.
const CLOSE_SECONDS: i64 = 30;
const KILLED: i32 = 137;
const TERMINATED: i32 = 143;
const IGNORES_THE_SIGNAL: &str = "It ignores SIGTERM. Unless it does so to finish a clean-up, more \
                                  time does not help: make it handle the signal.";

struct Exit<'a> {
    case: &'a Case<'a>,
    pod: &'a Pod,
    name: &'a str,
    end: &'a Terminated,
    report: Option<Report<'a>>,
    /// The container has been started again since, or is about to be.
    is_earlier_run: bool,
    /// Why a longer grace period would not have helped.
    short_notice: Option<&'static str>,
    /// Another cause says what ended the pod, and this run with it.
    was_taken_away: bool,
}

pub fn causes(case: &Case, pod: &Pod, found: &[Cause]) -> Vec<Cause> {
    let exits = pod.statuses().filter_map(|status| Exit::of(case, pod, status, found));
    exits.filter(|exit| !exit.is_a_sidecars_routine_stop()).flat_map(Exit::causes).collect()
}

impl<'a> Exit<'a> {
    fn of(
        case: &'a Case,
        pod: &'a Pod,
        status: &'a ContainerStatus,
        found: &[Cause],
    ) -> Option<Self> {
        let mut ends = status.state.terminated.iter().chain(&status.last_state.terminated);
        let end = ends.find(|end| !end.is_made_up())?;
        let is_earlier_run = status.state.terminated.is_none();
        Some(Self {
            case,
            pod,
            name: &status.name,
            end,
            report: Report::in_message(&end.message),
            is_earlier_run,
            short_notice: short_notice(case, found),
            was_taken_away: !is_earlier_run && found.iter().any(|it| it.kind.takes_a_pod_away()),
        })
    }

    /// The kubelet stops a native sidecar when the job is over, and ignores how it exits.
    fn is_a_sidecars_routine_stop(&self) -> bool {
        let workers = &self.pod.status.container_statuses;
        let is_over = self.pod.has_finished()
            || (!workers.is_empty() && workers.iter().all(|it| it.exit().is_some()));
        let may_have_failed_the_job =
            self.end.reason == "OOMKilled" && self.pod.status.phase != "Succeeded";
        self.pod.is_native_sidecar(self.name) && is_over && !may_have_failed_the_job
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
            return Some(match &self.pod.spec.resources.limits.memory {
                Some(limit) => cause
                    .evidence([format!(
                        "its pod's memory limit is {limit}, for all containers together"
                    )])
                    .advise(&format!(
                        "No init cures this. Raise that limit for the next pods ({}).",
                        definition(self.case, "pod_memory_limit")
                    )),
                None => cause
                    .evidence(["it has no memory limit, so its node ran out".into()])
                    .advise("Give it a memory request that matches what it uses."),
            });
        };
        let cause = cause.evidence([format!("its memory limit is {limit}")]);
        Some(match (deployment(self.pod), doubled(limit)) {
            (Some(workload), Some(more)) => cause.fix(
                "No init cures this. If the nodes have room, raise the limit. That replaces all \
                 of the Deployment's pods, and a deployment tool may undo it:",
                self.case.namespaced(&format!(
                    "set resources {} -c {} --limits=memory={more}",
                    quoted(&workload),
                    quoted(self.name)
                )),
            ),
            _ => cause.advise(&format!(
                "No init cures this. Raise the limit and the request for the next pods ({}).",
                definition(self.case, &gitlab_setting(self.name, "memory_limit"))
            )),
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
        let Some(report) = &self.report else { return self.ignored_the_stop() };
        let (what, advice) = match (report.killed(), report.awaited()) {
            (Some(victims), _) if report.stop_signal().is_none() => (
                format!("left something running, and jobinit killed {victims}"),
                "End it before the command does, or give it more time with JOBINIT_LINGER.",
            ),
            (Some(victims), _) => (
                format!("ran out of time, and jobinit killed {victims}"),
                self.short_notice.unwrap_or(match report.only_waited_for_the_deaf() {
                    true => IGNORES_THE_SIGNAL,
                    false => {
                        "That deadline comes from --grace or --linger (JOBINIT_GRACE, \
                         JOBINIT_LINGER). With neither, work may go on until the pod's grace \
                         period ends."
                    }
                }),
            ),
            (None, Some(awaited)) if self.end.exit_code == KILLED => (
                format!("was killed while jobinit waited for {awaited}"),
                self.short_notice.unwrap_or(match report.only_waited_for_the_deaf() {
                    true => IGNORES_THE_SIGNAL,
                    false => "Make it end sooner on SIGTERM, or lengthen the pod's grace period.",
                }),
            ),
            _ => return None,
        };
        Some(self.cause(Kind::OutlastedGrace, &what).advise(advice))
    }

    /// Only the kubelet's event dates the stop's start, once the pod's record has lost it.
    fn ignored_the_stop(&self) -> Option<Cause> {
        if self.end.exit_code != KILLED || self.end.reason == "OOMKilled" {
            return None;
        }
        if let Some(advice) = self.short_notice {
            return Some(
                self.cause(Kind::OutlastedGrace, "was killed at short notice").advise(advice),
            );
        }
        let finished = self.end.finished_at?;
        let told = self.case.last_event(|event| {
            event.reason == "Killing"
                && event.container() == Some(self.name)
                && event.last_seen() <= Some(finished)
        });
        let since = told.and_then(|event| event.last_seen());
        let since =
            since.or(self.pod.terminating_since().filter(|_| self.pod.awaits_its_kubelet()))?;
        let (took, grace) =
            (seconds_between(since, finished), self.pod.spec.termination_grace_period_seconds);
        if grace == 0 && self.pod.is_described {
            return None;
        }
        // A deletion can bring a shorter period of its own. A much older event is another run's.
        let shortest = if self.pod.is_terminating() { LEAST_GRACE_SECONDS } else { grace };
        (shortest.saturating_sub(1)..=grace.max(shortest).saturating_add(10)).contains(&took).then(
            || {
                let (took, grace) = (span(took), span(grace));
                self.cause(Kind::OutlastedGrace, "did not stop when told to, and was killed")
                    .evidence([format!("that was {took} later; the pod's grace period is {grace}")])
                    .advise(
                        "There is no report, so its PID 1 is probably not jobinit. One with no \
                         handler for SIGTERM never hears it: start the next pods under jobinit.",
                    )
            },
        )
    }

    fn is_close(&self, event: &Event) -> bool {
        let times = event.last_seen().zip(self.end.finished_at);
        times.is_some_and(|(seen, finished)| seconds_between(seen, finished).abs() <= CLOSE_SECONDS)
    }

    /// An exit of 137 that neither a report nor the grace period accounts for.
    fn killed(&self) -> Cause {
        let node_events = node_events::in_its_time(self.case);
        let oom = node_events
            .iter()
            .rfind(|it| it.is_one_of(&["SystemOOM", "OOMKilling"]) && self.is_close(it));
        let own = self.case.last_event(|it| {
            (it.is_warning() || it.is_one_of(&["Killing", "SandboxChanged"])) && self.is_close(it)
        });
        let advice = match (oom, own) {
            (Some(_), _) => {
                "The node's OOM killer struck at that time. If it was this container, raise its \
                 memory request or limit."
            }
            (None, Some(_)) => "The event of that time probably says why.",
            (None, None) if self.was_taken_away => {
                "The pod was being taken away, so its grace period probably ran out."
            }
            (None, None) => {
                "The evidence does not tell by whom: the end of a grace period, an OOM kill that \
                 the runtime missed, or a process of its own."
            }
        };
        let events = oom.copied().into_iter().chain(own);
        let cause = self
            .cause(Kind::Killed, "was killed with SIGKILL")
            .evidence(events.map(|it| self.case.cite(it)));
        self.with_log(cause, &format!("{advice} Its last output:"))
    }

    fn by_exit_code(&self) -> Option<Cause> {
        let code = self.end.exit_code;
        if let Some(signal) = self.report.as_ref().and_then(Report::stop_signal) {
            return Some(
                self.cause(Kind::Stopped, &format!("was stopped by {signal}, and ended in time")),
            );
        }
        let (kind, what, advice) = match code {
            0 => return None,
            TERMINATED if self.was_taken_away => {
                return Some(self.cause(Kind::Stopped, "ended on SIGTERM"));
            }
            TERMINATED => (
                Kind::Stopped,
                "ended on SIGTERM".into(),
                "No report says who sent it. Its last output:",
            ),
            KILLED => return Some(self.killed()),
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
            _ => (Kind::Failed, format!("exited {code}"), "Its last output may say why:"),
        };
        Some(self.with_log(self.cause(kind, &what), advice))
    }
}

/// Other owners' templates cannot be changed, belong to an operator, or reach every node.
fn deployment(pod: &Pod) -> Option<String> {
    let (owner, hash) =
        (pod.metadata.owner("ReplicaSet")?, pod.metadata.labels.get("pod-template-hash")?);
    Some(format!("deployment/{}", owner.name.strip_suffix(hash)?.strip_suffix('-')?))
}

/// The API server writes a quantity as a whole number and a suffix.
fn doubled(quantity: &str) -> Option<String> {
    let digits = quantity.trim_end_matches(|character: char| character.is_ascii_alphabetic());
    Some(format!("{}{}", digits.parse::<u64>().ok()?.checked_mul(2)?, &quantity[digits.len()..]))
}
