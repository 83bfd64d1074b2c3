//! Parents whose children are signalled in their place.

use jobinit::processes::Names;

use crate::tables::case::{after_term, after_term_with, after_the_command};

#[test]
fn a_wrappers_child_is_signalled_in_its_place_and_it_has_a_second_to_follow() {
    let mut case = after_term();
    case.expect(
        "
        20 timeout catches  | Wrapper: ChildrenGoFirst
          21 job new-group  | Job: TERM at 0s",
    );
    case.at(2.0).expect("20 timeout catches | Wrapper: MayEndByItself until 3s");
    case.at(2.5).expect("20 timeout catches | Wrapper: MayEndByItself until 3s");
    case.at(3.0).expect("20 timeout catches | Wrapper: TERM at 3s");
}

#[test]
fn a_script_or_a_childless_program_of_that_name_is_no_wrapper() {
    after_term().expect(
        "
        20 timeout script  | Job: TERM at 0s
          21 job
        30 timeout         | Job: TERM at 0s",
    );
}

#[test]
fn in_the_commands_family_only_a_named_wrapper_is_one() {
    let mut case = after_term_with(|rules| rules.wrappers = Names(b"tox,"));
    case.expect(
        "
        10 tox catches    | Wrapper: ChildrenGoFirst
          11 timeout      | Job: TERM at 0s
            12 pytest     | Job: TERM at 0s",
    );
    case.at(2.0).expect("10 tox catches | Wrapper: TERM at 2s");
}

#[test]
fn a_named_wrapper_waits_for_its_own_orphans_until_the_end_of_long_waits() {
    let with_orphan = || {
        let mut case = after_term_with(|rules| rules.wrappers = Names(b"tox,"));
        case.expect("20 tox\n  21 sh\n    22 pytest catches\n30 other catches");
        case.at(1.0).expect(
            "
            20 tox            | Wrapper: ChildrenGoFirst until 19s
            22 pytest catches
            30 other catches",
        );
        case
    };
    with_orphan().at(2.0).expect("20 tox | Wrapper: TERM at 2s\n30 other catches");
    with_orphan().at(19.0).expect("20 tox | Wrapper: TERM at 19s\n22 pytest catches");
}

#[test]
fn a_named_wrapper_waits_for_an_orphan_whose_signal_is_still_to_be_sent() {
    let mut case = after_term_with(|rules| rules.wrappers = Names(b"tox,"));
    let whole = "10 tox catches\n  11 sh catches\n    12 pytest catches";
    case.expect_scan(whole, "STOP 10, STOP 11").expect_scan(whole, "STOP 12");
    case.expect_scan(whole, "TERM 11, CONT 11");
    case.expect(
        "
        10 tox catches    | Wrapper: ChildrenGoFirst until 19s
        12 pytest catches | Job: TERM at 0s",
    );
}

#[test]
fn a_named_wrapper_waits_for_an_orphan_that_was_waiting_for_its_parent() {
    let mut case = after_term_with(|rules| rules.wrappers = Names(b"tox,"));
    case.command_ends().expect(
        "
        20 tox
          21 node catches
            22 worker catches listens | Managed: ParentGoesFirst until 19s",
    );
    case.at(1.0).expect(
        "
        20 tox                    | Wrapper: ChildrenGoFirst until 19s
        22 worker catches listens | Managed: TERM at 1s",
    );
}

#[test]
fn a_named_wrapper_waits_for_the_helper_of_a_trap_that_has_ended() {
    let mut case = after_term_with(|rules| rules.wrappers = Names(b"tox,"));
    case.command_ends().expect(
        "
        20 tox
          21 bash catches
            22 server catches | Helper: ShellMayNeedIt until 19s
            23 pytest catches",
    );
    case.at(2.0).expect(
        "
        20 tox            | Wrapper: ChildrenGoFirst until 19s
        22 server catches | Helper: TERM at 2s",
    );
}

#[test]
fn the_orphan_of_a_later_command_does_not_hold_a_wrapper() {
    let mut case = after_term_with(|rules| rules.wrappers = Names(b"tox,"));
    case.expect("20 tox\n  21 pytest catches");
    case.at(1.0).expect("20 tox\n  21 pytest catches\n  22 sh\n    23 next catches");
    case.at(2.0).expect("20 tox | Wrapper: TERM at 2s\n23 next catches");
}

#[test]
fn neither_a_relay_nor_a_later_command_holds_a_wrapper() {
    let mut case = after_term_with(|rules| rules.wrappers = Names(b"tox,"));
    case.expect("20 tox\n  21 pytest");
    case.at(2.0).expect(
        "
        20 tox            | Wrapper: TERM at 2s
          22 next         | Job: TERM at 2s",
    );
    after_term().expect(
        "
        20 su             | Wrapper: MayEndByItself until 1s
          21 tee in=pipe1 unseen-writer",
    );
}

#[test]
fn a_step_is_one_through_its_wrappers() {
    after_term().expect(
        "
        20 task catches
          21 timeout catches  | Wrapper: ChildrenGoFirst
            22 su catches     | Wrapper: ChildrenGoFirst
              23 tofu         | Step: ParentGoesFirst until 1s",
    );
}

#[test]
fn the_shell_that_leads_a_wrappers_terminal_goes_right_after_its_children() {
    let mut case = after_the_command();
    case.expect(
        "
        20 script catches                   | Wrapper: ChildrenGoFirst
          21 sh new-session terminal        | Wrapper: ChildrenGoFirst
            22 job catches                  | Job: TERM at 0s",
    );
    case.at(2.0).expect("20 script catches\n  21 sh new-session terminal | Wrapper: TERM at 2s");
}

#[test]
fn only_a_shell_whose_death_would_hang_up_that_terminal_is_one() {
    for child in [
        "sh new-session",
        "sh terminal",
        "sh new-session terminal ignores",
        "vim new-session terminal",
    ] {
        after_the_command()
            .expect(&format!("20 script\n  21 {child} | Job: TERM at 0s\n    22 job"));
    }
    after_the_command().expect("20 sh\n  21 sh new-session terminal | Job: TERM at 0s\n    22 job");
}
