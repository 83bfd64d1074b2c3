//! Processes as `/proc` shows them, and which of them are jobinit's to stop.

pub mod parse;
mod process;
mod procfs;
mod scan;
mod scope;

pub use process::{Process, State, Stream, Table, is_shell};
pub(crate) use procfs::Proc;
pub use scan::{CROWD, Scan};
pub use scope::Scope;
