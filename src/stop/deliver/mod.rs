//! Turns verdicts into STOP, the signal and CONT. `round.rs` is the place to start.

mod address;
mod freezing;
mod frozen;
mod kept_ends;
mod plan;
mod round;
mod sending;
mod settling;
mod unblocking;
mod watch;
mod watched;
mod without_proc;

pub use address::address;
pub use kept_ends::{KeptEnd, KeptEnds, Side};
pub use plan::Plan;
pub use round::{Repeat, Round};
pub use without_proc::{KnownWithoutProc, SignalledSoFar};
