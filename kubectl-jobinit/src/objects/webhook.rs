//! Admission webhooks, validating or mutating.

use super::Metadata;

objects! {
    WebhookConfiguration {
        metadata: Metadata,
        webhooks: Vec<Webhook>,
    }
    Webhook {
        name: String,
        failure_policy: String,
        rules: Vec<Rule>,
    }
    Rule {
        api_groups: Vec<String>,
        operations: Vec<String>,
        resources: Vec<String>,
    }
}

impl Webhook {
    /// Removing a finalizer is such an update. The webhook's selectors may still spare a pod.
    pub fn judges_pod_updates(&self) -> bool {
        let covers = |list: &[String], wanted: &str| {
            list.iter().any(|it| it == wanted || it == "*" || it == "*/*")
        };
        self.rules.iter().any(|rule| {
            covers(&rule.api_groups, "")
                && covers(&rule.resources, "pods")
                && covers(&rule.operations, "UPDATE")
        })
    }
}
