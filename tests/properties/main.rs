//! jobinit's loop on simulated process trees. `simulator/promises` has the properties.
//!
//! `SEEDS=7..8 cargo test --test properties` replays one seed; a wider range searches further.
//! `SIGNALS=FILE` records every seed's signals, to show that a change of the code changes none.

mod examples;
mod proc_formats;
mod simulator;
mod tables;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::panic::catch_unwind;

use simulator::{Choices, Race, simulate};

const USUAL_SEEDS: Range<u64> = 0..2000;

/// A promise is only tested by runs that get this far.
const SITUATIONS: &[&str] = &[
    "the scope is the namespace",
    "the scope is the cgroup",
    "the scope is the descendants",
    "the scope is the command",
    "a hold is cut short",
    "the last call comes",
    "a second stop signal is forwarded",
    "a fork is under way at the STOP",
    "a fork comes after a fatal signal",
    "a PID is reused",
    "a clean-up ends in a new group",
    "a relay ends at end of file",
    "a reader in another group is told",
    "a suspended process is continued",
    "su suspends itself",
    "everyone is frozen",
    "a wrapper ends with its child",
    "the managed are told at the last call",
    "a daemon is told",
    "a leftover is killed early",
    "a pipe is kept for a clean-up",
    "a prompt is hung up",
    "it never has a table",
    "sight comes back",
    "kill(-1) stands in for a scan",
    "it ends with no KILL",
    "it kills",
    "it waits with no deadline",
    "the command outlives KILL",
    "all cooperate",
    "a frozen child gets its parent's signal",
    "a trap has waited for the foreground",
    "a substitution is waited for",
    "a step gets its signal",
    "a helper outlives its shell",
    "the stop stands still",
    "a relay gets its signal",
    "a wrapper gets its signal last",
    "a clean-up's daemon gets its signal",
    "a provider outlives its parent",
    "a claimed child's parent only waits",
    "a parent's kill timer runs out",
    "an inner trap goes first",
    "a stopped pipeline fails",
    "a slow relay finishes",
    "a signal is lost before exec",
    "a cancel gives up",
    "a daemon outlives a cancel",
];

/// SplitMix64.
fn bytes_of(mut state: u64) -> impl Iterator<Item = u8> {
    std::iter::repeat_with(move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed >> 56) as u8
    })
}

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("SEEDS").ok()?;
    let (first, end) = text.split_once("..").expect("SEEDS is a range, such as 0..100000");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

#[test]
fn every_simulated_stop_keeps_its_promises() {
    let mut counts = BTreeMap::<&str, usize>::new();
    let mut excuses = BTreeMap::<Race, usize>::new();
    let mut failed = Vec::new();
    let mut record =
        std::env::var_os("SIGNALS").map(|path| BufWriter::new(File::create(path).unwrap()));
    for seed in chosen_seeds().unwrap_or(USUAL_SEEDS) {
        let outcome = catch_unwind(|| simulate(Choices::new(bytes_of(seed))));
        let Ok(run) = outcome else {
            // A search goes on, to list all that fail.
            assert!(chosen_seeds().is_some(), "replay that with SEEDS={seed}..{}", seed + 1);
            eprintln!("that was seed {seed}");
            failed.push(seed);
            continue;
        };
        for situation in run.situations {
            *counts.entry(situation).or_default() += 1;
        }
        for race in run.excuses {
            *excuses.entry(race).or_default() += 1;
        }
        if let Some(record) = &mut record {
            for (at, target, signal) in run.signals {
                writeln!(record, "seed {seed} at {at:?}: {signal} to {target}").unwrap();
            }
        }
    }
    println!("runs with each situation: {counts:#?}\nruns that a race excuses: {excuses:#?}");
    assert!(failed.is_empty(), "the seeds {failed:?} fail; replay one as with SEEDS=7..8");
    if chosen_seeds().is_none() {
        for &situation in SITUATIONS {
            assert!(counts.get(situation) >= Some(&10), "too few runs in which {situation}");
        }
    }
}
