//! The guard of a GitLab stage, with real processes in real namespaces.

#[path = "../harness/mod.rs"]
mod harness;

mod endings;
mod failing_safe;
mod runner;
mod unnoticed;
