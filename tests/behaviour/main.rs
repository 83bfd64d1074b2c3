//! The real binary in real namespaces, a file for each behaviour.

#[path = "../harness/mod.rs"]
mod harness;

mod clean_up;
mod command_line;
mod deadline;
mod failed_start;
mod forwarding;
mod gitlab;
mod holds;
mod image_signal;
mod install;
mod leftovers;
mod names;
mod oom;
mod order;
mod peers;
mod pipes;
mod probe;
mod report;
mod roles;
mod scope;
mod shells;
mod start;
mod terminal;
mod without_proc;
