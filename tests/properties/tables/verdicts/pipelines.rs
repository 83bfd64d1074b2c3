//! `job | tee log; publish` must not go on because `tee` has met the end of its input and exited 0.

use crate::tables::case::{Case, after_the_command};

const SHELL: &str = "20 bash catches";

fn keeps_input_open(case: &Case) -> bool {
    case.stop.kept_ends().iter().any(|end| end.id().1)
}

/// The shell and the job have had their signals, and it is 1 s.
fn after_the_signals(relay: &str) -> Case {
    let mut case = after_the_command();
    case.expect(&format!("{SHELL}\n  21 job log=pipe1\n  22 {relay} in=pipe1")).at(1.0);
    case
}

#[test]
fn tee_or_cat_gets_term_once_its_writers_have_gone_and_it_has_emptied_the_pipe() {
    for (relay, role) in [("tee", "Relay(ReadsLog)"), ("cat", "Relay(ReadsLog)")] {
        let tree = |facts, fate| format!("{SHELL}\n  22 {relay} in=pipe1 {facts} | {role}: {fate}");
        let mut case = after_the_signals(relay);
        case.expect(&tree("", "RelayEmptiesPipe until 19s"));
        assert!(keeps_input_open(&case));
        case.at(2.0).expect(&tree("emptied", "TERM at 2s"));
        assert!(!keeps_input_open(&case));
    }
}

#[test]
fn a_writer_that_has_redirected_its_output_for_a_moment_is_still_one() {
    after_the_signals("tee").expect(&format!(
        "{SHELL}\n  21 job\n  22 tee in=pipe1 unseen-writer emptied | Relay(ReadsLog): RelayIsFed"
    ));
}

/// gzip writes its last block only then.
#[test]
fn any_other_relay_sees_the_end_of_its_input() {
    let mut case = after_the_signals("gzip");
    case.expect(&format!("{SHELL}\n  22 gzip in=pipe1 | Relay(ReadsLog): RelayFinishes until 19s"));
    assert!(!keeps_input_open(&case));
}

#[test]
fn so_does_a_tee_whose_status_does_not_count() {
    for tree in [
        "20 bash\n  21 job log=pipe1\n  22 tee in=pipe1",
        "20 bash catches log=pipe1\n  21 tee in=pipe1 log=null\n  22 job",
        "20 bash catches\n  21 job log=pipe1\n  22 tee in=pipe1 out=pipe2\n  23 gzip in=pipe2",
        "20 bash catches\n  21 job log=pipe1\n  22 tee in=pipe1 forbidden",
    ] {
        assert!(!keeps_input_open(after_the_command().expect(tree)), "{tree}");
    }
}
