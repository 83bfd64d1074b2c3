//! Programs that need no setting, because jobinit knows their names.

use jobinit::stop::Order;

use crate::tables::case::{after_term, after_term_with, after_the_command};

#[test]
fn task_runners_are_wrappers() {
    for runner in ["terragrunt", "tox", "ansible-playboo", "pnpm", "tsx", "python3 module=tox"] {
        let tree =
            format!("20 {runner} catches | Wrapper: ChildrenGoFirst\n  21 tool | Job: TERM at 0s");
        after_the_command().expect(&tree);
    }
}

/// It would leave half-written targets.
#[test]
fn ninja_is_none() {
    after_the_command().expect("20 ninja catches | Job: TERM at 0s\n  21 cc");
}

#[test]
fn as_the_command_they_are_wrappers_only_under_the_name_jobinit() {
    after_term().expect("10 tox catches | Job: TERM at 0s\n  11 tool");
    after_term_with(|rules| rules.order = Order::ClaimedChildrenWait)
        .expect("10 tox catches | Wrapper: ChildrenGoFirst\n  11 tool");
}

#[test]
fn outside_the_commands_descendants_some_get_int() {
    after_term().expect(
        "
        10 pytest                 | Job: TERM at 0s
        20 pytest                 | Job: INT at 0s
        21 python3 module=pytest  | Job: INT at 0s
        22 coverage               | Job: INT at 0s
        23 postgres               | Job: INT at 0s
        24 pytest ignores=INT     | Job: TERM at 0s
        25 psql catches=INT       | Job: TERM at 0s",
    );
}
