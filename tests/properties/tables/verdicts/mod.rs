//! Each process's role, and when it gets which signal. A wait is written as its reason and its end.
//! Unless a case says otherwise, TERM comes at 0 s and the grace is 30 s.

mod cancel;
mod claimed;
mod daemons;
mod forwarders;
mod helpers;
mod known_tools;
mod leftovers;
mod no_grace;
mod parents;
mod pipelines;
mod reach;
mod relays;
mod standstill;
mod stopped_shells;
mod which_signal;
mod wrappers;
