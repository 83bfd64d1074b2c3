//! A set of numbers in a sorted vector. `BTreeSet` would cost a tenth of the binary.

use crate::sys::Pid;

#[derive(Default)]
pub struct Set(Vec<i64>);

/// What a set can be given. One with no number, such as `None`, is never in a set.
pub trait Key {
    fn number(self) -> Option<i64>;
}

impl Key for Pid {
    fn number(self) -> Option<i64> {
        Some(self.into())
    }
}

impl Key for i64 {
    fn number(self) -> Option<i64> {
        Some(self)
    }
}

impl<K: Key> Key for Option<K> {
    fn number(self) -> Option<i64> {
        self?.number()
    }
}

impl<K: Key> FromIterator<K> for Set {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut set = Self::default();
        set.extend(keys);
        set
    }
}

impl Set {
    /// Returns whether `key` was added.
    pub fn insert(&mut self, key: impl Key) -> bool {
        let Some(number) = key.number() else { return false };
        self.0.binary_search(&number).map_err(|at| self.0.insert(at, number)).is_err()
    }

    pub fn extend(&mut self, keys: impl IntoIterator<Item = impl Key>) {
        keys.into_iter().for_each(|key| _ = self.insert(key));
    }

    pub fn contains(&self, key: impl Key) -> bool {
        key.number().is_some_and(|number| self.0.binary_search(&number).is_ok())
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}
