//! The stop with no scan. There are only plain signals: one to the command's group, and once that is
//! gone, one from PID 1 to everyone.

use crate::processes::Scope;
use crate::stop::history::{Entry, Ledger};
use crate::stop::model::{Rules, Signals};
use crate::stop::time::{Phase, Timeline};
use crate::sys::{Signal, Target};

/// What can be learnt with no `/proc`.
#[derive(Clone, Copy)]
pub struct KnownWithoutProc {
    /// The command's group (or the command alone), while it surely exists and is ours.
    pub command: Option<Target>,
    pub command_is_suspended: bool,
}

/// Who has had a signal so far, with or without a scan.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SignalledSoFar {
    #[default]
    Nobody,
    Command,
    /// Some that a signal to everyone would reach a second time.
    Others,
}

impl SignalledSoFar {
    /// Takes note of those that have had a signal by a scan.
    pub fn note(&mut self, entries: &[Entry], rules: &Rules) {
        for it in entries.iter().filter(|it| it.has_had_signal()) {
            let addressed_as = if rules.single_child { it.identity.pid } else { it.group.0 };
            *self = match self {
                Self::Nobody | Self::Command if addressed_as == rules.command => Self::Command,
                _ => Self::Others,
            };
        }
    }

    pub fn next(
        &mut self,
        known: KnownWithoutProc,
        timeline: &mut Timeline,
        ledger: &mut Ledger,
    ) -> Signals {
        let rules = *timeline.rules();
        let first = timeline.forwarded().map(|it| it.signal).or(rules.rewritten_term);
        let reaches_none_twice = match self {
            Self::Nobody => first == Some(Signal::TERM),
            Self::Command => known.command.is_none(),
            Self::Others => false,
        };
        let may_sweep = timeline.phase() == Phase::Everyone && rules.scope == Scope::Namespace;
        if may_sweep && reaches_none_twice {
            *self = Self::Others;
            ledger.record_unseen(Some(Target::Everyone));
            return vec![(Target::Everyone, Signal::TERM)];
        }

        let signal = if *self == Self::Nobody {
            *self = Self::Command;
            ledger.record_unseen(known.command);
            first
        } else {
            timeline.take_repeat().map(|it| it.signal)
        };
        let mut signals = Signals::new();
        if let Some(command) = known.command {
            if let Some(signal) = signal {
                signals.push((command, signal));
            }
            if known.command_is_suspended {
                signals.push((command, Signal::CONT));
            }
        }
        signals
    }
}
