//! What a stop is told: its settings, and what happens.

use std::time::Duration;

use crate::processes::{Names, Scope};
use crate::sys::{Pid, Signal};

/// How the command and its descendants are signalled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Order {
    /// As under dumb-init.
    #[default]
    WholeGroup,
    /// The same, but for wrappers and claimed children.
    ClaimedChildrenWait,
    /// With every role.
    ParentsFirst,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub command: Pid,
    pub scope: Scope,
    pub single_child: bool,
    pub order: Order,
    pub wait_for_all: bool,
    pub grace: Duration,
    /// `None` is the default, which depends on the grace.
    pub linger: Option<Duration>,
    pub is_in_pod: bool,
    /// Set for the cancel of a GitLab stage, which kills nobody and gives up after this long.
    pub cancel_timeout: Option<Duration>,
    pub stop_delay: Duration,
    pub has_hold_path: bool,
    pub has_hook: bool,
    /// TERM after rewriting, for the command's group when no stop signal went to the command.
    pub rewritten_term: Option<Signal>,
    pub wrappers: Names,
    pub interrupts: Names,
}

impl Rules {
    pub fn is_cancel(&self) -> bool {
        self.cancel_timeout.is_some()
    }
}

/// A stop signal, after rewriting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub signal: Signal,
    /// It is the image's `STOPSIGNAL`, which only the command and its descendants are meant to understand.
    pub is_images: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    StopSignal(Request),
    CommandEnded,
    NoChildrenLeft,
    HookEnded,
    HoldPathGone,
    OtherProcessEnded,
    /// A scan has met a busy namespace, and sent STOP to all of it.
    FrozeEveryone,
    TimePassed,
}
