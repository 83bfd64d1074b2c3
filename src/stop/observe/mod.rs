//! One scan, as a tree with its pipes.

mod pipes;
mod tree;

pub use pipes::Pipes;
pub use tree::{Column, Disposition, Node, Tree};
