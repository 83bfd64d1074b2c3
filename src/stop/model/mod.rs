//! Plain data: the settings of a stop, what it makes of a process, and every duration.

mod decision;
pub mod limits;
mod reasons;
mod role;
mod rules;
mod verdict;

pub use decision::{Decision, Lineage};
pub use limits::NEVER;
pub use reasons::{Wait, Why};
pub use role::{Relay, Role};
pub use rules::{Event, Order, Request, Rules};
pub use verdict::{Signals, Verdict};
