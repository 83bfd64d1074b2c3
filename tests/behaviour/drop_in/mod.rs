//! A drop-in does no harm: generated entry points, stopped under dumb-init and under jobinit.
//!
//! `JOBINIT_SCRIPTS=0..5000` picks the seeds for a slow check, and a single number replays one:
//!
//!     JOBINIT_SCRIPTS=17 cargo test --test behaviour drop_in -- --ignored

mod scripts;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, thread};

use scripts::Script;

use crate::harness::{Container, Spec, eventually, jobinit, side_by_side};

const ALLOWED_DELAY: Duration = Duration::from_secs(3);
/// Four times the longest timer of any script.
const ASLEEP_FOR_GOOD: Duration = Duration::from_millis(400);
/// How often each init gets a script again, at most, once jobinit has done worse with it.
const REPEATS: usize = 30;

/// What a stop has achieved.
#[derive(Debug)]
struct Stop {
    /// Traps that have finished, and programs that have saved.
    clean_ups: BTreeSet<String>,
    /// `None` if it did not end.
    took: Option<Duration>,
}

/// One thing that dumb-init has achieved, and jobinit must too.
#[derive(Debug)]
enum Promise {
    CleanUp(String),
    EndsWithin(Duration),
}

impl Stop {
    fn of(container: &Container, took: Option<Duration>) -> Self {
        let is_clean_up = |event: &String| event.ends_with("finished") || event.ends_with("saved");
        Self {
            clean_ups: container.so_far().events.into_iter().filter(is_clean_up).collect(),
            took,
        }
    }

    /// A script that would never end does so under dumb-init if its trap dies of SIGPIPE, because
    /// its logger has had TERM. jobinit spares the logger, and `docs/guarantees.md` has the limit.
    fn promises(self, script: &Script) -> Vec<Promise> {
        let end = self.took.filter(|_| !script.outlives_its_trap());
        let end = end.map(|took| Promise::EndsWithin(took + ALLOWED_DELAY));
        self.clean_ups.into_iter().map(Promise::CleanUp).chain(end).collect()
    }

    fn keeps(&self, promise: &Promise) -> bool {
        match promise {
            Promise::CleanUp(event) => self.clean_ups.contains(event),
            Promise::EndsWithin(limit) => self.took.is_some_and(|took| took <= *limit),
        }
    }
}

/// Starts the script with stdin open, and sends TERM once it is at rest.
fn begin_stop(init: Spec, script: &Script) -> (Container, Instant) {
    let words: Vec<_> = script.shell.split(' ').chain(["entry-point"]).collect();
    let container = init.file("entry-point", &script.text, 0o644).start_words(&words);
    container.wait_for("script ready");
    container.wait_for_rest();
    container.signal("TERM");
    (container, Instant::now())
}

/// dumb-init has no timer, so it will never end once everything has slept for long enough.
fn under_dumb_init(script: &Script) -> Stop {
    let (container, began) = begin_stop(jobinit("").peer("/usr/bin/dumb-init"), script);
    let (mut last_rest, mut since) = (None, began);
    let took = eventually(|| {
        if container.has_ended() {
            return Some(Some(began.elapsed()));
        }
        thread::sleep(Duration::from_millis(20));
        let rest = container.rest();
        if rest.is_none() || rest != last_rest {
            (last_rest, since) = (rest, Instant::now());
        }
        (since.elapsed() > ASLEEP_FOR_GOOD).then_some(None)
    });
    Stop::of(&container, took.flatten())
}

/// Waits for no more than the promises need.
fn under_jobinit(script: &Script, promises: &[Promise]) -> Stop {
    let (container, began) = begin_stop(jobinit(""), script);
    let limit = promises.iter().find_map(|promise| match promise {
        Promise::EndsWithin(limit) => Some(*limit),
        Promise::CleanUp(_) => None,
    });
    loop {
        let took = container.has_ended().then(|| began.elapsed());
        let stop = Stop::of(&container, took);
        let is_late = began.elapsed() > limit.unwrap_or(2 * ALLOWED_DELAY);
        if took.is_some() || is_late || promises.iter().all(|promise| stop.keeps(promise)) {
            return stop;
        }
        thread::sleep(Duration::from_millis(20));
    }
}

/// Tells a loss from a race or a stall of the machine. If dumb-init always keeps the promise,
/// jobinit may not break it twice more. If dumb-init mostly does, jobinit may not always break it.
fn judge(script: &Script, promise: Promise) {
    let theirs = (0..REPEATS).filter(|_| under_dumb_init(script).keeps(&promise)).count();
    let promises = [promise];
    let promise = &promises[0];
    let mut ours = (0..REPEATS).map(|_| under_jobinit(script, &promises).keeps(promise));
    let is_loss = if theirs == REPEATS {
        ours.filter(|&is_kept| !is_kept).nth(1).is_some()
    } else {
        theirs > REPEATS / 2 && !ours.any(|is_kept| is_kept)
    };
    let Script { seed, shell, text } = script;
    let case = format!("{promise:?}, which dumb-init kept in {theirs} of {REPEATS} more stops");
    assert!(!is_loss, "jobinit breaks {case}\n--- JOBINIT_SCRIPTS={seed}, for {shell}:\n{text}");
    // Not through `eprintln`, which a test that passes would hide.
    let _ = writeln!(io::stderr(), "seed {seed}: now and then, jobinit broke {case}");
}

fn seeds() -> Range<u64> {
    let text = env::var("JOBINIT_SCRIPTS").unwrap_or("0..100".into());
    let number = |text: &str| text.parse::<u64>().expect("JOBINIT_SCRIPTS is N or FROM..TO");
    match text.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(&text)..number(&text) + 1,
    }
}

#[test]
#[ignore = "needs Debian's dumb-init and busybox-static"]
fn what_dumb_init_achieves_jobinit_does_too() {
    let with_clean_up = AtomicUsize::new(0);
    side_by_side(seeds().map(Script::new), |script| {
        let theirs = under_dumb_init(&script);
        with_clean_up.fetch_add(usize::from(!theirs.clean_ups.is_empty()), Relaxed);
        let promises = theirs.promises(&script);
        let ours = under_jobinit(&script, &promises);
        for promise in promises.into_iter().filter(|promise| !ours.keeps(promise)) {
            judge(&script, promise);
        }
    });
    let (scripts, with_clean_up) = (seeds().count(), with_clean_up.into_inner());
    assert!(
        scripts < 100 || with_clean_up > scripts / 3,
        "the scripts prove little: {with_clean_up} of {scripts} clean up under dumb-init"
    );
}
