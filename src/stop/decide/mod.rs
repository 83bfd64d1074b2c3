//! Gives every process a role and a verdict, and changes nothing. `verdicts.rs` has the waits.

mod delays;
mod facts;
mod forecast;
mod groups;
mod judge;
mod managers;
mod pass;
mod reach;
mod relay_input;
mod relays;
mod roles;
mod shells;
mod signal_choice;
mod verdicts;
mod view;
mod waits;

pub use delays::{
    busy_shell, frozen_for_watch, may_pass_on, reads_substitution, substituting_shell,
};
pub use facts::Facts;
pub use forecast::{Forecast, forecast};
pub use groups::{is_linked, may_end_beside_frozen};
pub use pass::decide;
pub use view::View;
