//! Tells a lower rate from a race or a stall of the machine, by a sequential sign test.
//!
//! The two inits stop a script in turns, so both meet the same load. Only a pair of stops in which
//! one of them alone keeps the promise is evidence. If jobinit is no worse, such a pair is a loss at
//! most half of the time. The odds below then never reach `PROOF` but once in `PROOF` tallies,
//! however long they are followed (Ville's inequality).

use std::fmt;

/// Twenty losses with no win.
const PROOF: f64 = 100_000.0;
/// Three wins with no loss.
const ACQUITTAL: f64 = 0.01;
/// The share of losses, among the pairs that differ, that the odds set against one half.
const SUSPECTED_SHARE: f64 = 0.9;
const PAIRS_SINCE_A_LOSS: u32 = 30;
const MOST_PAIRS: u32 = 200;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Open,
    Worse,
    NotShownWorse,
}

#[derive(Default)]
pub struct Tally {
    pairs: u32,
    theirs: u32,
    ours: u32,
    losses: i32,
    wins: i32,
    pairs_since_a_loss: u32,
}

impl Tally {
    pub fn add(&mut self, they_kept_it: bool, we_kept_it: bool) {
        let is_loss = they_kept_it && !we_kept_it;
        self.pairs += 1;
        self.theirs += u32::from(they_kept_it);
        self.ours += u32::from(we_kept_it);
        self.losses += i32::from(is_loss);
        self.wins += i32::from(we_kept_it && !they_kept_it);
        self.pairs_since_a_loss = if is_loss { 0 } else { self.pairs_since_a_loss + 1 };
    }

    pub fn verdict(&self) -> Verdict {
        let for_a_loss = SUSPECTED_SHARE / 0.5;
        let for_a_win = (1.0 - SUSPECTED_SHARE) / 0.5;
        let odds = for_a_loss.powi(self.losses) * for_a_win.powi(self.wins);
        let is_spent = self.pairs_since_a_loss >= PAIRS_SINCE_A_LOSS || self.pairs >= MOST_PAIRS;
        if odds >= PROOF {
            Verdict::Worse
        } else if odds <= ACQUITTAL || is_spent {
            Verdict::NotShownWorse
        } else {
            Verdict::Open
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { ours, theirs, pairs, .. } = self;
        write!(out, "jobinit kept it in {ours} of {pairs} stops, and its peer in {theirs}")
    }
}

/// How many of 1,000 tallies find jobinit worse, given the percentages of promises kept. Each
/// begins with a loss, as the real ones do.
fn found_worse(theirs: usize, ours: usize) -> usize {
    let mut dice = super::dice::Dice(0);
    let mut is_found_worse = || {
        let mut tally = Tally::default();
        tally.add(true, false);
        while tally.verdict() == Verdict::Open {
            tally.add(dice.says_yes(theirs), dice.says_yes(ours));
        }
        tally.verdict() == Verdict::Worse
    };
    (0..1000).filter(|_| is_found_worse()).count()
}

#[test]
fn a_lower_rate_is_found() {
    for (theirs, ours) in [(100, 0), (97, 3), (100, 50), (100, 80), (90, 40), (30, 0)] {
        let found = found_worse(theirs, ours);
        assert!(found >= 950, "{ours}% against {theirs}% is found in only {found} of 1,000");
    }
}

#[test]
fn a_race_that_both_inits_lose_as_often_passes() {
    for rate in [10, 50, 90, 99] {
        assert_eq!(found_worse(rate, rate), 0, "at {rate}%");
    }
}
