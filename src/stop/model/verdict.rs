//! What is to happen to a process now.

use std::time::Duration;

use super::reasons::Why;
use crate::sys::{Signal, Target};

/// To be sent in this order.
pub type Signals = Vec<(Target, Signal)>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verdict {
    /// It is due for its one signal.
    Signal(Signal),
    /// It is due, but `--rewrite` drops the signal.
    Drop,
    /// It gets a further stop signal.
    Repeat(Signal),
    /// It is a shell that was kept stopped, and may now run its trap.
    Resume,
    /// Until what `why` names is over, and at most until this time.
    Wait { why: Why, until: Duration },
    /// It has had its signal, or is to get none.
    #[default]
    Spare,
}

impl Verdict {
    pub fn is_due(self) -> bool {
        matches!(self, Self::Signal(_) | Self::Drop)
    }

    pub fn needs_round(self) -> bool {
        !matches!(self, Self::Wait { .. } | Self::Spare)
    }

    pub fn signal(self) -> Option<Signal> {
        match self {
            Self::Signal(signal) | Self::Repeat(signal) => Some(signal),
            Self::Drop | Self::Resume | Self::Wait { .. } | Self::Spare => None,
        }
    }

    pub fn waits_for(self, reasons: &[Why]) -> bool {
        matches!(self, Self::Wait { why, .. } if reasons.contains(&why))
    }
}
