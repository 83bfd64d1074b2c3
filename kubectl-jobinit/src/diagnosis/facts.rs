//! What a diagnosis goes by, and the wording that its rules share.

use std::ops::Deref;

use jiff::Timestamp;

use crate::objects::{
    AuditRecord, Condition, Event, Job, Key, Node, Pod, WebhookConfiguration, seconds_between,
};
use crate::text::{labelled, quoted, span};

#[derive(Clone, Copy, Default)]
pub struct Facts<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// `None` once its record has gone, or if a file lacks it.
    pub pod: Option<&'a Pod>,
    /// The audit log or a watch says that it has gone since this record was made.
    pub pod_is_past: bool,
    /// These facts come from a file, which may lack any of them.
    pub is_saved: bool,
    /// Those of any pod that has had this name.
    pub events: &'a [Event],
    pub node: NodeFact<'a>,
    pub node_events: &'a [Event],
    pub job: Option<&'a Job>,
    pub job_events: &'a [Event],
    /// The pod that preempted this one.
    pub rival: Option<&'a Pod>,
    pub webhooks: &'a [WebhookConfiguration],
    /// The request that removed it.
    pub removal: Option<&'a AuditRecord>,
    /// Its node, by the audit log.
    pub audited_node: Option<&'a str>,
    pub now: Timestamp,
    /// kubectl's flags for this cluster and user, each with a blank before it.
    pub kubectl_flags: &'a str,
}

#[derive(Clone, Copy, Default)]
pub enum NodeFact<'a> {
    Found(&'a Node),
    Absent,
    #[default]
    Unchecked,
}

/// Where a pod's record and events point for further facts.
pub struct Leads {
    pub node: Option<String>,
    pub rival: Option<Key>,
}

impl<'a> Facts<'a> {
    pub fn leads(&self) -> Leads {
        let case = Case::new(self);
        Leads { node: case.node_name().map(String::from), rival: case.rival_key() }
    }

    pub(super) fn current_pod(&self) -> Option<&'a Pod> {
        self.pod.filter(|_| !self.pod_is_past)
    }

    /// A pod that a file lacks may well be there.
    pub(super) fn is_gone(&self) -> bool {
        match self.pod {
            Some(_) => self.pod_is_past,
            None => !self.is_saved || self.removal.is_some(),
        }
    }

    pub(super) fn found_node(&self) -> Option<&'a Node> {
        if let NodeFact::Found(node) = self.node { Some(node) } else { None }
    }
}

/// The facts, with the events narrowed to this one pod's and its Job's, oldest first.
pub(super) struct Case<'a> {
    facts: &'a Facts<'a>,
    pub history: Vec<&'a Event>,
    pub job_history: Vec<&'a Event>,
}

impl<'a> Deref for Case<'a> {
    type Target = Facts<'a>;

    fn deref(&self) -> &Facts<'a> {
        self.facts
    }
}

/// The events of the object with this UID or, with none, of the last of its name to have begun.
fn history_of<'a>(
    events: &'a [Event],
    uid: Option<&'a str>,
    created: Option<Timestamp>,
) -> Vec<&'a Event> {
    let began = |uid: &str| {
        let own = events.iter().filter(|event| event.involved_object.uid == uid);
        own.filter_map(|event| event.first_seen()).min()
    };
    let uids = events.iter().map(|event| event.involved_object.uid.as_str());
    let latest = || uids.filter(|uid| !uid.is_empty()).max_by_key(|uid| began(uid));
    let uid = uid.filter(|uid| !uid.is_empty()).or_else(latest);
    let created = created.or_else(|| began(uid?));
    // The taint controller's events carry no UID.
    let is_own = |event: &&Event| match event.involved_object.uid.as_str() {
        "" => event.is_a_row || event.last_seen() >= created,
        owner => Some(owner) == uid,
    };
    let mut history: Vec<_> = events.iter().filter(is_own).collect();
    history.sort_by_key(|event| event.last_seen());
    history
}

impl<'a> Case<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let uid = facts.pod.map(|pod| pod.metadata.uid.as_str());
        let owner = facts.pod.and_then(|pod| pod.metadata.owner("Job"));
        let mention = facts.job_events.iter().find(|it| it.pod_of_a_job() == Some(facts.name));
        let job = owner.or(mention.map(|event| &event.involved_object)).map(|job| &job.uid);
        let job_uid = job.or(facts.job.map(|job| &job.metadata.uid)).map(String::as_str);
        Self {
            facts,
            history: history_of(facts.events, uid, facts.pod.and_then(Pod::began)),
            job_history: history_of(facts.job_events, job_uid, None),
        }
    }

    pub fn last_event(&self, is_wanted: impl Fn(&Event) -> bool) -> Option<&'a Event> {
        self.history.iter().rev().copied().find(|event| is_wanted(event))
    }

    pub fn last_job_event(&self, is_wanted: impl Fn(&Event) -> bool) -> Option<&'a Event> {
        self.job_history.iter().rev().copied().find(|event| is_wanted(event))
    }

    pub fn node_name(&self) -> Option<&'a str> {
        let told = |event: &'a Event| match event.reason.as_str() {
            "Scheduled" => Some(event.message.rsplit_once(" to ")?.1),
            "Preempted" => Some(event.message.rsplit_once(" on node ")?.1),
            _ if event.author() == "kubelet" => Some(event.source.host.as_str()),
            _ => None,
        };
        let recorded = self.pod.map(|pod| pod.spec.node_name.as_str());
        let names = self.history.iter().filter(|_| self.pod.is_none()).filter_map(|it| told(it));
        recorded.into_iter().chain(names).chain(self.audited_node).find(|name| !name.is_empty())
    }

    /// Older schedulers name the rival in the message, and newer ones give its UID there.
    pub fn rival_key(&self) -> Option<Key> {
        let event = self.last_event(|event| event.reason == "Preempted")?;
        if let Some(rival) = &event.related {
            return Some(rival.key());
        }
        let (namespace, name) = event.message.split(' ').find_map(|word| word.split_once('/'))?;
        Some(Key::new(namespace, name))
    }

    /// Seconds until now. Zero if the time is not known.
    pub fn since(&self, time: Option<Timestamp>) -> i64 {
        time.map_or(0, |time| seconds_between(time, self.now).max(0))
    }

    pub fn kubectl(&self, words: &str) -> String {
        format!("kubectl{} {words}", self.kubectl_flags)
    }

    /// A kubectl command in the pod's namespace.
    pub fn namespaced(&self, words: &str) -> String {
        self.kubectl(&format!("-n {} {words}", quoted(self.namespace)))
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
        match time.map(|time| seconds_between(time, self.now)) {
            None => "at an unknown time".into(),
            // Another file may be newer than the pod's.
            Some(seconds @ ..0) if self.is_saved => format!("{} later", span(-seconds)),
            Some(seconds) => format!("{} ago", span(seconds)),
        }
    }

    pub fn cite(&self, event: &Event) -> String {
        let whose = match event.involved_object.kind.as_str() {
            "Node" => "the node's ",
            "Job" => "the Job's ",
            _ => "",
        };
        let author = match event.author() {
            "" => String::new(),
            author => format!(" from {author}"),
        };
        let times = match event.times() {
            1 => String::new(),
            times => format!("{times} times, last "),
        };
        let when = self.ago(event.last_seen());
        labelled(&format!("{whose}event {}{author}, {times}{when}", event.reason), &event.message)
    }

    pub fn cite_condition(&self, condition: &Condition) -> String {
        let Condition { r#type, status, reason, message, last_transition_time, .. } = condition;
        let mut label = format!("condition {type}={status}");
        if !reason.is_empty() {
            label += &format!(" ({reason})");
        }
        if last_transition_time.is_some() {
            label += &format!(", set {}", self.ago(*last_transition_time));
        }
        labelled(&label, message)
    }
}
