//! When: the phase of the stop, its deadline, and the next scan.

mod pace;
mod timeline;

pub use pace::{Activity, Pace};
pub use timeline::{Deadline, Phase, Timeline};
