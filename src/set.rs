//! A set of numbers in a sorted vector. `BTreeSet` would cost a tenth of the binary.

#[derive(Default)]
pub struct Set(Vec<i64>);

impl Set {
    /// Returns whether `number` is new.
    pub fn insert(&mut self, number: impl Into<i64>) -> bool {
        let number = number.into();
        self.0.binary_search(&number).map_err(|at| self.0.insert(at, number)).is_err()
    }

    pub fn contains(&self, number: impl Into<i64>) -> bool {
        self.0.binary_search(&number.into()).is_ok()
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}
