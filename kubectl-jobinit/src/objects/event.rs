//! Events, in the words of the core API or of `events.k8s.io`.

use jiff::Timestamp;

use super::{Metadata, Reference};

/// A kubelet may write these of every pod that it starts.
const ROUTINE_WARNINGS: [&str; 3] =
    ["MissingClusterDNS", "DNSConfigForming", "FailedToRetrieveImagePullSecret"];

objects! {
    Event {
        metadata: Metadata,
        #[serde(alias = "regarding")]
        involved_object: Reference,
        related: Option<Reference>,
        r#type: String,
        reason: String,
        #[serde(alias = "note")]
        message: String,
        #[serde(alias = "deprecatedSource")]
        source: Source,
        #[serde(alias = "reportingController")]
        reporting_component: String,
        #[serde(alias = "deprecatedCount")]
        count: i64,
        series: Series,
        #[serde(alias = "deprecatedFirstTimestamp")]
        first_timestamp: Option<Timestamp>,
        #[serde(alias = "deprecatedLastTimestamp")]
        last_timestamp: Option<Timestamp>,
        event_time: Option<Timestamp>,
        /// It was read from a table, which gives no UID, and an age in place of a time.
        #[serde(skip)]
        is_a_row: bool,
    }
    Source {
        component: String,
        host: String,
    }
    Series {
        count: i64,
        last_observed_time: Option<Timestamp>,
    }
}

impl Event {
    pub fn first_seen(&self) -> Option<Timestamp> {
        self.first_timestamp.or(self.event_time).or(self.last_seen())
    }

    pub fn last_seen(&self) -> Option<Timestamp> {
        let last = self.series.last_observed_time.or(self.last_timestamp);
        last.or(self.event_time).or(self.metadata.creation_timestamp)
    }

    pub fn times(&self) -> i64 {
        self.count.max(self.series.count).max(1)
    }

    /// The program that wrote it. Empty if that did not say.
    pub fn author(&self) -> &str {
        match self.source.component.as_str() {
            "" => &self.reporting_component,
            component => component,
        }
    }

    pub fn is_warning(&self) -> bool {
        self.r#type == "Warning" && !self.is_one_of(&ROUTINE_WARNINGS)
    }

    pub fn is_one_of(&self, reasons: &[&str]) -> bool {
        reasons.contains(&self.reason.as_str())
    }

    /// The name in a field path such as `spec.containers{build}`.
    pub fn container(&self) -> Option<&str> {
        self.involved_object.field_path.split_once('{')?.1.strip_suffix('}')
    }

    /// The pod that a Job says it has created or deleted.
    pub fn pod_of_a_job(&self) -> Option<&str> {
        ["Created pod: ", "Deleted pod: "].iter().find_map(|words| {
            let (_, name) = self.message.split_once(words)?;
            Some(name.trim())
        })
    }
}
