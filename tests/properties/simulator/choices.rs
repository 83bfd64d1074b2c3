//! The source of every choice: a fuzzer's bytes, or a seed's.

use std::time::Duration;

pub struct Choices(Box<dyn Iterator<Item = u8>>);

impl Choices {
    /// When the bytes run out, nothing more happens by chance.
    pub fn new(bytes: impl Iterator<Item = u8> + 'static) -> Self {
        Self(Box::new(bytes))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % limit
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    pub fn millis(&mut self, options: &[u64]) -> Duration {
        Duration::from_millis(self.pick(options))
    }
}
