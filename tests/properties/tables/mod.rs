//! The stop's rules as tables: a small process tree and a time go in, and what jobinit makes of each
//! process comes out. `notation.rs` says how a tree is written. Start with `verdicts/`.

mod case;
mod clean_up;
mod forecast;
mod freezing;
mod kept_ends;
mod notation;
mod pace;
mod reasons;
mod timeline;
mod verdicts;
mod watching;
mod without_proc;
