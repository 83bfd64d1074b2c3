//! PIDs, descriptors and memory used up, by limits on the running init alone.

use std::process::Command;

use nix::errno::Errno;

use crate::harness::{Outcome, Spec, is_root, side_by_side};
use crate::intercept::{intercept, interceptable};
use crate::job::{Job, PLACES, Place, status_field};

/// RLIMIT_NPROC does not bind root. This user can still reach the binaries.
const AS_NOBODY: &str = "setpriv --reuid 65534 --regid 65534 --clear-groups \
                         --inh-caps +dac_override --ambient-caps +dac_override";

fn limit(job: &Job, limit: &str) {
    limit_as("", job, limit);
}

fn limit_as(user: &str, job: &Job, limit: &str) {
    let script = format!("{user} prlimit --pid {} {limit}", job.init);
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

/// Leaves jobinit this much more than it has mapped.
fn limit_memory(job: &Job, spare_kib: u64) {
    let mapped: u64 = status_field(job.init, "VmSize:").trim_end_matches(" kB").parse().unwrap();
    limit(job, &format!("--as={}", (mapped + spare_kib) * 1024));
}

/// Enough processes that a scan of them outgrows the heap of the start.
fn crowded() -> Spec {
    Place::Pid1.spec().env("CROWD", "150")
}

#[track_caller]
fn assert_killed_unseen(outcome: &Outcome) {
    assert!(outcome.stderr.contains("deadline: what was left"), "{outcome}");
}

#[test]
fn with_no_pid_for_the_hook_the_stop_goes_on() {
    side_by_side(PLACES, |place| {
        let user = if is_root() { AS_NOBODY } else { "" };
        let job = Job::start(place, place.spec().setup(&format!(r#"set -- {user} "$@""#)));
        limit_as(user, &job, "--nproc=0");
        let outcome = job.run();
        assert!(outcome.stderr.contains("cannot start the pre-stop hook"), "{outcome}");
        assert!(!outcome.has("hook ran"), "{outcome}");
    });
}

#[test]
fn with_no_descriptor_to_spare_the_deadline_holds() {
    // With 4, /proc opens but nothing in it does.
    side_by_side(PLACES.into_iter().flat_map(|place| [(place, 0), (place, 4)]), |(place, most)| {
        let job = Job::start(place, place.spec());
        limit(&job, &format!("--nofile={most}"));
        assert_killed_unseen(&job.run());
    });
}

#[test]
fn descriptors_can_run_out_in_the_middle_of_a_stop() {
    side_by_side(PLACES, |place| {
        let job = Job::start(place, place.spec());
        job.begin_stop();
        limit(&job, "--nofile=0");
        assert_killed_unseen(&job.end_stop());
    });
}

#[test]
fn with_no_memory_at_all_the_deadline_holds_and_is_reported() {
    side_by_side(PLACES, |place| {
        let job = Job::start(place, place.spec());
        limit(&job, "--as=0");
        let outcome = job.run();
        outcome.wrote("report", &["command exited 7", "killed at the 0.3s deadline"]);
        assert_killed_unseen(&outcome);
    });
}

#[test]
fn a_little_memory_is_no_worse_than_none() {
    side_by_side([16, 64, 128, 192, 256, 320], |spare_kib| {
        let job = Job::start(Place::Pid1, crowded());
        limit_memory(&job, spare_kib);
        job.run().wrote("report", &["killed at the 0.3s deadline"]);
    });
}

#[test]
fn memory_can_run_out_in_the_middle_of_a_stop() {
    side_by_side(PLACES, |place| {
        let job = Job::start(place, place.spec());
        job.begin_stop();
        limit(&job, "--as=0");
        job.end_stop().wrote("report", &["killed at the 0.3s deadline"]);
    });
}

/// As when others take the machine's last memory: what was free a moment ago is not now. It goes as
/// jobinit leaves the start, lists the processes, or reads their pipes.
#[test]
fn memory_can_run_out_in_the_middle_of_a_scan() {
    let moments = [libc::SYS_chdir, libc::SYS_getdents64, libc::SYS_readlinkat];
    side_by_side(moments, |moment| {
        let (mut is_gone, mut was_refused) = (false, false);
        let judge = |call| {
            is_gone |= call == moment;
            if is_gone && [libc::SYS_brk, libc::SYS_mmap, libc::SYS_mremap].contains(&call) {
                was_refused = true;
                return Err(Errno::ENOMEM);
            }
            Ok(())
        };
        let outcome = intercept(judge, || Job::start(Place::Pid1, interceptable(crowded())).run());
        assert!(was_refused, "jobinit asked for no memory{outcome}");
        outcome.wrote("report", &["killed at the 0.3s deadline"]);
    });
}
