//! Runs jobinit's loop on a simulated kernel, and panics when it breaks a promise.
//! The property tests and the `stop` fuzz target share it.

mod choices;
mod kernel;
mod lines;
pub mod proc;
mod programs;
mod promises;
mod scenario;
mod times;
mod trees;
mod world;

use std::collections::BTreeSet;
use std::time::Duration;

use jobinit::sys::{Signal, Target};

pub use choices::Choices;
pub use promises::Race;

#[allow(dead_code, reason = "the fuzzer wants only the panics")]
pub struct Run {
    pub situations: BTreeSet<&'static str>,
    /// The races without which a promise would have been broken.
    pub excuses: BTreeSet<Race>,
    pub signals: Vec<(Duration, Target, Signal)>,
}

/// Plays one container from its start to jobinit's exit.
pub fn simulate(mut choices: Choices) -> Run {
    let (scenario, kernel) = scenario::draw(&mut choices);
    let mut world = world::World::new(&scenario, kernel, choices);
    jobinit::supervise::supervise(scenario.rules, &mut world);
    world.finish()
}
