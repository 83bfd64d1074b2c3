//! Why a pod never started. Its last record no longer says, so this is carried from earlier ones.

use serde::Serialize;

use crate::objects::{Event, Pod};

#[derive(Clone, Serialize)]
pub struct Obstacle {
    pub reason: String,
    pub message: String,
    /// The record says only that the kubelet is at work, and an event may say more.
    #[serde(skip)]
    pub is_vague: bool,
}

impl Obstacle {
    pub fn of(pod: &Pod, earlier: Option<&Self>) -> Option<Self> {
        let unstarted = || pod.statuses().filter(|status| !status.has_run());
        if pod.statuses().next().is_some() && unstarted().next().is_none() {
            return None;
        }
        // An init container's failure speaks for itself.
        if pod.has_finished()
            && !pod.is_terminating()
            && pod.statuses().any(|it| it.exit().is_some_and(|end| end.exit_code != 0))
        {
            return None;
        }
        let waiting = unstarted().filter_map(|status| status.state.waiting.as_ref());
        let waiting = waiting.min_by_key(|waiting| waiting.is_routine());
        let current = match (pod.unscheduled(), waiting) {
            (Some(it), _) => Some(Self {
                reason: it.reason.clone(),
                message: it.message.clone(),
                is_vague: false,
            }),
            (None, Some(it)) => Some(Self {
                reason: it.reason.clone(),
                message: it.message.clone(),
                is_vague: it.is_routine(),
            }),
            (None, None) => None,
        };
        match current {
            // While a pod is taken down, its containers read as if they were being created.
            Some(Self { is_vague: true, .. }) | None if !pod.is_live() => {
                earlier.cloned().or(current)
            }
            current => current,
        }
    }

    pub fn told_by(event: Event) -> Self {
        Self { reason: event.reason, message: event.message, is_vague: false }
    }
}
