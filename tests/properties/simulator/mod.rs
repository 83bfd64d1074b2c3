//! Runs jobinit's loop on a simulated kernel, and panics when it breaks a promise.
//! The property tests and the `stop` fuzz target share it.

mod choices;
pub mod kernel;
mod programs;
mod promises;
mod scenario;
mod times;
mod world;

use std::collections::BTreeSet;

pub use choices::Choices;

/// Plays one container from its start to jobinit's exit, and names the situations that came up.
pub fn simulate(mut choices: Choices) -> BTreeSet<&'static str> {
    let (scenario, kernel) = scenario::draw(&mut choices);
    let mut world = world::World::new(&scenario, kernel, choices);
    jobinit::supervise::supervise(scenario.rules, &mut world);
    world.finish()
}
