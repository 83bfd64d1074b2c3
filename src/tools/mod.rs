//! What the binary does when it is not the init.

pub mod explain;
pub mod init;
pub mod install;
pub mod probe;
