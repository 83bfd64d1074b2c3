//! Who writes to and reads from the job's pipes.

use super::tree::{Node, Tree};
use crate::processes::{PipeSet, Stream};

pub struct Pipes {
    written: PipeSet,
    read: PipeSet,
}

impl Pipes {
    pub fn new(tree: &Tree) -> Self {
        let mut pipes = Self { written: PipeSet::default(), read: PipeSet::default() };
        for it in tree.nodes() {
            pipes.read.insert(it.stdin);
            pipes.read.insert(it.fifo);
            for output in [it.stdout, it.stderr] {
                if output != it.stdin {
                    pipes.written.insert(output);
                }
            }
        }
        pipes
    }

    /// Whether another process in scope writes to its stdin.
    pub fn feeds(&self, reader: Node) -> bool {
        self.written.contains(reader.stdin)
    }

    pub fn has_reader(&self, pipe: Stream) -> bool {
        self.read.contains(pipe)
    }
}
