//! Jobs.

use super::{Condition, Metadata};

objects! {
    Job {
        metadata: Metadata,
        spec: JobSpec,
        status: JobStatus,
    }
    JobSpec {
        active_deadline_seconds: Option<i64>,
    }
    JobStatus {
        active: i64,
        succeeded: i64,
        failed: i64,
        conditions: Vec<Condition>,
    }
}

impl Job {
    /// The first of these types of condition that holds.
    pub fn condition(&self, types: &[&str]) -> Option<&Condition> {
        let holds = |it: &&Condition| it.status == "True" && types.contains(&it.r#type.as_str());
        self.status.conditions.iter().find(holds)
    }

    /// A Job is a `FailureTarget` from when it gives up until its pods have stopped.
    pub fn failure(&self) -> Option<&Condition> {
        self.condition(&["Failed", "FailureTarget"])
    }
}
