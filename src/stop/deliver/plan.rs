//! What a round hands back.

use std::collections::BTreeSet;

use crate::processes::Identity;
use crate::stop::history::Act;
use crate::stop::model::Signals;
use crate::stop::observe::Node;

/// Signals for the loop to send, and what the ledger is to record of them.
#[derive(Default)]
pub struct Plan {
    pub signals: Signals,
    pub acts: Vec<(Identity, Act)>,
}

impl Plan {
    pub fn record(&mut self, it: Node, act: Act) {
        self.acts.push((it.identity(), act));
    }

    /// Those that get a signal by it.
    pub fn signalled(&self) -> BTreeSet<Identity> {
        let is_signal = |(_, act): &&(_, Act)| matches!(act, Act::Signalled(_) | Act::Repeated(_));
        self.acts.iter().filter(is_signal).map(|&(identity, _)| identity).collect()
    }
}
