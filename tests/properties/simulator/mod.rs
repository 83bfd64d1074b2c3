//! Runs the stop rules against a simulated process tree, and panics when they break a promise.
//! The property tests and the `stop` fuzz target share it.

mod choices;
mod init;
mod kernel;
mod programs;
mod promises;
mod scenario;

use std::collections::BTreeSet;

pub use choices::Choices;

/// Plays one container from its start to jobinit's exit, and names the situations that came up.
pub fn simulate(mut choices: Choices) -> BTreeSet<&'static str> {
    let (scenario, kernel) = scenario::draw(&mut choices);
    init::Init::new(&scenario, kernel, choices).run()
}
