//! What a diagnosis goes by, and the wording that its rules share.

use std::ops::Deref;

use jiff::Timestamp;

use crate::objects::{Condition, Event, Node, Pod, seconds_between};
use crate::text::{labelled, quoted, span};

pub struct Facts<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// `None` once its record has gone.
    pub pod: Option<&'a Pod>,
    pub node: NodeFact<'a>,
    /// Those of any pod that has had this name.
    pub events: &'a [Event],
    pub now: Timestamp,
    /// The words that start a kubectl for this cluster.
    pub kubectl: &'a str,
}

#[derive(Clone, Copy)]
pub enum NodeFact<'a> {
    Found(&'a Node),
    Absent,
    Unchecked,
}

/// The facts, with the events narrowed to this one pod's.
pub(super) struct Case<'a> {
    facts: &'a Facts<'a>,
    /// Oldest first.
    pub history: Vec<&'a Event>,
}

impl<'a> Deref for Case<'a> {
    type Target = Facts<'a>;

    fn deref(&self) -> &Facts<'a> {
        self.facts
    }
}

impl<'a> Case<'a> {
    /// If the record has gone, the pod is the last of its name to have begun.
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let mut history: Vec<_> = facts.events.iter().collect();
        history.sort_by_key(|event| event.last_seen());
        let began = |uid: &str| {
            let own = history.iter().filter(|event| event.involved_object.uid == uid);
            own.filter_map(|event| event.metadata.creation_timestamp.or(event.last_seen())).min()
        };
        let (uid, created) = match facts.pod {
            Some(pod) => (pod.metadata.uid.as_str(), pod.metadata.creation_timestamp),
            None => (facts.events.iter().map(|event| event.involved_object.uid.as_str()))
                .filter(|uid| !uid.is_empty())
                .map(|uid| (uid, began(uid)))
                .max_by_key(|&(_, began)| began)
                .unwrap_or_default(),
        };
        // The taint controller's events carry no UID.
        history.retain(|event| match event.involved_object.uid.as_str() {
            "" => event.last_seen() >= created,
            owner => owner == uid,
        });
        Self { facts, history }
    }

    pub fn last_event(&self, is_wanted: impl Fn(&Event) -> bool) -> Option<&'a Event> {
        self.history.iter().rev().copied().find(|event| is_wanted(event))
    }

    /// A kubectl command in the pod's namespace.
    pub fn namespaced(&self, words: &str) -> String {
        format!("{} -n {} {words}", self.kubectl, quoted(self.namespace))
    }

    /// `kubectl VERB pod NAME FLAGS`.
    pub fn on_pod(&self, verb: &str, flags: &str) -> String {
        self.namespaced(format!("{verb} pod {} {flags}", quoted(self.name)).trim_end())
    }

    /// `kubectl VERB NAME -c CONTAINER REST`.
    pub fn on_container(&self, verb: &str, container: &str, rest: &str) -> String {
        let (pod, container) = (quoted(self.name), quoted(container));
        self.namespaced(format!("{verb} {pod} -c {container} {rest}").trim_end())
    }

    pub fn force_deletion(&self) -> String {
        self.on_pod("delete", "--force --grace-period=0 --wait=false")
    }

    pub fn ago(&self, time: Option<Timestamp>) -> String {
        time.map_or("at an unknown time".into(), |time| {
            format!("{} ago", span(seconds_between(time, self.now)))
        })
    }

    pub fn cite(&self, event: &Event) -> String {
        let times =
            if event.count > 1 { format!("{} times, last ", event.count) } else { String::new() };
        let label = format!("event {}, {times}{}", event.reason, self.ago(event.last_seen()));
        labelled(&label, &event.message)
    }

    pub fn cite_condition(&self, condition: &Condition) -> String {
        let Condition { r#type, status, reason, message, last_transition_time } = condition;
        let label = format!(
            "condition {type}={status} ({reason}), set {}",
            self.ago(*last_transition_time)
        );
        labelled(&label, message)
    }
}
