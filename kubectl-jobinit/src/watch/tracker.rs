//! Decides when a pod has ended, so that each gets one line. It forgets a pod with its record.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::ending::Ending;
use crate::objects::{Pod, seconds_between};

pub struct Tracker {
    /// By UID, since a name can be used again.
    pods: HashMap<String, Tracked>,
    has_selector: bool,
}

enum Tracked {
    /// With the earliest start of its deletion that was seen: later versions of a pod move it.
    Unprinted {
        pod: Box<Pod>,
        terminating_since: Option<Timestamp>,
    },
    Printed,
}

impl Tracker {
    pub fn new(has_selector: bool) -> Self {
        Self { pods: HashMap::new(), has_selector }
    }

    /// A pod that had finished before the watch began gets its line when its record goes.
    pub fn present_at_start(&mut self, pod: Pod) {
        let terminating_since = self.terminating_since(&pod);
        let uid = pod.metadata.uid.clone();
        self.pods.insert(uid, Tracked::Unprinted { pod: Box::new(pod), terminating_since });
    }

    /// A pod that finishes by itself has ended. A terminating one ends when its record goes.
    pub fn present(&mut self, pod: Pod, now: Timestamp) -> Option<Ending> {
        let had_finished = match self.pods.get(&pod.metadata.uid) {
            Some(Tracked::Printed) => return None,
            Some(Tracked::Unprinted { pod, .. }) => pod.has_finished(),
            None => false,
        };
        if had_finished || !pod.has_finished() || pod.is_terminating() {
            self.present_at_start(pod);
            return None;
        }
        self.pods.insert(pod.metadata.uid.clone(), Tracked::Printed);
        Some(Ending::of(&pod, None, now))
    }

    pub fn removed(&mut self, pod: &Pod, now: Timestamp) -> Option<Ending> {
        let since = self.terminating_since(pod);
        let tracked = self.pods.remove(&pod.metadata.uid);
        let only_lost_its_label = self.has_selector && !pod.is_terminating();
        if only_lost_its_label || matches!(tracked, Some(Tracked::Printed)) {
            return None;
        }
        // Deleting a pod that had finished long before disrupted nothing.
        if let Some(Tracked::Unprinted { pod: earlier, terminating_since: None }) = &tracked
            && earlier.has_finished()
        {
            return Some(Ending::of(earlier, None, now));
        }
        // The kubelet's confirmation dates the removal, even if we hear of it late.
        let confirmed = pod.metadata.deletion_timestamp.filter(|&confirmed| {
            let is_last_step = pod.metadata.finalizers.is_empty();
            is_last_step
                && pod.metadata.deletion_grace_period_seconds == 0
                && Some(confirmed) > since
        });
        let end = confirmed.unwrap_or(now);
        Some(Ending::of(pod, since.map(|since| seconds_between(since, end).max(0)), end))
    }

    /// Forgets the pods that a new list lacks, and returns what was last known of them.
    pub fn missing_from(&mut self, listed: &HashSet<String>, now: Timestamp) -> Vec<Ending> {
        let missing = self.pods.extract_if(|uid, _| !listed.contains(uid));
        let endings = missing.filter_map(|(_, tracked)| match tracked {
            Tracked::Unprinted { pod, .. } => Some(Ending::of(&pod, None, now).missed()),
            Tracked::Printed => None,
        });
        endings.collect()
    }

    fn terminating_since(&self, pod: &Pod) -> Option<Timestamp> {
        match self.pods.get(&pod.metadata.uid) {
            Some(Tracked::Unprinted { terminating_since: Some(since), .. }) => Some(*since),
            _ => pod.terminating_since(),
        }
    }
}
