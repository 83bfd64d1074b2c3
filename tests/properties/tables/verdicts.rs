//! Each process's role, and when it gets which signal. A wait is written as its reason and its end.
//! Unless a case says otherwise, TERM comes at 0 s and the grace is 30 s.

use jobinit::processes::Names;
use jobinit::stop::{Event, NEVER, Order, Request, Role};
use jobinit::sys::Signal;

use super::case::{Case, after_term, after_term_with, after_the_command};
use super::notation::many;

mod whom_the_stop_reaches {
    use super::*;

    #[test]
    fn the_commands_group_goes_first_and_the_rest_when_the_command_has_ended() {
        let mut case = after_term();
        case.expect(
            "
            10 app                  | Job: TERM at 0s
              11 worker             | Job: TERM at 0s
              12 backend new-group  | Job: CommandGoesFirst
            20 job exec             | Job: CommandGoesFirst",
        );
        case.at(2.0).command_ends().expect(
            "
            12 backend new-group    | Job: TERM at 2s
            20 job exec             | Job: TERM at 2s",
        );
    }

    #[test]
    fn ten_seconds_before_the_deadline_only_the_commands_family_still_waits_for_it() {
        let mut case = after_term();
        case.at(18.9).expect(
            "
            10 app ignores
              12 backend new-group
            20 job exec             | Job: CommandGoesFirst",
        );
        case.at(19.0).expect(
            "
            10 app ignores
              12 backend new-group  | Job: CommandGoesFirst
            20 job exec             | Job: TERM at 19s",
        );
    }

    #[test]
    fn with_single_child_all_wait_for_the_command() {
        after_term_with(|rules| rules.single_child = true).at(19.0).expect(
            "
            10 app out=pipe1        | Job: TERM at 19s
              11 worker             | Job: CommandGoesFirst
            20 upload exec in=pipe1 | Job: CommandGoesFirst",
        );
    }

    #[test]
    fn the_reader_of_a_stream_that_is_cut_goes_with_its_writer() {
        after_term().expect(
            "
            10 tar out=pipe1                   | Job: TERM at 0s
            20 upload new-session in=pipe2     | Job: TERM at 0s
            21 tee in=pipe1 out=pipe2          | Relay(CopiesPipe): RelayIsFed
            30 other new-group in=pipe3        | Job: CommandGoesFirst
            31 tee new-group in=pipe4 out=pipe3 unseen-writer",
        );
    }

    #[test]
    fn an_interactive_shell_that_is_the_command_shares_the_stop_with_its_jobs() {
        after_term().expect(
            "
            10 bash interactive ignores  | Job: TERM at 0s
              11 build new-group         | Job: TERM at 0s
                12 cc                    | Job: TERM at 0s
                13 apart new-group       | Job: CommandGoesFirst
              14 server new-session      | Job: CommandGoesFirst
            20 bash interactive ignores  | Job: TERM at 0s
              21 build new-group         | Job: CommandGoesFirst",
        );
    }

    #[test]
    fn an_interactive_shell_gets_hup_once_its_jobs_have_ended() {
        let mut case = after_the_command();
        case.expect(
            "
            20 bash interactive ignores exec  | Job: TERM at 0s
              21 vim catches new-group        | Job: TERM at 0s",
        );
        // It is running a trap, so it does not show as interactive, and cannot have missed the HUP.
        let busy = "20 bash running ignores exec | Job: TERM at 0s, HUP at 1s";
        case.at(1.0).expect(busy).at(2.0).expect(busy);
        case.at(3.0).expect(
            "
            20 bash ignores exec              | Job: TERM at 0s, HUP at 1s
              22 rm                           | CleanUp: spared",
        );
        case.at(4.0).expect("20 bash ignores exec | Job: TERM at 0s, HUP at 1s, HUP at 4s");
    }

    #[test]
    fn an_interactive_shell_neither_waits_for_its_parent_nor_has_helpers() {
        after_the_command().expect(
            "
            20 sshd catches                            | Job: TERM at 0s
              21 bash interactive catches new-session  | Job: TERM at 0.2s
                22 server new-group                    | Job: TERM at 0s
                23 vim new-group                       | Job: TERM at 0s",
        );
    }
}

mod which_signal {
    use super::*;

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
}

mod parents_and_children {
    use super::*;

    #[test]
    fn a_child_that_its_parent_has_signalled_gets_no_signal_from_jobinit() {
        after_term().expect(
            "
            20 uv catches forwards      | Job: TERM at 0s
              21 yarn catches forwards  | Step: its parent's signal
                22 app catches          | Step: its parent's signal",
        );
    }

    #[test]
    fn a_step_gets_its_signal_a_second_after_a_parent_that_passes_nothing_on() {
        let mut case = after_term();
        case.expect(
            "
            20 task catches  | Job: TERM at 0s
              21 tofu        | Step: ParentGoesFirst until 1s",
        );
        case.at(1.0).expect(
            "
            20 task catches
              21 tofu        | Step: TERM at 1s",
        );
    }

    #[test]
    fn a_child_that_is_no_step_waits_for_its_parent() {
        let mut case = after_term();
        case.expect(
            "
            20 tofu catches           | Job: TERM at 0s
              21 tofu                 | Managed: ParentGoesFirst until 19s
              22 worker mere-fork     | Managed: ParentGoesFirst until 19s
              23 provider err=pipe1   | Managed: ParentGoesFirst until 19s
              24 plugin in=socket2    | Managed: ParentGoesFirst until 19s
              25 server listens       | Managed: ParentGoesFirst until 19s
                26 helper             | Managed: ParentGoesFirst until 19s
              27 job new-session      | Managed: ParentGoesFirst until 19s",
        );
        case.at(19.0).expect(
            "
            20 tofu catches
              25 server listens       | Managed: TERM at 19s",
        );
    }

    #[test]
    fn a_managed_child_goes_when_its_parent_has_ended() {
        let mut case = after_term();
        case.expect("20 tofu catches\n  21 provider listens");
        case.at(2.0).expect("21 provider listens | Managed: TERM at 2s");
    }

    #[test]
    fn with_no_deadline_at_all_a_child_waits_for_twenty_seconds() {
        after_term_with(|rules| (rules.grace, rules.linger) = (NEVER, Some(NEVER))).expect(
            "
            20 tofu catches
              21 provider listens  | Managed: ParentGoesFirst until 20s",
        );
    }

    #[test]
    fn only_a_parent_that_handles_its_signal_goes_first() {
        // 21 counted as managed until its parent was frozen, and proved not to be in `sigwait`.
        after_term().expect(
            "
            20 plain            | Job: TERM at 0s
              21 child listens  | Managed: TERM at 0s
            30 deaf ignores     | Job: TERM at 0s
              31 child listens  | Job: TERM at 0s
            40 waiter sigwait   | Job: TERM at 0s
              41 child listens  | Managed: ParentGoesFirst until 19s",
        );
    }

    #[test]
    fn the_commands_own_family_has_these_roles_only_with_parents_first() {
        after_term().expect(
            "
            10 tofu catches        | Job: TERM at 0s
              11 provider listens  | Job: TERM at 0.2s",
        );
        after_term_with(|rules| rules.order = Order::ParentsFirst).expect(
            "
            10 tofu catches        | Job: TERM at 0s
              11 provider listens  | Managed: ParentGoesFirst until 19s",
        );
    }

    #[test]
    fn a_parent_that_passes_its_signal_to_one_child_is_trusted_with_the_others() {
        let mut case = after_term();
        let tree = "20 make catches\n  21 cc\n  22 ld";
        case.expect_scan(tree, "STOP -10").expect_scan(tree, "TERM 20, CONT 20").expect(
            "
            20 make catches
              21 cc pending  | Step: spared
              22 ld          | Step: ParentGoesFirst until 19s",
        );
    }

    #[test]
    fn a_parent_that_cannot_take_its_signal_holds_its_child_until_the_watch_is_over() {
        after_term().expect(
            "
            20 spawner catches pending  | Job: TERM at 0s
              21 spawner mere-fork      | Managed: TERM at 1.5s",
        );
    }

    #[test]
    fn only_eight_parents_in_a_line_go_one_after_the_other() {
        let mut case = after_term();
        for (gone, pid) in (20..28).enumerate() {
            case.at(gone as f64).expect(&many(12 - gone, pid, 1, "server catches"));
            assert_eq!(case.stop.standing(pid + 1).unwrap().signalled_at, None);
        }
        case.at(8.0).expect(
            "
            28 server catches        | Managed: TERM at 8s
              29 server catches      | Managed: TERM at 8.2s
                30 server catches    | Managed: TERM at 8.4s",
        );
    }

    #[test]
    fn parents_that_pass_their_signal_on_do_not_count_towards_the_eight() {
        let launchers = many(10, 20, 1, "uv catches forwards");
        after_term().expect(&format!(
            "{launchers}
            40 tofu catches        | Step: its parent's signal
              41 provider listens  | Managed: ParentGoesFirst until 19s"
        ));
    }

    #[test]
    fn under_gvisor_no_child_is_a_step() {
        after_term()
            .under_gvisor()
            .expect("20 task\n  21 tofu | Managed: ParentGoesFirst until 19s");
    }
}

/// tini puts its child in a group that cannot be watched, so that child is taken to have had the signal.
mod a_script_under_a_known_forwarder {
    use super::*;

    #[test]
    fn a_command_with_no_handler_is_signalled_so_that_the_trap_can_run() {
        after_term().expect(
            "
            20 tini catches               | Job: TERM at 0s
              21 bash catches new-group   | Managed: ParentGoesFirst until 19s
                22 sleep                  | Managed: ParentGoesFirst until 0.25s",
        );
    }

    #[test]
    fn a_command_with_a_handler_has_a_second_more_unless_it_is_in_the_background() {
        after_term().expect(
            "
            20 tini catches in=file
              21 bash catches new-group
                22 app catches               | Managed: ParentGoesFirst until 1.25s
                23 app catches in=null       | Managed: ParentGoesFirst until 19s
                24 app catches ignores=QUIT  | Managed: ParentGoesFirst until 19s",
        );
        // Here the shell has those marks too, so they say nothing.
        after_term().expect(
            "
            20 tini catches
              21 bash catches new-group ignores=INT ignores=QUIT
                22 app catches ignores=INT ignores=QUIT  | Managed: ParentGoesFirst until 1.25s",
        );
    }

    #[test]
    fn only_forwarders_may_stand_between() {
        after_term().expect(
            "
            20 tini catches
              21 make catches new-group
                22 bash catches
                  23 sleep                | Managed: ParentGoesFirst until 0.25s
              30 server catches new-group
                31 bash catches
                  32 sleep                | Managed: ParentGoesFirst until 19s
              40 bash new-group
                41 sleep                  | Managed: ParentGoesFirst until 19s
            50 agent catches
              51 bash catches new-group
                52 sleep                  | Managed: ParentGoesFirst until 19s",
        );
    }

    #[test]
    fn a_forwarder_that_was_seen_to_pass_nothing_on_is_not_believed() {
        after_term().expect(
            "
            20 sudo catches
              21 bash catches new-session
                22 app catches            | Managed: ParentGoesFirst until 19s",
        );
    }

    #[test]
    fn in_one_group_the_watch_comes_first_so_that_no_command_ends_before_its_script_has_a_signal() {
        let mut case = after_term();
        case.expect(
            "
            20 make catches
              21 bash catches  | Step: ParentGoesFirst until 1s
                22 sleep       | Managed: ParentGoesFirst until 19s",
        );
        case.at(1.0).expect(
            "
            20 make catches
              21 bash catches  | Step: TERM at 1s
                22 sleep       | Managed: TERM at 1.01s",
        );
        after_term().under_gvisor().expect(
            "
            20 make
              21 bash
                22 sleep       | Managed: ParentGoesFirst until 0.25s",
        );
    }
}

mod helpers {
    use super::*;

    #[test]
    fn an_older_child_outlives_a_shell_with_a_trap() {
        let mut case = after_term();
        case.expect(
            "
            20 bash catches    | Job: TERM at 0s
              21 redis-server  | Helper: ShellMayNeedIt until 19s
              22 sleep         | Job: TERM at 0.01s",
        );
        case.at(1.0).expect(
            "
            20 bash catches
              21 redis-server  | Helper: ShellMayNeedIt until 19s
              23 redis-cli     | CleanUp: spared",
        );
        case.at(2.0).expect("21 redis-server | Helper: TERM at 2s");
    }

    #[test]
    fn a_shell_with_no_trap_has_no_helpers() {
        after_term().expect(
            "
            20 bash            | Job: TERM at 0s
              21 redis-server  | Job: TERM at 0s
              22 sleep         | Job: TERM at 0s",
        );
    }

    #[test]
    fn a_member_of_a_pipeline_is_no_helper() {
        after_term().expect(
            "
            20 bash catches
              21 tar out=pipe1    | Job: TERM at 0.01s
              22 upload in=pipe1  | Job: TERM at 0.01s
              23 sleep",
        );
    }

    #[test]
    fn the_shells_own_pipes_make_no_pipeline() {
        after_term().expect(
            "
            20 bash catches in=pipe1 out=pipe2 err=pipe3
              21 server             | Helper: ShellMayNeedIt until 19s
              22 server out=pipe3   | Helper: ShellMayNeedIt until 19s
              23 server out=file    | Helper: ShellMayNeedIt until 19s
              24 sleep              | Job: TERM at 0.01s",
        );
    }

    #[test]
    fn a_younger_relay_puts_nobody_in_the_background() {
        after_term().expect(
            "
            20 bash catches
              21 job err=pipe1  | Job: TERM at 0.01s
              22 cat in=pipe1   | Relay(ReadsLog): RelayIsFed",
        );
    }

    #[test]
    fn more_than_eight_are_workers() {
        for (children, role) in [(9, Role::Helper), (10, Role::Job)] {
            let mut case = after_term();
            case.expect(&format!("20 bash catches\n{}", many(children, 21, 0, "server")));
            assert_eq!(case.stop.standing(21).unwrap().role, role);
        }
    }

    #[test]
    fn the_commands_child_in_another_group_is_a_helper_so_that_a_standstill_lets_it_go() {
        after_term_with(|rules| rules.order = Order::ParentsFirst).expect(
            "
            10 bash catches     | Job: TERM at 0s
              11 job new-group  | Helper: ShellMayNeedIt until 1s",
        );
        after_term().expect(
            "
            20 bash catches     | Job: TERM at 0s
              21 job new-group  | Job: CommandGoesFirst",
        );
    }

    #[test]
    fn the_youngest_child_is_one_if_it_listens_and_the_trap_has_begun() {
        for (server, trap, fate) in [
            ("listens", "  22 curl", "Helper: ShellMayNeedIt until 19s"),
            ("listens", "", "Job: TERM at 0.01s"),
            ("", "  22 curl", "Job: TERM at 0.61s"),
        ] {
            let tree = format!("20 bash catches blocks=CHLD\n  21 server {server}");
            let mut case = after_term();
            case.expect_scan(&tree, "STOP -10").expect_scan(&tree, "TERM 20, CONT 20");
            case.expect(&format!("{tree} | {fate}\n{trap}"));
        }
    }
}

mod wrappers {
    use super::*;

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
        case.at(2.0)
            .expect("20 script catches\n  21 sh new-session terminal | Wrapper: TERM at 2s");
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
        after_the_command()
            .expect("20 sh\n  21 sh new-session terminal | Job: TERM at 0s\n    22 job");
    }
}

mod relays {
    use super::*;

    #[test]
    fn a_relay_waits_while_it_is_fed_and_then_finishes_its_work() {
        let mut case = after_term();
        case.expect(
            "
            20 cat in=pipe2            | Relay(ReadsLog): RelayIsFed
            21 sed in=pipe1 out=pipe2  | Relay(ReadsLog): RelayIsFed
            22 job log=pipe1           | Job: TERM at 0s",
        );
        case.at(2.0).expect("20 cat in=pipe2 | Relay(ReadsLog): RelayFinishes until 19s");
        case.at(19.0).expect("20 cat in=pipe2 | Relay(ReadsLog): TERM at 19s");
    }

    #[test]
    fn one_that_sees_no_end_of_its_input_has_a_second() {
        for (relay, pipe) in [("cat", "fifo1"), ("sleep", "pipe1")] {
            let line = |fate| format!("20 {relay} in={pipe} | Relay(ReadsLog): {fate}");
            let mut case = after_term();
            case.expect(&format!("{}\n21 job log={pipe}", line("RelayIsFed")));
            case.at(2.0).expect(&line("MayEndByItself until 3s"));
            case.at(3.0).expect(&line("TERM at 3s"));
        }
    }

    #[test]
    fn a_daemon_waits_for_a_relay_that_is_finishing() {
        let mut case = after_the_command();
        case.expect("20 job log=pipe1\n21 upload in=pipe1\n30 agent new-session");
        case.at(1.0).expect(
            "
            21 upload in=pipe1    | Relay(ReadsLog): RelayFinishes until 19s
            30 agent new-session  | Daemon: JobMayNeedIt until 27s",
        );
    }

    #[test]
    fn near_the_deadline_it_has_half_of_the_time_that_is_left() {
        after_term()
            .at(28.0)
            .expect("20 tee in=pipe1 | Relay(CopiesPipe): RelayFinishes until 28.5s");
    }

    #[test]
    fn a_reader_that_starts_workers_or_reads_its_own_log_is_no_relay() {
        after_term().expect(
            "
            20 job log=pipe1
            21 bash in=pipe1            | Job: TERM at 0s
            22 xargs in=pipe1           | Job: TERM at 0s
            23 pool in=pipe1            | Job: TERM at 0s
              24 worker in=null
            25 loop in=pipe1 out=pipe1  | Job: TERM at 0s",
        );
    }

    #[test]
    fn the_command_and_an_exec_are_never_relays() {
        after_term().at(19.0).expect(
            "
            10 tee in=pipe1 unseen-writer       | Job: TERM at 19s
            20 tee exec in=pipe2 unseen-writer  | Job: TERM at 19s",
        );
    }

    #[test]
    fn any_tee_on_a_pipe_is_one_but_only_a_log_makes_a_relay_of_its_reader() {
        after_term().expect(
            "
            20 tar out=pipe1
            21 tee in=pipe1 out=pipe2      | Relay(CopiesPipe): RelayIsFed
              22 gzip in=pipe3 out=null    | Job: TERM at 0s
            23 upload in=pipe2             | Job: TERM at 0s
            24 tee in=file                 | Job: TERM at 0s",
        );
    }

    #[test]
    fn what_works_for_a_relay_shares_its_fate_unless_it_feeds_it() {
        let mut case = after_term();
        case.expect(
            "
            20 job log=pipe1
            21 tee in=pipe1                  | Relay(CopiesPipe): RelayIsFed
              22 grep in=pipe2               | Relay(WorksForOne): RelayIsFed
                23 helper in=null            | Relay(WorksForOne): RelayIsFed
              24 writer in=null out=pipe1    | Job: TERM at 0s",
        );
        case.at(1.0).expect("21 tee in=pipe1\n  22 grep in=pipe2");
        case.at(19.0).expect(
            "
            21 tee in=pipe1     | Relay(CopiesPipe): TERM at 19s
              22 grep in=pipe2  | Relay(WorksForOne): TERM at 19s",
        );
    }

    #[test]
    fn a_writer_that_does_not_show_is_believed_while_anybody_else_is_left() {
        let mut case = after_term();
        case.expect(
            "
            20 job
            21 tee in=pipe1 unseen-writer  | Relay(CopiesPipe): RelayIsFed
            22 tee in=unknown              | Relay(CopiesPipe): RelayIsFed
            23 tee in=fifo2                | Relay(CopiesPipe): MayEndByItself until 1s",
        );
        case.at(0.5).expect(
            "
            21 tee in=pipe1 unseen-writer  | Relay(CopiesPipe): MayEndByItself until 1.5s
            22 tee in=unknown              | Relay(CopiesPipe): MayEndByItself until 1.5s",
        );
    }

    #[test]
    fn the_filters_of_a_command_that_has_ended_by_itself_may_finish() {
        Case::with(|rules| rules.linger = Some(NEVER)).command_ends().expect(
            "
            20 sort in=pipe2                 | Relay(OutlivesWriters): RelayIsFed
            21 filter in=pipe1 out=pipe2     | Relay(OutlivesWriters): RelayFinishes until 20s
            22 filter in=pipe3 unseen-writer | Relay(OutlivesWriters): RelayIsFed
            30 writer out=pipe4              | Job: TERM at 0s
            31 reader in=pipe4               | Job: TERM at 0s
            40 bash in=container-log         | Job: TERM at 0s
              41 reader in=pipe5             | Job: TERM at 0s",
        );
        // After a stop signal, this is `echo yes | terraform`.
        after_the_command().expect("21 terraform in=pipe1 | Job: TERM at 0s");
    }

    #[test]
    fn a_forwarder_that_reads_a_log_is_a_relay() {
        after_the_command().expect(
            "
            20 job log=pipe1 catches
            21 sudo catches in=pipe1    | Relay(ReadsLog): RelayIsFed
              22 tee in=pipe1           | Relay(ReadsLog): RelayIsFed",
        );
    }
}

mod daemons {
    use super::*;

    #[test]
    fn a_daemon_waits_for_the_job() {
        let mut case = after_the_command();
        case.expect(
            "
            20 job exec catches             | Job: TERM at 0s
            21 orphan session=20 new-group  | Job: TERM at 0s
            22 orphan session=1 new-group   | Job: TERM at 0s
            30 agent new-session            | Daemon: JobMayNeedIt until 27s
              31 child                      | Daemon: JobMayNeedIt until 27s",
        );
        case.at(2.0).expect("30 agent new-session | Daemon: TERM at 2s");
    }

    #[test]
    fn it_waits_until_two_seconds_before_the_deadline_at_the_most() {
        after_the_command().at(27.0).expect(
            "
            20 job catches
            30 agent new-session  | Daemon: TERM at 27s",
        );
    }

    #[test]
    fn it_waits_for_no_relay_and_for_nothing_that_cannot_react() {
        after_the_command().expect(
            "
            20 tee in=pipe1
            21 root forbidden
            30 agent new-session err=pipe1  | Daemon: TERM at 0s",
        );
    }

    #[test]
    fn a_process_does_not_become_one_because_the_stop_has_ended_its_parent() {
        let mut case = after_the_command();
        case.expect("20 job catches\n21 tofu catches\n  22 provider new-session");
        case.at(1.0).expect(
            "
            20 job catches
            22 provider new-session  | Managed: TERM at 1s",
        );
    }
}

/// All that has had its signal is asleep, and waits for a process that jobinit holds back.
mod a_standstill {
    use super::*;

    /// A trap that ends in `wait`, once its foreground command has gone at 1 s.
    fn waiting_shell() -> Case {
        let mut case = after_the_command();
        case.expect("20 bash catches\n  21 server\n  22 sleep");
        case.at(1.0);
        case
    }

    #[test]
    fn it_lets_go_of_children_then_relays_then_daemons() {
        let mut case = after_the_command();
        case.expect(
            "
            20 bash catches log=pipe1
              21 tee in=pipe1 log=null
              22 server
              23 sleep
            30 agent new-session
            31 tee in=pipe1",
        );
        case.at(1.0).expect(
            "
            20 bash catches log=pipe1
              21 tee in=pipe1 log=null  | Relay(ReadsLog): RelayIsFed until 2.4s
              22 server                 | Helper: ShellMayNeedIt until 2s
            30 agent new-session        | Daemon: JobMayNeedIt until 2.8s
            31 tee in=pipe1             | Relay(ReadsLog): RelayIsFed",
        );
        case.at(2.0).expect(
            "
            20 bash catches log=pipe1
              21 tee in=pipe1 log=null
              22 server                 | Helper: TERM at 2s
            30 agent new-session",
        );
        // The next one is shorter.
        case.at(3.0).expect(
            "
            20 bash catches log=pipe1
              21 tee in=pipe1 log=null  | Relay(ReadsLog): RelayIsFed until 3.4s
            30 agent new-session        | Daemon: JobMayNeedIt until 3.6s",
        );
    }

    #[test]
    fn a_relay_is_kept_while_its_shell_has_other_work_or_has_had_no_signal() {
        let mut case = after_the_command();
        case.expect(
            "
            20 bash catches log=pipe1
              21 tee in=pipe1 log=null
              22 bash catches reads-own-pipe
            30 bash new-session log=pipe2
              31 tee in=pipe2 log=null
            40 launcher catches log=pipe3 forwards
              41 bash catches reads-own-pipe",
        );
        case.at(1.0).expect(
            "
            20 bash catches log=pipe1
              21 tee in=pipe1 log=null        | Relay(ReadsLog): RelayIsFed
              22 bash catches reads-own-pipe
            30 bash new-session log=pipe2     | Daemon: JobMayNeedIt until 1.8s
              31 tee in=pipe2 log=null        | Relay(ReadsLog): RelayIsFed
            40 launcher catches log=pipe3
              41 bash catches reads-own-pipe",
        );
    }

    #[test]
    fn it_starts_again_when_a_shell_has_run_a_command() {
        let mut case = waiting_shell();
        case.expect("20 bash catches\n  21 server | Helper: ShellMayNeedIt until 2s");
        case.at(1.5).expect("20 bash catches\n  21 server | Helper: ShellMayNeedIt until 2s");
        case.expect("20 bash catches reaped=1\n  21 server | Helper: ShellMayNeedIt until 2.5s");
    }

    #[test]
    fn one_that_no_scan_has_shown_to_last_does_not_shorten_the_next() {
        let mut case = waiting_shell();
        case.expect("20 bash catches\n  21 server | Helper: ShellMayNeedIt until 2s");
        case.at(2.5)
            .expect("20 bash catches reaped=1\n  21 server | Helper: ShellMayNeedIt until 3.5s");
    }

    #[test]
    fn there_is_none_while_anybody_is_at_work() {
        let server = "  21 server | Helper: ShellMayNeedIt until 19s";
        for at_work in ["20 bash running", "20 bash\n  23 rm", "20 bash\n  23 sudo forbidden"] {
            waiting_shell().expect(&format!("{at_work}\n{server}"));
        }
    }

    #[test]
    fn a_loop_of_sleep_is_one_only_after_twenty_seconds_with_no_deadline() {
        let polling = |other: &str, fate: &str| {
            format!(
                "
                20 bash catches log=pipe1
                  21 tee in=pipe1 log=null  | Relay(ReadsLog): {fate}
                  22 sleep
                {other}"
            )
        };
        let mut case = after_term_with(|rules| rules.grace = NEVER);
        case.expect(&polling("30 job", "RelayIsFed"));
        case.at(19.0).expect(&polling("", "RelayIsFed"));
        case.at(20.0).expect(&polling("", "RelayIsFed until 21.4s"));

        let mut case = after_term_with(|rules| rules.grace = NEVER);
        case.expect(&polling("30 job", "RelayIsFed"));
        case.at(20.0).expect(&polling("30 job", "RelayIsFed"));

        let mut case = after_term();
        case.expect(&polling("", "RelayIsFed"));
        case.at(20.0).expect(&polling("", "RelayIsFed"));
    }

    #[test]
    fn a_group_that_the_commands_trap_waits_for_is_reached_once_those_that_have_woken_are_gone() {
        let mut case = after_term();
        case.scan(
            "10 bash catches\n  11 timeout new-group sleeps=3\n  12 timeout new-group sleeps=3\n",
        );
        case.expect(
            "
            10 bash catches                     | Job: TERM at 0s
              11 timeout new-group sleeps=3     | Job: CommandGoesFirst
              12 timeout new-group sleeps=4     | Job: CommandGoesFirst",
        );
        case.at(1.1).expect(
            "
            10 bash catches
              11 timeout new-group sleeps=3     | Job: CommandGoesFirst
              12 timeout new-group sleeps=4     | Job: CommandGoesFirst",
        );
        case.at(1.5).expect("10 bash catches\n  11 timeout new-group sleeps=3 | Job: TERM at 1.5s");
    }

    #[test]
    fn such_a_group_is_reached_only_under_a_shell_and_if_all_of_it_is_known_to_have_slept() {
        let (reached, waits) = ("Job: TERM at 1s", "Job: CommandGoesFirst");
        for (single_child, others, fate) in [
            (false, "", reached),
            (true, "", waits),
            (false, "    12 job", waits),
            (false, "    12 job sleeps=3 running", waits),
        ] {
            let tree =
                |fate| format!("10 bash catches\n  11 job new-group sleeps=3 | {fate}\n{others}");
            let mut case = after_term_with(|rules| rules.single_child = single_child);
            case.expect(&tree(waits)).at(1.0).expect(&tree(fate));
        }
        let under_program = "
            10 bash catches
              11 postgres catches
                12 bash catches reads-own-pipe
                13 backend new-group sleeps=3  | Job: CommandGoesFirst";
        after_term().expect(under_program).at(3.0).expect(under_program);
    }
}

/// Once only these and their relays are left, the KILL comes after the linger of 0.75 s.
mod what_cannot_react {
    use super::*;

    #[test]
    fn a_process_that_may_not_be_signalled_is_tried_again() {
        let mut case = after_the_command();
        case.expect("20 runc forbidden | Job: NotPermitted until 0.1s").expect_deadline("0.75s");
        case.at(0.1).expect("20 runc | Job: TERM at 0.1s").expect_deadline("29s");
        after_term().expect("10 app forbidden | Job: TERM at 0s").expect_deadline("29s");
    }

    #[test]
    fn a_relay_does_not_have_its_second_again_when_it_may_be_signalled() {
        let mut case = after_the_command();
        case.expect("20 job\n21 tee in=fifo1 forbidden");
        case.at(1.0).expect(
            "20 job\n21 tee in=fifo1 forbidden | Relay(CopiesPipe): NotPermitted until 1.1s",
        );
        case.at(1.1).expect("20 job\n21 tee in=fifo1 | Relay(CopiesPipe): TERM at 1.1s");
    }

    #[test]
    fn who_holds_the_pod() {
        for (tree, deadline) in [
            ("20 leftover ignores\n  21 child", "0.75s"),
            ("20 leftover ignores err=pipe1\n21 cat in=pipe1", "0.75s"),
            ("20 sleep inner-init", "0.75s"),
            ("", "0.75s"),
            ("20 init inner-init catches", "29s"),
            ("20 job", "29s"),
            ("20 job exec ignores", "29s"),
            ("20 job\n  21 child ignores", "29s"),
            ("20 leftover ignores\n30 job", "29s"),
            ("20 leftover ignores\n21 tee in=pipe1", "29s"),
            ("21 tee in=pipe1 out=pipe2\n22 tee in=pipe2 out=pipe1", "29s"),
        ] {
            after_the_command().expect(tree).expect_deadline(deadline);
        }
    }

    #[test]
    fn a_process_that_turns_root_after_its_signal_and_a_clean_up_under_sudo_keep_the_grace() {
        let mut case = after_the_command();
        case.expect("20 job catches");
        case.expect("20 job catches forbidden").expect_deadline("29s");
        case.expect("21 rm forbidden | CleanUp: spared").expect_deadline("29s");
        case.expect("22 agent new-session forbidden").expect_deadline("0.75s");
    }
}
