//! History: where each process came from, and what the stop has done to it. Nothing else is
//! remembered of a process from one scan to the next.

use std::time::Duration;

use super::Timeline;
use super::decisions::{Decision, Decisions};
use super::origins::{Lineage, Origins, Sessions};
use super::tree::{Column, Disposition, Node, Tree};
use super::verdicts::Why;
use crate::processes::{Group, Identity, Session, State};
use crate::sys::{Signal, SignalSet, Target};

#[derive(Default)]
pub struct Ledger {
    entries: Column<Entry>,
    sessions: Sessions,
    has_scanned: bool,
    has_signalled_unseen: bool,
    /// Signalled with no scan, so that the next one has to make a note of it.
    unseen: Option<Target>,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub identity: Identity,
    pub group: Group,
    pub session: Session,
    pub lineage: Lineage,
    /// What was decided at the last scan.
    pub last: Decision,
    pub signalled: Option<Signalled>,
    /// A signal has reached it, and it could start a clean-up.
    pub may_clean_up: bool,
    /// It is a shell that has had its signal, and that jobinit has not continued.
    pub is_kept_stopped: bool,
    /// Since when it has sat in `wait` after its signal, for a child that has had none.
    pub waits_in_vain_since: Option<Duration>,
    reaped_faults: u64,
    before_signal: Conduct,
}

/// What the round in progress knows of a process.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub signal_from_parent: Option<Signal>,
    pub is_kept_stopped: bool,
}

/// What the scans showed of a process until it had its signal.
#[derive(Clone, Copy, Default)]
struct Conduct {
    has_slept: bool,
    /// It had no child, and no handler that its parent lacks. A fork resets them one by one.
    had_parents_handlers: bool,
    reaped_faults: Option<u64>,
    has_reaped: bool,
    sleeps: Option<u64>,
    may_have_woken: bool,
    /// At the last scan, if it was stopped then.
    unread: Option<i32>,
    has_message: bool,
}

#[derive(Clone, Copy)]
pub struct Signalled {
    pub at: Duration,
    pub effect: Effect,
    pub is_from_parent: bool,
    /// It was watched, and gave its children no signal.
    pub passed_nothing_on: bool,
    /// It is an interactive shell that has also had HUP.
    pub is_hung_up: bool,
}

/// What a signal could do to a process, as that was at the time.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    /// `None` if `--rewrite` dropped it, or if it was sent with no scan.
    pub signal: Option<Signal>,
    pub may_be_handled: bool,
    pub is_trapped: bool,
    may_start_clean_up: bool,
    /// It has no handler, but may have forked after its last scan. That child is no clean-up.
    pub may_fork_unseen: bool,
    /// It had a handler, and had not called `exec` since its `fork`.
    was_caught_by_fork: bool,
}

/// Something that was done to a process, or seen of it.
#[derive(Clone, Copy)]
pub enum Act {
    Signalled(Effect),
    Repeated(Effect),
    PassedNothingOn,
    HungUp,
}

impl Effect {
    /// `is_loose` says that it may be forking, and is not frozen.
    pub fn of(it: Node, signal: Signal, is_loose: bool) -> Self {
        // Shells block the signal around a fork, and `posix_spawn` blocks all of them.
        let is_forking =
            it.blocked.contains(signal) && (it.is_shell || it.blocked.contains(Signal::SEGV));
        let has_no_handler = it.disposition(signal) == Disposition::Default;
        let is_deaf = it.is_inner_init && !it.may_handle(signal);
        Self {
            signal: Some(signal),
            may_be_handled: it.may_handle(signal),
            is_trapped: it.is_shell && it.disposition(signal) == Disposition::Caught,
            may_start_clean_up: !it.is_shell || it.may_trap(signal),
            may_fork_unseen: has_no_handler && (is_forking || is_loose || is_deaf),
            was_caught_by_fork: it.disposition(signal) == Disposition::Caught && !it.has_execd,
        }
    }
}

impl Conduct {
    fn note(&mut self, it: Node, parent_has_had_signal: bool) {
        self.has_slept |= it.state == State::Sleeping;
        self.has_message |= parent_has_had_signal && self.unread.is_some_and(|was| it.unread > was);
        self.unread = (it.state == State::Suspended).then_some(it.unread);
        // After its signal, a parent may change its handlers.
        if let Some(parent) = it.parent().filter(|_| !parent_has_had_signal) {
            // Handlers of real-time signals are not read in every scan.
            let own_handlers = it.caught.0 & !parent.caught.0 & !SignalSet::REAL_TIME.0;
            self.had_parents_handlers = own_handlers == 0 && !it.has_children();
        }
        let before = self.reaped_faults.replace(it.reaped_faults);
        self.has_reaped |= before.is_some_and(|before| before != it.reaped_faults);
        let first_count = self.sleeps.or(it.sleeps);
        self.sleeps = first_count;
        self.may_have_woken |= it.is_busy() || it.sleeps.is_none() || it.sleeps != first_count;
    }
}

impl Signalled {
    fn new(at: Duration, effect: Effect) -> Self {
        Self { at, effect, is_from_parent: false, passed_nothing_on: false, is_hung_up: false }
    }

    pub fn is_pending_in(&self, it: Node) -> bool {
        self.effect.signal.is_some_and(|signal| it.pending.contains(signal))
    }
}

impl Entry {
    pub fn has_had_signal(&self) -> bool {
        self.signalled.is_some()
    }

    pub fn had_signal_from_parent(&self) -> bool {
        self.signalled.is_some_and(|it| it.is_from_parent)
    }

    pub fn may_fork_unseen(&self) -> bool {
        self.signalled.is_some_and(|it| it.effect.may_fork_unseen)
    }

    /// A shell that was running when it was frozen may start one more command before its trap.
    pub fn may_start_stray(&self) -> bool {
        let Conduct { has_slept, has_reaped, .. } = self.before_signal;
        self.signalled.is_some_and(|it| it.effect.is_trapped) && (!has_slept || has_reaped)
    }

    /// If not, it has slept since the first scan, so nobody has signalled it.
    pub fn may_have_woken(&self) -> bool {
        self.before_signal.may_have_woken
    }

    /// Something was written to its named pipe while it was frozen and its parent ran.
    pub fn has_message(&self) -> bool {
        self.before_signal.has_message
    }

    /// Whether it is to end by itself: it has had its signal or a message, or is finishing its work.
    pub fn is_ending(&self, it: Node) -> bool {
        let cleans_up = self.lineage.is_clean_up && !self.lineage.is_late_daemon;
        let finishes = self.last.verdict.waits_for(&[Why::RelayFinishes, Why::RelayEmptiesPipe]);
        let is_told = self.has_had_signal() || self.has_message() || self.lineage.is_cancelled;
        (is_told || cleans_up || finishes) && !self.cannot_react(it)
    }

    /// Whether the stop had come to it by the last scan.
    pub fn is_reached(&self) -> bool {
        self.last.is_reached || self.has_had_signal()
    }

    /// Whether it has ignored TERM from the start, and has had no other signal that it handles.
    pub fn ignores_stop(&self) -> bool {
        self.lineage.ignores_term && !self.signalled.is_some_and(|it| it.effect.may_be_handled)
    }

    /// Whether it is of no use to wait for it.
    pub fn cannot_react(&self, it: Node) -> bool {
        let cleans_up = self.lineage.is_clean_up && !self.lineage.is_late_daemon;
        let is_out_of_reach = match self.signalled {
            Some(Signalled { effect, .. }) => {
                it.is_inner_init && effect.signal.is_some() && !effect.may_be_handled
            }
            None if cleans_up => false,
            None => it.is_forbidden || (it.is_inner_init && !it.may_handle(Signal::TERM)),
        };
        let Lineage { is_leftover, is_abandoned, outlives_cancel, .. } = self.lineage;
        !it.is_command() && (is_leftover || is_abandoned || outlives_cancel || is_out_of_reach)
    }

    fn note_signal(&mut self, signalled: Signalled) {
        self.may_clean_up |= signalled.effect.may_start_clean_up;
        self.signalled = Some(signalled);
    }

    /// A child that is signalled between `fork` and `exec` runs its parent's handler, and goes on.
    fn has_lost_signal(&self, it: Node) -> bool {
        let Some(Signalled { effect, .. }) = self.signalled else { return false };
        let has_dropped_trap =
            it.is_shell && !effect.signal.is_some_and(|signal| it.may_trap(signal));
        let was_starting = self.before_signal.had_parents_handlers && !self.before_signal.has_slept;
        effect.was_caught_by_fork && was_starting && (it.has_execd || has_dropped_trap)
    }
}

impl Ledger {
    pub fn entry(&self, it: Node) -> &Entry {
        self.entries.get(it)
    }

    /// As of the last scan, in the order of their PIDs.
    pub fn entries(&self) -> &[Entry] {
        self.entries.values()
    }

    /// Makes an entry for each newcomer, and drops those of processes that have ended.
    pub fn admit(&mut self, tree: &Tree, timeline: &Timeline, seen: &dyn Fn(Node) -> Seen) {
        let (now, rules) = (timeline.now(), *timeline.rules());
        let known = std::mem::replace(&mut self.entries, Column::new(tree));
        let known = known.values();
        let mut origins =
            Origins::new(tree, rules, known, &mut self.sessions, self.unseen.is_some());
        let stop_begins = !self.has_scanned && !self.has_signalled_unseen;
        let mut has_lost_signal = Column::<bool>::new(tree);
        for it in tree.nodes() {
            let before = place_of(known, it.identity()).and_then(|place| known.get(place));
            let mut entry = before.copied().unwrap_or_default();
            entry.identity = it.identity();
            entry.group = it.group;
            entry.session = it.session;
            let Seen { signal_from_parent, is_kept_stopped } = seen(it);
            entry.is_kept_stopped = is_kept_stopped;
            if entry.has_lost_signal(it) {
                entry.signalled = None;
                entry.may_clean_up = false;
                has_lost_signal.set(it, true);
            } else if it.parent().is_some_and(|parent| has_lost_signal.of(parent)) {
                // A scan may have shown it before it showed what became of that signal.
                entry.lineage.is_clean_up = false;
                has_lost_signal.set(it, true);
            }
            if !entry.has_had_signal() {
                let parent = it.parent().map(|parent| self.entries.get(parent));
                entry.before_signal.note(it, parent.is_some_and(Entry::has_had_signal));
                if self.unseen.is_some_and(|target| reaches(target, it)) {
                    let effect = Effect { may_start_clean_up: true, ..Effect::default() };
                    entry.note_signal(Signalled::new(now, effect));
                } else if let Some(signal) = signal_from_parent {
                    let signalled = Signalled::new(now, Effect::of(it, signal, false));
                    entry.note_signal(Signalled { is_from_parent: true, ..signalled });
                }
            }
            let parent = it.parent().map(|parent| self.entries.get(parent));
            entry.lineage = match before {
                Some(&before) => {
                    origins.of_known(it, &Entry { lineage: entry.lineage, ..before }, parent)
                }
                None if self.has_scanned && !entry.has_had_signal() => {
                    origins.of_newcomer(it, parent)
                }
                None => origins.of_first_seen(it, parent, stop_begins),
            };
            self.entries.set(it, entry);
        }
        for it in tree.nodes() {
            self.note_waiting(it, now);
        }
        self.has_scanned = true;
        self.unseen = None;
    }

    fn note_waiting(&mut self, it: Node, now: Duration) {
        let mut entry = *self.entry(it);
        // Go keeps a thread in `wait` for each child, whatever else it does.
        let first_thread_decides = it.threads == 1 || it.needs_first_thread;
        let waits_in_vain = entry.has_had_signal()
            && it.waits_for_child
            && first_thread_decides
            && !it.children().any(|child| self.entry(child).is_ending(child));
        let has_reaped = entry.reaped_faults != it.reaped_faults;
        let since = entry.waits_in_vain_since.filter(|_| !has_reaped).unwrap_or(now);
        entry.waits_in_vain_since = waits_in_vain.then_some(since);
        entry.reaped_faults = it.reaped_faults;
        self.entries.set(it, entry);
    }

    pub fn record_decisions(&mut self, tree: &Tree, decisions: &Decisions) {
        for it in tree.nodes() {
            self.entries.set(it, Entry { last: *decisions.of(it), ..*self.entry(it) });
        }
    }

    pub fn record_acts(&mut self, acts: &[(Identity, Act)], now: Duration) {
        let entries = self.entries.values_mut();
        for &(identity, act) in acts {
            let place = place_of(entries, identity);
            let Some(entry) = place.and_then(|place| entries.get_mut(place)) else { continue };
            match (act, &mut entry.signalled) {
                (Act::Signalled(effect), _) => entry.note_signal(Signalled::new(now, effect)),
                (Act::Repeated(effect), _) => entry.may_clean_up |= effect.may_start_clean_up,
                (Act::PassedNothingOn, Some(signalled)) => signalled.passed_nothing_on = true,
                (Act::HungUp, Some(signalled)) => signalled.is_hung_up = true,
                (Act::PassedNothingOn | Act::HungUp, None) => {}
            }
        }
    }

    /// For the signal that was sent with no scan. `None` if there was nobody to send it to.
    pub fn record_unseen(&mut self, target: Option<Target>) {
        self.has_signalled_unseen = true;
        self.unseen = target;
    }
}

fn place_of(entries: &[Entry], identity: Identity) -> Option<usize> {
    let place = entries.binary_search_by_key(&identity.pid, |it| it.identity.pid).ok()?;
    (entries.get(place)?.identity == identity).then_some(place)
}

/// With no scan, a signal goes to the command, its group or everyone.
fn reaches(target: Target, it: Node) -> bool {
    match target {
        Target::Process(_) => it.is_command(),
        Target::Group(_) => it.is_in_commands_group(),
        Target::Everyone => true,
    }
}
