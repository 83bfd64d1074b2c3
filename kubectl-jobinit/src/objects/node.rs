//! Nodes.

use super::{Condition, Metadata};

/// How Karpenter, EKS, kOps, GKE and AKS label a machine that the cloud can take back.
const SPOT_LABELS: [(&str, &str); 7] = [
    ("karpenter.sh/capacity-type", "spot"),
    ("eks.amazonaws.com/capacityType", "spot"),
    ("node.kubernetes.io/lifecycle", "spot"),
    ("node-role.kubernetes.io/spot-worker", "true"),
    ("cloud.google.com/gke-spot", "true"),
    ("cloud.google.com/gke-preemptible", "true"),
    ("kubernetes.azure.com/scalesetpriority", "spot"),
];

objects! {
    Node {
        metadata: Metadata,
        spec: NodeSpec,
        status: NodeStatus,
    }
    NodeSpec {
        unschedulable: bool,
        taints: Vec<Taint>,
    }
    Taint {
        key: String,
        effect: String,
    }
    NodeStatus {
        conditions: Vec<Condition>,
    }
}

impl Node {
    pub fn has_taint(&self, key: &str) -> bool {
        self.spec.taints.iter().any(|taint| taint.key == key)
    }

    pub fn is_spot(&self) -> bool {
        SPOT_LABELS.iter().any(|(key, spot)| {
            self.metadata.labels.get(*key).is_some_and(|value| value.eq_ignore_ascii_case(spot))
        })
    }
}
