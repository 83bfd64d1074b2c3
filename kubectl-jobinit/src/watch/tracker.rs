//! Decides when a pod has ended, so that each gets one line. It forgets a pod with its record.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::ending::Ending;
use crate::objects::{Pod, seconds_between};

pub struct Tracker {
    /// By UID, since a name can be used again. `None` once the pod's line has been printed.
    pods: HashMap<String, Option<Box<Seen>>>,
    has_selector: bool,
}

/// A pod's whole record is many times the size.
struct Seen {
    /// Its line, should it never be seen again.
    ending: Ending,
    has_finished: bool,
    /// The earliest start of its deletion that was seen: later versions of a pod move it.
    terminating_since: Option<Timestamp>,
}

impl Seen {
    fn after(earlier: Option<&Self>, pod: &Pod) -> Self {
        Self {
            ending: Ending::of(pod, earlier.map(|seen| &seen.ending)),
            has_finished: pod.has_finished(),
            terminating_since: earlier
                .and_then(|seen| seen.terminating_since)
                .or(pod.terminating_since()),
        }
    }
}

impl Tracker {
    pub fn new(has_selector: bool) -> Self {
        Self { pods: HashMap::new(), has_selector }
    }

    /// A pod that had finished before the watch began gets its line when its record goes.
    pub fn present_at_start(&mut self, pod: &Pod) {
        self.pods.insert(pod.metadata.uid.clone(), Some(Box::new(Seen::after(None, pod))));
    }

    /// A pod that finishes by itself has ended. A terminating one ends when its record goes.
    pub fn present(&mut self, pod: &Pod, now: Timestamp) -> Option<Ending> {
        let earlier = match self.pods.get(&pod.metadata.uid) {
            Some(None) => return None,
            Some(Some(seen)) => Some(&**seen),
            None => None,
        };
        let seen = Seen::after(earlier, pod);
        if earlier.is_some_and(|seen| seen.has_finished)
            || !pod.has_finished()
            || pod.is_terminating()
        {
            self.pods.insert(pod.metadata.uid.clone(), Some(Box::new(seen)));
            return None;
        }
        self.pods.insert(pod.metadata.uid.clone(), None);
        Some(seen.ending.at(now, None))
    }

    pub fn removed(&mut self, pod: &Pod, now: Timestamp) -> Option<Ending> {
        let earlier = match self.pods.remove(&pod.metadata.uid) {
            Some(None) => return None,
            earlier => earlier.flatten(),
        };
        let only_left_the_selection = self.has_selector && !pod.is_terminating();
        if only_left_the_selection {
            return None;
        }
        let Seen { ending, terminating_since: since, .. } = Seen::after(earlier.as_deref(), pod);
        // Deleting a pod that had finished long before disrupted nothing.
        if let Some(earlier) =
            earlier.filter(|it| it.has_finished && it.terminating_since.is_none())
        {
            return Some(earlier.ending.at(now, None));
        }
        // The kubelet's confirmation dates the removal, even if we hear of it late.
        let confirmed = pod.metadata.deletion_timestamp.filter(|&confirmed| {
            let is_last_step = pod.metadata.finalizers.is_empty();
            is_last_step && !pod.awaits_its_kubelet() && Some(confirmed) > since
        });
        let end = confirmed.unwrap_or(now);
        Some(ending.at(end, since.map(|since| seconds_between(since, end).max(0))))
    }

    /// Forgets the pods that a new list lacks, and returns what was last known of them.
    pub fn missing_from(&mut self, listed: &HashSet<String>, now: Timestamp) -> Vec<Ending> {
        let missing = self.pods.extract_if(|uid, _| !listed.contains(uid));
        missing.filter_map(|(_, seen)| Some(seen?.ending.at(now, None).missed())).collect()
    }
}
