//! What needs no cluster. `tests/cluster` runs the plugin against a real one.

mod access;
mod diagnosis;
mod fixtures;
mod server;
mod text;
mod watch;
mod why;
