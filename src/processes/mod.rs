//! Processes as `/proc` shows them, and which of them are jobinit's to stop.

mod ids;
mod names;
pub mod parse;
mod platform;
mod process;
mod procfs;
mod scan;
mod scope;

pub use ids::{Group, Identity, Session};
pub use names::{Kind, is_shell};
pub use platform::Platform;
pub use process::{Process, State, Stream, Table};
pub(crate) use procfs::Proc;
pub use scan::{CROWD, Scan};
pub use scope::Scope;
