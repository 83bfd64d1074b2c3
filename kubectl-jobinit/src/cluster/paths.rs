//! Where things are in the API.

use crate::command_line::Selection;
use crate::objects::Key;

const CORE: &str = "/api/v1";
const BATCH: &str = "/apis/batch/v1";

/// A collection, and its query.
#[derive(Clone)]
pub struct Collection {
    path: String,
    query: Vec<(&'static str, String)>,
}

/// `None` stands for all namespaces.
pub type Scope<'a> = Option<&'a str>;

fn path(group: &str, scope: Scope, resource: &str) -> String {
    match scope {
        Some(namespace) => format!("{group}/namespaces/{namespace}/{resource}"),
        None => format!("{group}/{resource}"),
    }
}

/// A name from an event is anybody's text, and must stay one segment of the path.
fn segment(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect()
}

fn object(group: &str, resource: &str, key: &Key) -> String {
    format!("{}/{}", path(group, Some(&segment(&key.namespace)), resource), segment(&key.name))
}

pub fn pod(key: &Key) -> String {
    object(CORE, "pods", key)
}

pub fn job(key: &Key) -> String {
    object(BATCH, "jobs", key)
}

pub fn node(name: &str) -> String {
    format!("{CORE}/nodes/{}", segment(name))
}

pub fn namespace(name: &str) -> String {
    format!("{CORE}/namespaces/{}", segment(name))
}

impl Collection {
    fn at(path: String) -> Self {
        Self { path, query: Vec::new() }
    }

    pub fn pods(scope: Scope) -> Self {
        Self::at(path(CORE, scope, "pods"))
    }

    pub fn selected_pods(scope: Scope, selection: &Selection) -> Self {
        Self::pods(scope)
            .with("labelSelector", &selection.labels)
            .with("fieldSelector", &selection.fields)
    }

    pub fn jobs(scope: Scope) -> Self {
        Self::at(path(BATCH, scope, "jobs"))
    }

    pub fn nodes() -> Self {
        Self::at(path(CORE, None, "nodes"))
    }

    pub fn events(scope: Scope) -> Self {
        Self::at(path(CORE, scope, "events"))
    }

    /// With no name, of all objects of the kind.
    pub fn events_of(namespace: &str, kind: &str, name: Option<&str>) -> Self {
        let name = name.map(|name| format!(",involvedObject.name={name}")).unwrap_or_default();
        Self::events(Some(namespace))
            .with("fieldSelector", &format!("involvedObject.kind={kind}{name}"))
    }

    /// Kubernetes keeps the events of nodes in the default namespace.
    pub fn node_events(name: Option<&str>) -> Self {
        Self::events_of("default", "Node", name)
    }

    pub fn webhooks() -> [Self; 2] {
        ["validating", "mutating"].map(|kind| {
            Self::at(format!("/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"))
        })
    }

    pub fn with(mut self, key: &'static str, value: &str) -> Self {
        if !value.is_empty() {
            self.query.push((key, value.into()));
        }
        self
    }

    pub fn url(&self) -> String {
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        format!("{}?{query}", self.path)
    }
}
