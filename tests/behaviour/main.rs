//! The real binary in real namespaces, a file for each behaviour.

#[path = "../harness/mod.rs"]
mod harness;

mod broken_pipes;
mod clean_up;
mod command_line;
mod deadline;
mod deadlocks;
mod drop_in;
mod explain;
mod failed_start;
mod forks;
mod forwarding;
mod gitlab;
mod helpers;
mod holds;
mod image_signal;
mod install;
mod leftovers;
mod lines;
mod named_programs;
mod names;
mod oom;
mod order;
mod passed_on;
mod peers;
mod pipes;
mod probe;
mod report;
mod roles;
mod scope;
mod shells;
mod slow_stops;
mod start;
mod steps;
mod terminal;
mod traps;
mod unresponsive;
mod without_proc;
