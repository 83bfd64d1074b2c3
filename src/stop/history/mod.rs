//! What is remembered of the processes from one scan to the next.

mod conduct;
mod effect;
mod entry;
mod ledger;
mod origins;
mod standstill;

pub use effect::Effect;
pub use entry::Entry;
pub use ledger::{Act, Ledger, Seen};
pub use standstill::Standstill;
