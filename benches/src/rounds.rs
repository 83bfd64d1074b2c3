//! Takes samples of every init under the same conditions.

use crate::Result;
use crate::inits::{Init, inits};
use crate::table::Figures;
use crate::timing::{median, random_below};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// The values of each init.
pub type Samples = Vec<Vec<f64>>;

/// Set by `--quick`.
pub static IS_QUICK: AtomicBool = AtomicBool::new(false);

/// How many of a measure's rounds this run takes.
pub fn share_of(rounds: usize) -> usize {
    if IS_QUICK.load(Relaxed) { rounds.div_ceil(2) } else { rounds }
}

/// Takes one sample of each of `entrants` in every round, in a new random order.
pub fn interleave(
    entrants: &[Init],
    rounds: usize,
    mut sample: impl FnMut(Init) -> Result<f64>,
) -> Result<Samples> {
    let mut samples = vec![Vec::new(); entrants.len()];
    for _ in 0..share_of(rounds) {
        let mut order = Vec::from_iter(entrants.iter().zip(&mut samples));
        order.sort_by_cached_key(|_| random_below(Duration::from_secs(1)));
        for (&init, values) in order {
            values.push(sample(init).map_err(|error| format!("{}: {error}", init.name()))?);
        }
    }
    Ok(samples)
}

pub fn medians(rounds: usize, sample: impl FnMut(Init) -> Result<f64>) -> Result<Figures> {
    Ok(medians_of(&interleave(inits(), rounds, sample)?))
}

pub fn medians_of(samples: &Samples) -> Figures {
    samples.iter().cloned().map(median).collect()
}

pub fn slowest_of(samples: &Samples) -> Figures {
    samples.iter().map(|values| values.iter().copied().fold(f64::NAN, f64::max)).collect()
}

/// For work that mostly waits: does it for every init at once.
pub fn side_by_side<T: Send>(work: impl Fn(Init) -> Result<T> + Sync) -> Result<Vec<T>> {
    at_once(inits(), |&init| Ok(work(init).map_err(|error| format!("{}: {error}", init.name()))?))
}

/// Gives each item a thread.
pub fn at_once<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let work = &work;
    thread::scope(|scope| {
        let threads = Vec::from_iter(items.into_iter().map(|item| scope.spawn(move || work(item))));
        threads.into_iter().map(|thread| thread.join().map_err(|_| "a trial panicked")?).collect()
    })
}
