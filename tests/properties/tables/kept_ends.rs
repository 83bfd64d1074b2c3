//! The ends of pipes that jobinit keeps open during a stop.

use jobinit::processes::Stream;
use jobinit::stop::{KeptEnd, Side};
use jobinit::sys::Target;

use super::case::{Case, after_term, after_the_command, seconds};

/// The stream, where it was found as `PID:DESCRIPTOR`, and what jobinit does with it.
fn describe(end: &KeptEnd) -> String {
    let stream = match end.stream {
        Stream::Pipe(inode @ ..0) => format!("fifo{}", -inode),
        Stream::Pipe(inode) => format!("pipe{inode}"),
        Stream::Socket(inode) => format!("socket{inode}"),
        other => format!("{other:?}"),
    };
    let side = match end.side {
        Side::Read { may_drain: true, .. } => "drained".into(),
        Side::Read { may_drain: false, .. } => "read end".into(),
        Side::Write { until } => format!("write end until {}", seconds(until)),
        Side::WriteUntilEmpty => "write end until it is empty".into(),
    };
    format!("{stream} at {}:{}, {side}", end.source.0, end.source.1)
}

#[track_caller]
fn expect_ends(case: &mut Case, tree: &str, expected: &[&str]) {
    case.scan(tree);
    let kept: Vec<_> = case.stop.kept_ends().iter().map(describe).collect();
    assert_eq!(kept, expected, "{tree}");
}

#[test]
fn a_pipe_is_kept_for_its_writer_and_drained_once_its_reader_has_gone() {
    let case = &mut after_term();
    let pipeline = "20 tar catches out=pipe1\n21 upload in=pipe1";
    expect_ends(
        case,
        pipeline,
        &["pipe1 at 21:0, read end", "pipe1 at 21:0, write end until never"],
    );
    case.scan(pipeline);
    expect_ends(case, pipeline, &["pipe1 at 21:0, read end"]);
    expect_ends(case, "20 tar catches out=pipe1", &["pipe1 at 21:0, drained"]);
}

#[test]
fn an_input_is_kept_only_if_it_has_a_writer_and_its_reader_is_next() {
    for (tree, expected) in [
        ("20 job in=pipe1", &[][..]),
        ("20 job in=container-log", &[]),
        ("20 job in=pipe1 unseen-writer", &["pipe1 at 20:0, read end"]),
        ("20 job in=fifo1\n30 job exec out=fifo1", &["fifo1 at 20:0, read end"]),
        ("10 app\n20 job exec in=pipe1 unseen-writer", &[]),
        (
            "20 job in=pipe1 out=pipe1 err=pipe2 catches",
            &["pipe1 at 20:0, read end", "pipe1 at 20:0, write end until never"],
        ),
    ] {
        expect_ends(&mut after_term(), tree, expected);
    }
}

#[test]
fn a_managed_reader_sees_no_end_of_file_before_its_signal() {
    let case = &mut after_term();
    let tree = "20 tar catches out=pipe1\n  21 upload in=pipe1 out=null";
    case.expect(tree);
    expect_ends(case, tree, &["pipe1 at 21:0, read end", "pipe1 at 21:0, write end until never"]);
    case.expect_failed_scan(Some(Target::Group(10)), "");
    expect_ends(case, tree, &["pipe1 at 21:0, read end"]);
}

#[test]
fn a_parent_that_outlives_its_signal_by_a_second_may_close_its_childs_input() {
    let case = &mut after_term();
    let tree = "20 tofu catches\n  21 provider in=pipe1 unseen-writer";
    case.expect(tree);
    expect_ends(case, tree, &["pipe1 at 21:0, read end", "pipe1 at 21:0, write end until 1s"]);
    case.at(0.9).scan(tree);
    assert_eq!(seconds(case.stop.wake_at()), "1s");
    expect_ends(case.at(1.0), tree, &["pipe1 at 21:0, read end"]);
}

#[test]
fn a_stream_between_two_that_wait_ends_by_itself() {
    let tree = "20 tofu catches\n  21 tar listens out=pipe1\n  22 upload in=pipe1";
    expect_ends(&mut after_term(), tree, &["pipe1 at 22:0, read end"]);
}

#[test]
fn output_that_a_parent_captures_is_drained_once_that_parent_has_gone() {
    let case = &mut after_term();
    let ends = |side| [format!("pipe1 at 21:1, {side}"), format!("socket2 at 21:2, {side}")];
    let child = "21 job catches new-group out=pipe1 err=socket2";
    expect_ends(
        case,
        &format!("20 node\n  {child}"),
        &ends("read end").each_ref().map(String::as_str),
    );
    expect_ends(case, child, &ends("drained").each_ref().map(String::as_str));
    expect_ends(
        &mut after_term(),
        "20 bash\n  21 job new-group out=pipe1",
        &["pipe1 at 21:1, drained"],
    );
}

#[test]
fn it_is_kept_too_when_the_parent_had_its_signal_from_its_own_parent() {
    let case = &mut after_term();
    let tree = "20 uv catches forwards\n  21 bash\n    22 job new-group out=pipe1";
    case.expect("20 uv catches forwards\n  21 bash\n    22 job new-group");
    expect_ends(case, &format!("{tree}\n    23 rm out=pipe2"), &["pipe1 at 22:1, drained"]);
}

#[test]
fn output_that_somebody_else_reads_is_not_captured() {
    for tree in [
        "20 node out=pipe1\n  21 job",
        "20 node\n  21 job out=container-log",
        "20 node\n  21 job out=file",
        "20 node\n  21 job out=pipe1\n30 job exec out=pipe1",
        "10 app\n20 node exec\n  21 job out=pipe1",
    ] {
        expect_ends(&mut after_term(), tree, &[]);
    }
}

#[test]
fn a_relays_input_is_kept_where_the_relay_reads_it() {
    let tree = "20 node\n  21 job out=pipe1\n30 tee in=pipe1";
    expect_ends(&mut after_term(), tree, &["pipe1 at 30:0, read end"]);
}

#[test]
fn a_named_pipe_is_kept_unless_it_is_the_runtimes() {
    let tree = "
        20 app out=fifo1 err=fifo2
        21 tail opened=fifo1
        22 tail opened=fifo3
        30 job exec out=fifo4";
    expect_ends(
        &mut after_the_command(),
        tree,
        &["fifo1 at 20:1, read end", "fifo2 at 20:2, drained", "fifo3 at 22:3, read end"],
    );
}

#[test]
fn nine_hundred_are_kept_at_the_most() {
    let workers: String = (1000..2000).map(|pid| format!("  {pid} job out=pipe{pid}\n")).collect();
    let mut case = after_term();
    case.scan(&format!("10 pool\n{workers}"));
    assert_eq!(case.stop.kept_ends().len(), 900);
}
