//! Which signal a process gets, and who gets a further one.

use jobinit::processes::Names;
use jobinit::stop::{Event, Request};
use jobinit::sys::Signal;

use crate::tables::case::{Case, after_term, after_term_with};

#[test]
fn the_commands_group_gets_the_stop_signal_unless_it_would_ignore_it() {
    Case::with(|_| {}).stop_signal("INT").command_ends().expect(
        "
        20 plain                          | Job: INT at 0s
        21 handler catches=INT            | Job: INT at 0s
        22 background ignores=INT         | Job: TERM at 0s
        23 waiter ignores=INT blocks=INT  | Job: INT at 0s
        30 outsider exec catches=INT      | Job: TERM at 0s",
    );
    Case::with(|_| {}).stop_signal("WINCH").expect(
        "
        10 httpd catches=WINCH            | Job: WINCH at 0s
        20 plain                          | Job: TERM at 0s",
    );
}

#[test]
fn where_no_handler_shows_a_shell_gets_term() {
    Case::with(|_| {}).under_gvisor().stop_signal("QUIT").expect(
        "
        10 nginx  | Job: QUIT at 0s
        20 bash   | Job: TERM at 0s",
    );
}

#[test]
fn the_images_stop_signal_is_for_the_commands_family() {
    let mut case = Case::with(|_| {});
    case.event(Event::StopSignal(Request { signal: Signal::QUIT, is_images: true })).expect(
        "
        10 nginx               | Job: QUIT at 0s
          11 worker new-group  | Job: CommandGoesFirst
        20 job                 | Job: TERM at 0s",
    );
    case.command_ends().expect("11 worker new-group | Job: QUIT at 0s");
}

#[test]
fn a_rewritten_term_is_for_the_commands_group() {
    Case::with(|rules| rules.rewritten_term = Some(Signal::INT)).command_ends().expect(
        "
        20 job       | Job: INT at 0s
        30 job exec  | Job: TERM at 0s",
    );
    Case::with(|rules| rules.rewritten_term = None).command_ends().expect(
        "
        20 job       | Job: spared
        30 job exec  | Job: TERM at 0s",
    );
}

#[test]
fn a_program_that_interrupt_names_gets_int_in_place_of_term() {
    let interrupts = Names(b"pytest,");
    after_term_with(|rules| rules.interrupts = interrupts).expect(
        "
        20 pytest              | Job: INT at 0s
        21 pytest ignores=INT  | Job: TERM at 0s
        22 other               | Job: TERM at 0s",
    );
    Case::with(|rules| rules.interrupts = interrupts).stop_signal("QUIT").expect(
        "
        20 pytest               | Job: QUIT at 0s
        21 pytest ignores=QUIT  | Job: INT at 0s",
    );
}

#[test]
fn a_further_stop_signal_is_for_the_commands_family_in_its_group() {
    let mut case = after_term();
    case.expect(
        "
        10 app
          11 worker
          12 backend new-group
        20 job",
    );
    case.at(1.0).stop_signal("INT").expect(
        "
        10 app                  | Job: TERM at 0s, INT at 1s
          11 worker             | Job: TERM at 0s, INT at 1s
          12 backend new-group  | Job: CommandGoesFirst
        20 job                  | Job: TERM at 0s",
    );
}

#[test]
fn with_wait_for_all_a_further_stop_signal_is_for_the_whole_group() {
    let mut case = after_term_with(|rules| rules.wait_for_all = true);
    case.command_ends().expect("20 job\n30 job exec");
    case.at(1.0).stop_signal("TERM").expect(
        "
        20 job       | Job: TERM at 0s, TERM at 1s
        30 job exec  | Job: TERM at 0s",
    );
}

#[test]
fn a_parent_that_passed_on_the_first_stop_signal_is_left_to_pass_on_the_next() {
    let mut case = after_term();
    case.expect("10 uv catches forwards\n  11 app catches");
    case.at(1.0).stop_signal("TERM").expect(
        "
        10 uv catches forwards  | Job: TERM at 0s, TERM at 1s
          11 app catches        | Job: its parent's signal",
    );
}
