//! Every reason for which a process can wait, in the words of `-v`, `--explain` and the report.

use std::fmt;
use std::time::Duration;

use crate::sys::Pid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    // For its role. `decide/verdicts.rs` gives these.
    CommandGoesFirst,
    RelayIsFed,
    RelayEmptiesPipe,
    RelayFinishes,
    ChildrenGoFirst,
    ShellMayNeedIt,
    ParentGoesFirst,
    ParentNeedsIt,
    JobMayNeedIt,
    MayEndByItself,
    NotPermitted,

    // It is a shell that stays stopped, with its trap yet to run. `decide/shells.rs` gives these.
    InnerTrapGoesFirst,
    ForegroundGoesFirst,

    // It is due, and waits for the round. `settling.rs`, `round.rs` and `watch.rs` in `deliver/` give these.
    SubstitutionRuns,
    ShellIsBusy,
    BeingFrozen,
    ParentIsWatched,
    OthersAreWatched,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub why: Why,
    /// The process that it waits for, if that is one in particular.
    pub cause: Option<Pid>,
    /// At the latest.
    pub until: Duration,
}

impl Why {
    /// When the signal comes, as in "SIGTERM once the job has ended".
    pub fn outcome(self) -> &'static str {
        match self {
            Self::CommandGoesFirst => "once the command has ended",
            Self::RelayIsFed => "only if it does not end after its writers",
            Self::RelayEmptiesPipe => "once its writers have ended and it has emptied its pipe",
            Self::RelayFinishes | Self::MayEndByItself => "only if it does not end by itself",
            Self::ChildrenGoFirst => "once its children have ended",
            Self::ShellMayNeedIt => "once its shell has ended",
            Self::ParentGoesFirst | Self::ParentNeedsIt => {
                "from its parent, or else once that has ended"
            }
            Self::JobMayNeedIt => "once the job has ended",
            Self::NotPermitted => "would be refused",
            Self::InnerTrapGoesFirst => "at once, but it stays stopped until its inner script ends",
            Self::ForegroundGoesFirst => "at once, but it stays stopped until its command ends",
            Self::SubstitutionRuns => "once a shell's command substitution has ended",
            Self::ShellIsBusy => "once a running shell has started its command",
            Self::BeingFrozen | Self::OthersAreWatched => "with the next round",
            Self::ParentIsWatched => "from its parent, or else when that has passed nothing on",
        }
    }
}

impl fmt::Display for Why {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::CommandGoesFirst => "the command goes first",
            Self::RelayIsFed => "it reads a log that is still written to",
            Self::RelayEmptiesPipe => "it is emptying its pipe",
            Self::RelayFinishes => "it is finishing its log",
            Self::ChildrenGoFirst => "its children go first",
            Self::ShellMayNeedIt => "its shell may need it",
            Self::ParentGoesFirst => "its parent goes first",
            Self::ParentNeedsIt => "its parent needs it to the end",
            Self::JobMayNeedIt => "the job may need it",
            Self::MayEndByItself => "it may end by itself",
            Self::NotPermitted => "jobinit may not signal it",
            Self::InnerTrapGoesFirst => "its inner script's trap goes first",
            Self::ForegroundGoesFirst => "its foreground command goes first",
            Self::SubstitutionRuns => "a shell is reading a command substitution",
            Self::ShellIsBusy => "a shell is about to start a command",
            Self::BeingFrozen => "all that are due are being frozen",
            Self::ParentIsWatched => "its parent may pass the signal on",
            Self::OthersAreWatched => "another parent is being watched",
        })
    }
}
