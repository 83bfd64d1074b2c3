//! Diagnoses made from fixtures, with no server.

use kubectl_jobinit::diagnosis::{Diagnosis, Facts, Kind, NodeFact, diagnose};
use kubectl_jobinit::objects::{Event, Job, Node, Pod, WebhookConfiguration};
use serde_json::{Value, from_value};

use crate::fixtures::{NOW, node};

/// A null pod has gone, and a null node could not be checked.
#[derive(Default)]
pub struct Incident {
    pub pod: Value,
    pub node: Value,
    pub node_has_vanished: bool,
    /// The pod's, the node's and the Job's.
    pub events: Vec<Value>,
    pub job: Value,
    pub rival: Value,
    pub webhooks: Vec<Value>,
}

impl Incident {
    pub fn diagnosis(self) -> Diagnosis {
        let pod: Option<Pod> = from_value(self.pod).unwrap();
        let rival: Option<Pod> = from_value(self.rival).unwrap();
        let node: Option<Node> = from_value(self.node).unwrap();
        let job: Option<Job> = from_value(self.job).unwrap();
        let webhooks: Vec<WebhookConfiguration> = from_value(self.webhooks.into()).unwrap();
        let events: Vec<Event> = from_value(self.events.into()).unwrap();
        let of = |kind: &str| {
            Vec::from_iter(events.iter().filter(|it| it.involved_object.kind == kind).cloned())
        };
        let otherwise = if self.node_has_vanished { NodeFact::Absent } else { NodeFact::Unchecked };
        diagnose(&Facts {
            namespace: "ci",
            name: "job",
            pod: pod.as_ref(),
            events: &of("Pod"),
            node: node.as_ref().map_or(otherwise, NodeFact::Found),
            node_events: &of("Node"),
            job: job.as_ref(),
            job_events: &of("Job"),
            rival: rival.as_ref(),
            webhooks: &webhooks,
            now: NOW,
            ..Facts::default()
        })
    }
}

pub fn of(pod: Value, node: Value, events: &[Value]) -> Diagnosis {
    Incident { pod, node, events: events.into(), ..Incident::default() }.diagnosis()
}

pub fn on_a_sound_node(pod: Value, events: &[Value]) -> Diagnosis {
    of(pod, node("True"), events)
}

pub fn kinds(diagnosis: &Diagnosis) -> Vec<Kind> {
    diagnosis.causes.iter().map(|cause| cause.kind).collect()
}

pub fn causes(pod: Value, events: &[Value]) -> Vec<Kind> {
    kinds(&on_a_sound_node(pod, events))
}

pub fn says(diagnosis: &Diagnosis, words: &str) -> bool {
    serde_json::to_string(diagnosis).unwrap().contains(words)
}

#[track_caller]
pub fn expect(diagnosis: &Diagnosis, said: &[&str], unsaid: &[&str]) {
    for words in said {
        assert!(says(diagnosis, words), "lacks {words:?}: {diagnosis:#?}");
    }
    for words in unsaid {
        assert!(!says(diagnosis, words), "has {words:?}: {diagnosis:#?}");
    }
}
