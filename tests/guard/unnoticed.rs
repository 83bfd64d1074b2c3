//! A job that is never cancelled notices nothing.

use std::fs;

use crate::harness::{require_root, side_by_side};
use crate::runner::{self, ALL, NEWEST, RECIPE, Runner, Shell, USUAL, Version, pod, printed};
use crate::runner::{reported_code, wait_for_report};

pub const IS_GUARDED: &str =
    r#"if [ "$(cat /proc/$PPID/comm 2>&1)" = jobinit-guard ]; then echo guarded; fi"#;

/// The exit code and the page, which are the same with the guard and without it.
#[track_caller]
fn with_and_without_the_guard(runner: Runner, commands: &[&str]) -> (i32, Vec<String>) {
    let commands = [&[IS_GUARDED], commands].concat();
    let [guarded, bare] = [runner, Runner { pre_build_script: ":", ..runner }].map(|runner| {
        let pod = runner.start(&commands);
        let outcome = wait_for_report(&pod);
        let home = pod.path("").display().to_string();
        let page = printed(&outcome).into_iter().map(|line| {
            line.replace(home.trim_end_matches('/'), "~").replace("script.jobinit", "script")
        });
        (reported_code(&outcome), Vec::from_iter(page))
    });
    assert_eq!(guarded.0, bare.0);
    assert_eq!(guarded.1, [&["guarded".to_owned()], &bare.1[..]].concat());
    bare
}

#[test]
fn the_exit_code_is_the_jobs() {
    let cases = [("true", 0), ("exit 3", 3), ("exit 255", 255), ("false; echo went on", 1)];
    let without_subshell = Runner { version: Version::V17_4WithoutSubshell, ..USUAL };
    side_by_side(ALL.into_iter().chain([without_subshell]), |runner| {
        for (command, code) in cases {
            assert_eq!(with_and_without_the_guard(runner, &[command]), (code, vec![]), "{command}");
        }
    });
}

#[test]
fn a_failure_inside_a_pipeline_fails_the_job() {
    side_by_side(ALL.into_iter().filter(|runner| runner.shell != Shell::Dash), |runner| {
        assert_eq!(with_and_without_the_guard(runner, &["(exit 4) | cat"]).0, 4);
    });
}

#[test]
fn the_shell_is_as_the_runner_left_it() {
    let commands = [
        "cat; echo $- $# $SHLVL",
        "unexported=1; helper() { echo $unexported; }",
        "helper; sh -c 'echo ${unexported-unset}'",
        "umask; pwd; echo $OLDPWD; ls /proc/self/fd",
        "env | grep -v ^W= | sort",
        "grep SigBlk /proc/self/status",
        "trap 'echo my own trap' EXIT",
    ];
    side_by_side(ALL, |runner| {
        let (code, page) = with_and_without_the_guard(runner, &commands);
        assert_eq!((code, &page[1..3]), (0, &["1", "unset"].map(String::from)[..]));
        assert_eq!(page.last().unwrap(), "my own trap");
    });
}

#[test]
fn variables_and_file_variables_are_set_from_the_first_environment_and_folder() {
    let exports = r#"export PATH="$PATH:/job" KEY="$PWD/key"; printf %s secret >"$PWD/key""#;
    side_by_side(ALL, |runner| {
        let commands = ["echo $PATH $KEY; cat $KEY; echo"];
        let (_, page) = with_and_without_the_guard(Runner { exports, ..runner }, &commands);
        assert_eq!(page, ["/usr/sbin:/usr/bin:/sbin:/bin:/job ~/key", "secret"]);
    });
}

#[test]
fn line_numbers_stay() {
    side_by_side(ALL, |runner| {
        let (code, page) = with_and_without_the_guard(runner, &["echo $LINENO", "no-such-command"]);
        assert!(code == 127 && page[1].contains("no-such-command"), "{page:?}");
    });
}

#[test]
fn the_runners_reporting_lines_stay_in_the_jobs_own_text() {
    let command = "cat <<'END'\necho \"$start_json\"\ntrap runner_script_trap EXIT\nEND";
    side_by_side(ALL, |runner| {
        let (_, page) = with_and_without_the_guard(runner, &[command]);
        assert_eq!(page, ["echo \"$start_json\"", "trap runner_script_trap EXIT"]);
    });
}

#[test]
fn the_rest_of_pre_build_script_runs_once_in_the_jobs_shell() {
    side_by_side(ALL, |runner| {
        let pre_build_script = format!("{RECIPE}\necho prepared; prepared=yes").leak();
        let outcome = Runner { pre_build_script, ..runner }.run(&[IS_GUARDED, "echo $prepared"]);
        assert_eq!(printed(&outcome), ["prepared", "guarded", "yes"]);
    });
}

#[test]
fn a_background_server_outlives_its_stage_and_the_guard_leaves_nothing() {
    side_by_side(ALL, |runner| {
        let pod = runner.start(&[IS_GUARDED, "$W watch server & echo $! >../server.pid"]);
        pod.wait_for("server ready");
        let outcome = wait_for_report(&pod);
        assert_eq!((reported_code(&outcome), printed(&outcome)), (0, vec!["guarded".into()]));
        pod.assert_untouched(&["server"]);
        let (_, left) = pod.exec_and_wait("ls scripts; grep -hs ^jobinit- /proc/[0-9]*/comm");
        assert_eq!(left, "step_script\n");
    });
}

#[test]
fn the_guard_makes_no_group_or_session_and_adopts_nobody() {
    let commands = [
        "cut -d' ' -f5,6 /proc/1/stat /proc/self/stat | sed 1d >ids; cut -d' ' -f5,6 /proc/$PPID/stat | cmp - ids",
        "read -r command _ </proc/1/task/1/children || :; cut -d' ' -f5,6 /proc/$command/stat | cmp - ids",
        "(sleep 1000 & echo $! >orphan); cut -d' ' -f4 /proc/$(<orphan)/stat",
    ];
    assert_eq!(with_and_without_the_guard(USUAL, &commands), (0, vec!["1".into()]));
}

#[test]
fn the_copy_is_for_its_owner_alone_and_no_command_line_has_a_secret() {
    let runner = Runner { exports: "umask 0; export TOKEN=hunter2", ..USUAL };
    let commands = ["stat -c %a $0", "grep -ls 'hunter[2]' /proc/[0-9]*/cmdline || :"];
    assert_eq!(printed(&runner.run(&commands)), ["600"]);
}

#[test]
fn explain_says_whether_the_guard_is_on() {
    for (exports, is_on) in [("", true), ("export JOBINIT_CANCEL_GUARD=0", false)] {
        let outcome = Runner { exports, ..USUAL }.run(&["$JOBINIT --explain"]);
        assert_eq!(reported_code(&outcome), 0);
        assert_eq!(outcome.file("log").contains("the cancel guard is on"), is_on, "{outcome}");
    }
}

#[test]
fn the_job_gets_int_and_quit_back() {
    side_by_side(ALL, |runner| {
        let page = printed(&runner.run(&["sed -n 's/SigIgn:.//p' /proc/self/status"]));
        assert_eq!(u64::from_str_radix(&page[0], 16).unwrap() & 0b110, 0);
    });
}

#[test]
fn a_signal_to_the_whole_group_arrives_once() {
    // The stage gets a group of its own, so that the signal spares the container's shell and tee.
    let runner = Runner { prefix: "setsid env --ignore-signal=USR1", ..USUAL };
    let commands = ["$W watch job USR1 & await 'job ready'; kill -USR1 0; wait $! || echo $?"];
    let outcome = runner.run(&commands);
    assert_eq!(printed(outcome.saw("job", &["USR1", "done"])), ["7"]);
}

#[test]
fn jobinit_may_be_in_a_folder_with_any_name() {
    let pod = pod().setup(r#"mkdir "it's \$a b"; ln -s "$JOBINIT" "it's \$a b/jobinit""#);
    let runner = Runner { exports: r#"JOBINIT="$HOME/it's \$a b/jobinit""#, ..USUAL };
    assert_eq!(printed(&wait_for_report(&runner.start_in(pod, &[IS_GUARDED]))), ["guarded"]);
}

#[test]
fn a_script_of_some_megabytes_is_copied_whole() {
    let padding = format!(":\n#{}", "x".repeat(4 << 20));
    assert_eq!(printed(&USUAL.run(&[&padding, IS_GUARDED])), ["guarded"]);
}

#[test]
fn another_user_on_a_read_only_root_is_guarded_and_cancelled() {
    require_root();
    let prefix = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    side_by_side(NEWEST, |runner| {
        let pod = pod().setup(
            r#"cp "$JOBINIT" "$W" .; export JOBINIT=$HOME/jobinit W=$HOME/workload
               mount --bind "$HOME" "$HOME"; cd "$HOME"; mount -o remount,bind,ro /"#,
        );
        let commands = ["{ touch /var/tmp || :; } 2>&1 | grep Read-only", "$W watch job | cat"];
        let pod = Runner { prefix, ..runner }.start_in(pod, &commands);
        pod.wait_for("job ready");
        runner::cancel(&pod);
        wait_for_report(&pod).saw_besides_cont("job", &["TERM", "done"]);
        assert_eq!(fs::read_dir(pod.path("scripts")).unwrap().count(), 1);
    });
}
