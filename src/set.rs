//! A set in a sorted vector of numbers. `BTreeSet` would cost a tenth of the binary.

use std::marker::PhantomData;

use crate::sys::Pid;

pub struct Set<K> {
    numbers: Vec<i64>,
    kind: PhantomData<K>,
}

/// What a set can hold. A key with no number is never in a set.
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

impl<K: Key> Set<K> {
    /// Returns whether `key` was added.
    pub fn insert(&mut self, key: K) -> bool {
        insert(&mut self.numbers, key.number())
    }

    pub fn contains(&self, key: K) -> bool {
        contains(&self.numbers, key.number())
    }

    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }
}

impl<K> Default for Set<K> {
    fn default() -> Self {
        Self { numbers: Vec::new(), kind: PhantomData }
    }
}

impl<K: Key> FromIterator<K> for Set<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut set = Self::default();
        for key in keys {
            set.insert(key);
        }
        set
    }
}

// These two are not generic, so that the binary holds one copy of each.
fn insert(numbers: &mut Vec<i64>, number: Option<i64>) -> bool {
    let Some(number) = number else { return false };
    let Err(at) = numbers.binary_search(&number) else { return false };
    numbers.insert(at, number);
    true
}

fn contains(numbers: &[i64], number: Option<i64>) -> bool {
    number.is_some_and(|number| numbers.binary_search(&number).is_ok())
}
