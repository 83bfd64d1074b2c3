//! All that is known. Each form of `why` answers from this, so they agree.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use crate::diagnosis::{self, Diagnosis, Facts, NodeFact, outlook};
use crate::error::Error;
use crate::objects::{AuditRecord, Event, Job, Key, Node, Pod, WebhookConfiguration};

#[derive(Default)]
pub struct Records {
    pub pods: BTreeMap<Key, Pod>,
    /// Pods that the audit log or a watch says have gone, as they were last seen.
    pub past_pods: BTreeMap<Key, Pod>,
    pub removals: BTreeMap<Key, AuditRecord>,
    pub audited_nodes: HashMap<Key, String>,
    /// `None` for a node that the cluster is known to lack.
    pub nodes: HashMap<String, Option<Node>>,
    pub jobs: BTreeMap<Key, Job>,
    pub webhooks: Vec<WebhookConfiguration>,
    pod_events: BTreeMap<Key, Vec<Event>>,
    job_events: BTreeMap<Key, Vec<Event>>,
    node_events: HashMap<String, Vec<Event>>,
    /// Each pod that a Job's events name, and that Job.
    creators: BTreeMap<Key, Key>,
    /// What could not be read, and why.
    unchecked: BTreeMap<String, String>,
    pub now: Timestamp,
    is_saved: bool,
    /// These take the place of `now` for what came from a file.
    pub pods_saved: HashMap<Key, SavedAt>,
    pub jobs_saved: HashMap<Key, SavedAt>,
    kubectl_flags: String,
}

#[derive(Clone, Copy)]
pub struct SavedAt {
    /// The file's records prove this much, or `--at` states it.
    pub earliest: Timestamp,
    /// Its modification time, if that is later. Copying a file changes it.
    pub hint: Option<Timestamp>,
}

fn events(of_one: Option<&Vec<Event>>) -> &[Event] {
    of_one.map_or(&[], Vec::as_slice)
}

impl Records {
    pub fn new(kubectl_flags: String) -> Self {
        Self { kubectl_flags, ..Self::default() }
    }

    pub fn saved(kubectl_flags: String) -> Self {
        Self { is_saved: true, ..Self::new(kubectl_flags) }
    }

    pub fn add_pod(&mut self, pod: Pod) {
        self.pods.insert(pod.metadata.key(), pod);
    }

    pub fn add_node(&mut self, node: Node) {
        self.nodes.insert(node.metadata.name.clone(), Some(node));
    }

    pub fn add_job(&mut self, job: Job) {
        self.jobs.insert(job.metadata.key(), job);
    }

    pub fn add_event(&mut self, event: Event) {
        let about = event.involved_object.key();
        let list = match event.involved_object.kind.as_str() {
            "Pod" => self.pod_events.entry(about).or_default(),
            "Node" => self.node_events.entry(about.name).or_default(),
            "Job" => {
                if let Some(pod) = event.pod_of_a_job() {
                    self.creators.insert(Key::new(&about.namespace, pod), about.clone());
                }
                self.job_events.entry(about).or_default()
            }
            _ => return,
        };
        let name = &event.metadata.name;
        let same = (!name.is_empty()).then(|| list.iter().position(|it| &it.metadata.name == name));
        match same.flatten() {
            Some(index) if event.times() >= list[index].times() => list[index] = event,
            Some(_) => {}
            None => list.push(event),
        }
    }

    /// Notes a failure to read, which leaves the answer incomplete.
    pub fn tried<T>(&mut self, what: &str, result: Result<T, Error>) -> Option<T> {
        result.inspect_err(|error| self.lacks(what, &error.to_string())).ok()
    }

    /// The first reason counts.
    pub fn lacks(&mut self, what: &str, why: &str) {
        self.unchecked.entry(what.into()).or_insert_with(|| why.into());
    }

    pub fn also_lacks(&mut self, what: &str, why: &str) {
        let reasons = self.unchecked.entry(what.into()).or_default();
        if !reasons.contains(why) {
            *reasons += &format!("{}{why}", if reasons.is_empty() { "" } else { "; " });
        }
    }

    pub fn why_unchecked(&self, what: &str) -> Option<&String> {
        self.unchecked.get(what)
    }

    pub fn unchecked(&self) -> Vec<String> {
        self.unchecked.iter().map(|(what, why)| format!("{what}: {why}")).collect()
    }

    pub fn knows_pod(&self, pod: &Key) -> bool {
        self.pods.contains_key(pod)
            || self.pod_events.contains_key(pod)
            || self.removals.contains_key(pod)
            || self.creators.contains_key(pod)
    }

    pub fn known_pods(&self) -> BTreeSet<Key> {
        let named = self.pod_events.keys().chain(self.removals.keys()).chain(self.past_pods.keys());
        self.pods.keys().chain(named).cloned().collect()
    }

    pub fn pods_that_jobs_name(&self) -> BTreeSet<Key> {
        self.creators.keys().cloned().collect()
    }

    pub fn known_jobs(&self) -> BTreeSet<Key> {
        self.jobs.keys().chain(self.job_events.keys()).cloned().collect()
    }

    pub fn job_of(&self, pod: &Key) -> Option<Key> {
        match self.pods.get(pod).or(self.past_pods.get(pod)) {
            Some(record) => Some(Key::new(&pod.namespace, &record.metadata.owner("Job")?.name)),
            None => self.creators.get(pod).cloned(),
        }
    }

    /// Those that are there, and those that its events still name.
    pub fn pods_of(&self, job: &Key) -> BTreeSet<Key> {
        let all = self.pods.keys().chain(self.past_pods.keys()).chain(self.creators.keys());
        all.filter(|pod| self.job_of(pod).as_ref() == Some(job)).cloned().collect()
    }

    pub fn node(&self, name: &str) -> NodeFact<'_> {
        match self.nodes.get(name) {
            Some(Some(node)) => NodeFact::Found(node),
            Some(None) => NodeFact::Absent,
            None => NodeFact::Unchecked,
        }
    }

    fn with_job<'a>(&'a self, about: &'a Key, job: Option<&Key>) -> Facts<'a> {
        Facts {
            namespace: &about.namespace,
            name: &about.name,
            job: job.and_then(|job| self.jobs.get(job)),
            job_events: events(job.and_then(|job| self.job_events.get(job))),
            now: self.now,
            is_saved: self.is_saved,
            kubectl_flags: &self.kubectl_flags,
            ..Facts::default()
        }
    }

    pub fn facts<'a>(&'a self, pod: &'a Key) -> Facts<'a> {
        let own = Facts {
            pod: self.pods.get(pod).or(self.past_pods.get(pod)),
            pod_is_past: !self.pods.contains_key(pod),
            events: events(self.pod_events.get(pod)),
            webhooks: &self.webhooks,
            removal: self.removals.get(pod),
            audited_node: self.audited_nodes.get(pod).map(String::as_str),
            now: self.pods_saved.get(pod).map_or(self.now, |saved| saved.earliest),
            ..self.with_job(pod, self.job_of(pod).as_ref())
        };
        let leads = own.leads();
        Facts {
            node: leads.node.as_ref().map_or(NodeFact::Unchecked, |name| self.node(name)),
            node_events: events(leads.node.and_then(|name| self.node_events.get(&name))),
            rival: leads.rival.and_then(|rival| self.pods.get(&rival)),
            ..own
        }
    }

    pub fn diagnose_pod(&self, pod: &Key) -> Diagnosis {
        let subject = format!("pod/{}", pod.name);
        self.diagnose(diagnosis::diagnose, self.facts(pod), self.pods_saved.get(pod), &subject)
    }

    pub fn diagnose_job(&self, job: &Key) -> Diagnosis {
        let saved = self.jobs_saved.get(job);
        let now = saved.map_or(self.now, |saved| saved.earliest);
        let facts = Facts { now, ..self.with_job(job, Some(job)) };
        self.diagnose(diagnosis::job::diagnose, facts, saved, &format!("job/{}", job.name))
    }

    fn diagnose(
        &self,
        rules: fn(&Facts) -> Diagnosis,
        facts: Facts,
        saved: Option<&SavedAt>,
        subject: &str,
    ) -> Diagnosis {
        let mut proven = rules(&facts);
        if let Some(now) = saved.and_then(|saved| saved.hint) {
            let later = rules(&Facts { now, ..facts });
            outlook::add(&mut proven, later, now, subject, &self.kubectl_flags);
        }
        proven
    }
}
