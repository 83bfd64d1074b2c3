//! What needs no cluster. `tests/cluster` runs the plugin against a real one.

mod access;
mod advice;
mod diagnosis;
mod evidence;
mod file;
mod fixtures;
mod incident;
mod pastes;
mod release;
mod report;
mod saved;
mod server;
mod stuck;
mod text;
mod watch;
mod why;
