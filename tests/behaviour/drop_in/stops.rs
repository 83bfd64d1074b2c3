//! One stop of a script, and the promises that it keeps.

use std::time::{Duration, Instant};
use std::{fs, thread};

use super::parts::PYTHON_PARENT;
use super::scripts::Script;
use crate::harness::{Container, Outcome, Spec, eventually, jobinit};

/// Docker's. A stop is given up then, as by its KILL.
const GRACE_PERIOD: Duration = Duration::from_secs(10);
const ALLOWED_DELAY: Duration = Duration::from_secs(3);
/// What a script that is still at work may sleep beyond its longest timer.
const TIMER_SLACK: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(40);

#[derive(Clone, Copy)]
pub struct Peer {
    pub name: &'static str,
    /// The file name under which jobinit takes its place.
    pub our_name: &'static str,
    pub signals_the_group: bool,
}

/// One thing that the peer has achieved, and jobinit must too.
#[derive(Debug)]
pub enum Promise {
    /// This event is noted so many times.
    CleanUp(String, usize),
    EndsWithin(Duration),
    NoNextStep,
    NoSecondSignal,
    NoSuccess,
}

pub struct Stop {
    outcome: Outcome,
    /// `None` if it did not end.
    took: Option<Duration>,
}

impl Stop {
    fn of(container: Container, took: Option<Duration>) -> Self {
        let outcome = if took.is_some() { container.finish() } else { container.so_far() };
        Self { outcome, took }
    }

    pub fn promises(&self, peer: Peer, script: &Script) -> Vec<Promise> {
        let mut events = self.outcome.events.clone();
        events.retain(|event| ["finished", "saved", "done"].iter().any(|end| event.ends_with(end)));
        events.sort();
        events.dedup();
        let clean_up = |event: String| {
            // The others may note their event again for a second signal.
            let times = if event == "careful saved" { self.outcome.count(&event) } else { 1 };
            Promise::CleanUp(event, times)
        };
        let mut promises = Vec::from_iter(events.into_iter().map(clean_up));
        if let Some(took) = self.took {
            // A trap's `kill` is then a second signal under the peer too, but may merge with the first.
            let may_signal_twice = peer.signals_the_group && script.has("kill ");
            let have_all_saved =
                self.outcome.count("careful saved") == self.outcome.count("careful ready");
            if have_all_saved && !may_signal_twice {
                promises.push(Promise::NoSecondSignal);
            }
            if !script.asks_to_go_on {
                promises.extend([Promise::NoNextStep, Promise::NoSuccess]);
            }
            promises.push(Promise::EndsWithin(took + ALLOWED_DELAY));
        }
        promises.retain(|promise| self.keeps(promise));
        promises
    }

    pub fn keeps(&self, promise: &Promise) -> bool {
        let count = |event| self.outcome.count(event);
        match promise {
            Promise::CleanUp(event, times) => count(event) >= *times,
            Promise::EndsWithin(limit) => self.took.is_some_and(|took| took <= *limit),
            Promise::NoNextStep => count("next step") == 0,
            Promise::NoSecondSignal => count("careful TERM") <= count("careful ready"),
            Promise::NoSuccess => self.outcome.status != Some(0),
        }
    }
}

/// Starts the script with stdin open, and sends TERM once it is at rest.
fn begin_stop(init: Spec, script: &Script) -> (Container, Instant) {
    fs::write(init.path("parent.py"), PYTHON_PARENT).unwrap();
    for (name, text) in &script.files {
        fs::write(init.path(name), text).unwrap();
    }
    // The usual launcher blocks TERM, and tini would pass that on.
    let init = init.launcher(r#"exec "$@""#);
    let container =
        init.start_words(&Vec::from_iter(["--"].into_iter().chain(script.command.split(' '))));
    container.wait_until(&format!("this to rest:\n{script}"), |so_far| {
        thread::sleep(POLL);
        so_far.has("entry ready") && container.is_at_rest()
    });
    container.signal("TERM");
    (container, Instant::now())
}

/// The peers have no timer, so they will never end once everything has slept for long enough.
pub fn under_peer(peer: Peer, script: &Script) -> Stop {
    let init = jobinit("").peer(&format!("/usr/bin/{}", peer.name));
    let (container, began) = begin_stop(init, script);
    let (mut last_rest, mut since) = (None, began);
    let took = eventually(|| {
        thread::sleep(POLL);
        if container.has_ended() {
            return Some(Some(began.elapsed()));
        }
        let now = Instant::now();
        let rest = container.rest();
        if rest.is_none() || rest != last_rest {
            (last_rest, since) = (rest, Instant::now());
        }
        let is_asleep_for_good = now > since + script.longest_timer() + TIMER_SLACK;
        (is_asleep_for_good || began.elapsed() > GRACE_PERIOD).then_some(None)
    });
    Stop::of(container, took.flatten())
}

/// Waits for no more than the promises need.
pub fn under_jobinit(peer: Peer, script: &Script, promises: &[Promise]) -> Stop {
    let (container, began) = begin_stop(jobinit("").named(peer.our_name), script);
    let is_settled = |promise: &Promise| match promise {
        Promise::CleanUp(event, times) => container.so_far().count(event) >= *times,
        Promise::EndsWithin(limit) => began.elapsed() > *limit,
        _ => began.elapsed() > ALLOWED_DELAY,
    };
    loop {
        thread::sleep(POLL);
        let took = container.has_ended().then(|| began.elapsed());
        let is_over = took.is_some() || began.elapsed() > GRACE_PERIOD;
        if is_over || promises.iter().rev().all(is_settled) {
            return Stop::of(container, took);
        }
    }
}
