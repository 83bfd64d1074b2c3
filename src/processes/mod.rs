//! Processes as `/proc` shows them, and which of them are jobinit's to stop.

mod ids;
mod inspect;
mod names;
pub mod parse;
mod platform;
mod process;
mod procfs;
mod scan;
mod scope;
mod sockets;

pub use ids::{Group, Identity, Session};
pub use inspect::FIRST_OWN_DESCRIPTOR;
pub use names::{Kind, Names, is_shell};
pub use platform::Platform;
pub use process::{Listening, Owners, PipeSet, Process, State, Stream, Table};
pub(crate) use procfs::Proc;
pub use scan::{MANY_PROCESSES, Scan};
pub use scope::Scope;
pub use sockets::KnownListeners;
