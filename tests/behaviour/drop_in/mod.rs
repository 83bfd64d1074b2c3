//! A drop-in does no harm: generated entry points, stopped under a peer and under jobinit with no
//! settings. What the peer achieves, jobinit must achieve as often.
//!
//! `JOBINIT_SCRIPTS=0..2000` picks the seeds for a slow check, and a single number replays one:
//!
//!     JOBINIT_SCRIPTS=17 cargo test --test behaviour drop_in -- --ignored

mod dice;
mod limits;
mod parts;
mod scripts;
mod stops;
mod tally;

use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, slice};

use limits::known_limit;
use scripts::Script;
use stops::{Peer, Promise, under_jobinit, under_peer};
use tally::{Tally, Verdict};

use crate::harness::side_by_side;

#[test]
#[ignore = "needs Debian's dumb-init, busybox-static and python3"]
fn what_dumb_init_achieves_jobinit_does_as_often() {
    compare_with(Peer { name: "dumb-init", our_name: "jobinit", signals_the_group: true });
}

#[test]
#[ignore = "needs Debian's tini, busybox-static and python3"]
fn what_tini_achieves_jobinit_does_as_often_under_that_name() {
    compare_with(Peer { name: "tini", our_name: "tini", signals_the_group: false });
}

fn compare_with(peer: Peer) {
    let with_clean_up = AtomicUsize::new(0);
    side_by_side(seeds().map(Script::new), |script| {
        let promises = under_peer(peer, &script).promises(peer, &script);
        let has_clean_up = promises.iter().any(|promise| matches!(promise, Promise::CleanUp(..)));
        with_clean_up.fetch_add(usize::from(has_clean_up), Relaxed);
        if promises.is_empty() {
            return;
        }
        let ours = under_jobinit(peer, &script, &promises);
        for promise in promises.iter().filter(|promise| !ours.keeps(promise)) {
            match known_limit(&script, promise) {
                Some(limit) => say(&format!("{script:?}: {promise:?}: a known limit: {limit}")),
                None => compare_rates(peer, &script, promise),
            }
        }
    });
    let (scripts, with_clean_up) = (seeds().count(), with_clean_up.into_inner());
    assert!(
        scripts < 100 || with_clean_up > scripts / 5,
        "the scripts prove little: {with_clean_up} of {scripts} clean up under {}",
        peer.name
    );
}

/// For a promise that jobinit has just broken.
fn compare_rates(peer: Peer, script: &Script, promise: &Promise) {
    let mut tally = Tally::default();
    tally.add(true, false);
    while tally.verdict() == Verdict::Open {
        let theirs = under_peer(peer, script);
        let ours = under_jobinit(peer, script, slice::from_ref(promise));
        tally.add(theirs.keeps(promise), ours.keeps(promise));
    }
    let case = format!("{script:?}, beside {}: {promise:?}: {tally}", peer.name);
    assert!(tally.verdict() != Verdict::Worse, "{case}\n{script}");
    say(&format!("{case}, which may be chance"));
}

/// Not through `eprintln`, which a test that passes would hide.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn seeds() -> Range<u64> {
    let text = env::var("JOBINIT_SCRIPTS").unwrap_or("0..100".into());
    let number = |text: &str| text.parse::<u64>().expect("JOBINIT_SCRIPTS is N or FROM..TO");
    match text.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(&text)..number(&text) + 1,
    }
}
