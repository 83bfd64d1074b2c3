//! `--install`.

use crate::harness::{binary, jobinit};

/// Runs `script` with no init above it, and expects it to succeed.
#[track_caller]
fn check(script: &str) -> String {
    let outcome = jobinit("").launcher(&format!("set -e; {script}")).run_words(&[]);
    outcome.exited(0).stderr.clone()
}

#[test]
fn it_copies_to_a_path_or_into_a_folder_with_mode_755() {
    check(
        "umask 077; mkdir bin; $INIT --install bin; $INIT --install bin/dumb-init
         for copy in bin/jobinit bin/dumb-init; do cmp $INIT $copy; [ $(stat -c %a $copy) = 755 ]; done
         [ $(ls -A bin | wc -l) = 2 ]; bin/dumb-init true",
    );
}

#[test]
fn repeated_it_makes_each_copy_and_stops_at_the_first_failure() {
    let said = check(
        "mkdir bin; $INIT --install bin/dumb-init --install bin --install=with,comma
         for copy in bin/dumb-init bin/jobinit with,comma; do cmp $INIT $copy; done
         $INIT --install first --install missing/ --install last || status=$?
         [ $status = 125 ]; cmp $INIT first; [ ! -e last ]",
    );
    assert!(said.contains("cannot install to missing/"), "{said}");
}

#[test]
fn it_replaces_a_copy_that_is_running() {
    check(
        "$INIT --install copy; ./copy $W watch job & await 'job ready'; ./copy --install copy; cmp $INIT copy",
    );
}

#[test]
fn it_needs_no_proc() {
    check("mount -t tmpfs none /proc; $INIT --install copy; cmp $INIT copy");
}

#[test]
fn a_failure_is_explained_and_leaves_the_old_file_and_nothing_else() {
    let said = check(
        "mkdir small; mount -t tmpfs -o size=8k none small; echo old >small/jobinit
         $INIT --install small || [ $? = 125 ]; [ $(<small/jobinit) = old ]; [ $(ls -A small) = jobinit ]
         $INIT --install missing/ || [ $? = 125 ]; [ ! -e missing ]",
    );
    assert!(
        said.contains("small: No space left") && said.contains("missing/: No such file"),
        "{said}"
    );
}

#[test]
fn it_warns_just_when_the_binary_is_dynamic() {
    let container = jobinit("").start("note job ready; idle");
    container.wait_for("job ready");
    let is_dynamic = container.exec_and_wait("grep -q '/ld-' /proc/1/maps").0 == 0;
    assert_eq!(
        check("$INIT --install copy").contains("dynamically linked"),
        is_dynamic,
        "{:?}",
        binary()
    );
}

#[test]
fn it_does_not_replace_a_pipe_or_a_device() {
    let said = check("mkfifo fifo; $INIT --install fifo || [ $? = 125 ]; [ -p fifo ]");
    assert!(said.contains("other than a file"), "{said}");
}
