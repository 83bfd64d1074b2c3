//! The stop rules on a simulated process tree. The input makes every choice.
#![no_main]

#[path = "../../tests/properties/simulator/mod.rs"]
mod simulator;

use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    simulator::simulate(simulator::Choices::new(Vec::from(bytes).into_iter()));
});
