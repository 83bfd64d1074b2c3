//! Flags, variables and exit statuses.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::harness::jobinit;

#[test]
fn the_exit_status_is_the_commands() {
    for status in [0, 1, 125, 255] {
        jobinit("").run(&format!("exit {status}")).exited(status).quietly();
    }
}

#[test]
fn a_remapped_status_becomes_zero() {
    jobinit("-e 3 --remap-exit 4").run("exit 3").exited(0);
    jobinit("-e 3").run("exit 4").exited(4);
    let spec = jobinit("").env("JOBINIT_REMAP_EXIT", "1, 143");
    spec.start("note job ready; idle").stop_when_ready(&["job"]).exited(0);
}

#[test]
fn the_first_word_that_is_no_option_is_the_command() {
    jobinit("").run_words(&["echo", "-c", "--grace", "--", "x"]).printed("-c --grace -- x\n");
    jobinit("-c").run_words(&["echo", "--", "-h", "-v"]).printed("-- -h -v\n").quietly();
    let spec = jobinit("").file("bin/install", "echo mine", 0o755).env("PATH", "bin:/usr/bin:/bin");
    spec.run_words(&["install"]).printed("mine\n");
}

#[test]
fn arguments_variables_and_stdin_arrive_byte_for_byte() {
    let odd = OsStr::from_bytes(b"\xff\xfe a\r\n");
    for flags in ["", "--grace 1"] {
        let script = r#"printf '%s|' "$0" "$1" "$ODD" >seen; cat >>seen"#.as_ref();
        let words = ["bash".as_ref(), "-c".as_ref(), script, odd, "".as_ref()];
        let mut container = jobinit(flags).env("ODD", odd).start_words(&words);
        container.type_in(b"\0\xff");
        container.close_stdin();
        let outcome = container.finish();
        assert_eq!(outcome.bytes("seen").unwrap(), b"\xff\xfe a\r\n||\xff\xfe a\r\n|\0\xff");
    }
}

#[test]
fn a_bad_value_is_refused_in_one_line_before_the_command_starts() {
    let cases = [
        ("grace", "1,5s", "1m30s"),
        ("grace", "-1", "1m30s"),
        ("linger", "99999999999999999999", "500ms"),
        ("stop-delay", "soon", "500ms"),
        ("rewrite", "KILL:TERM", "not KILL"),
        ("rewrite", "15", "FROM:TO"),
        ("rewrite", "15:65", "up to 64"),
        ("stop-signal", "STOP", "not KILL, STOP"),
        ("remap-exit", "256", "0 to 255"),
        ("parent-death-signal", "0", "SIGTERM"),
    ];
    for (option, value, hint) in cases {
        let flag = format!("--{option}");
        let variable = format!("JOBINIT_{}", option.to_uppercase().replace('-', "_"));
        let by_flag = jobinit(&flag).flag(value).run("echo ran");
        by_flag.exited(125).printed("").saying(&[&flag, value, hint]);
        let by_variable = jobinit("").env(&variable, value).run("echo ran");
        by_variable.exited(125).printed("").saying(&[&variable, value, hint]);
    }
    jobinit("")
        .env("JOBINIT_VERBOSE", "may\nbe")
        .run(":")
        .exited(125)
        .saying(&[r"may\nbe", "yes or no"]);
}

#[test]
fn a_command_line_that_makes_no_sense_is_refused() {
    let cases: [(&[&str], &str); 12] = [
        (&[], "no command"),
        (&["--"], "no command"),
        (&["--bogus", "true"], "unexpected argument '--bogus' found; see -h"),
        (
            &["--grace", "5", "-c", "--token=secret", "-v", "true"],
            "unexpected argument '--token' found",
        ),
        (&["-e", "1", "-cx", "true"], "unexpected argument '-x' found"),
        (&["--linger", "1", "--grace"], "a value is required for '--grace <DURATION>'"),
        (&["--bypass=1", "true"], "unexpected value '1' for '--bypass'"),
        (&["--\x1b[2J\nx", "true"], r"'--\x1b[2J\nx' found"),
        (&["--bypass=\x07\r", "true"], r"'\x07\r' for"),
        (&["--match", "x", "true"], "--probe"),
        (&["--pause", "true"], "only one"),
        (&["--hold-while", "", "true"], "not empty"),
    ];
    for (words, reason) in cases {
        jobinit("").run_words(words).exited(125).saying(&[reason]);
    }
}

#[test]
fn a_refusal_goes_to_the_termination_log_that_was_named_before_the_mistake() {
    for mistake in ["--bogus", "--bypass=1", "--grace"] {
        let outcome = jobinit("--termination-log report").run_words(&[mistake]);
        let flag = mistake.trim_end_matches("=1");
        outcome.exited(125).wrote("report", &["did not start: ", flag]);
    }
}

#[test]
fn options_from_a_shebang_line_are_explained() {
    let lines = [
        "-- /bin/sh",
        "-c /bin/sh",
        "-v\t/bin/sh -e",
        "--grace 5 sh",
        "--grace=5 /bin/sh",
        "-r 15:3 sh",
    ];
    let run = |name: &str, interpreter: &str, rest: &str| {
        let spec = jobinit("").named(name).launcher("exec ./job");
        let script = format!("#!{interpreter}./{name} {rest}\necho ran\n");
        spec.file("job", script, 0o755).run_words(&[])
    };
    for line in lines {
        let shown = format!("{line:?} arrived as one word");
        run("jobinit", "", line).exited(125).saying(&[&shown, "#! line", "env -S"]);
        run("jobinit", "/usr/bin/env -S ", line).exited(0).printed("ran\n");
    }
    for name in ["dumb-init", "tini"] {
        run(name, "", "-- /bin/sh").exited(1).saying(&["one word"]);
    }
    run("jobinit", "", "/bin/sh -e").exited(127).saying(&["one word", "#! line"]);
    let unrelated = jobinit("").run_words(&["--grace=5 apples", "--", "echo", "-n x"]);
    assert!(!unrelated.exited(125).stderr.contains("one word"), "{unrelated}");
}

#[test]
fn values_are_read_as_people_type_them() {
    let spec = jobinit("")
        .env("JOBINIT_REWRITE", " usr1 : SigRtMin+3 ,HUP:0\r")
        .env("JOBINIT_GRACE", "1M 30S\r\n");
    let container = spec.env("JOBINIT_SINGLE_CHILD", " Yes ").start("exec $W count");
    container.wait_for("count ready");
    container.signal("USR1");
    container.wait_for("count 37");
}

#[test]
fn a_duration_is_read_in_words_and_in_stray_quotes() {
    for grace in ["0.2 seconds", "200msec", "\"0.2sec\"\r", "\u{feff}'0.2\u{a0}s'"] {
        let container = jobinit("").env("JOBINIT_GRACE", grace).start("exec $W watch job never");
        container.stop_when_ready(&["job"]).exited(137).saying(&["killed at the 0.1"]);
    }
}

#[test]
fn stray_quotes_are_dropped_from_every_value_but_a_script() {
    for codes in [r#""3, 4""#, "'3','4'"] {
        jobinit("").env("JOBINIT_REMAP_EXIT", codes).run("exit 4").exited(0);
    }
    let spec = jobinit("--termination-log 'report'").env("JOBINIT_LINGER", "''");
    let spec = spec.env("JOBINIT_PRE_STOP", "'./a hook'").file("a hook", "touch ran", 0o755);
    let outcome = spec.start("note job ready; idle").stop_when_ready(&["job"]);
    assert!(outcome.quietly().wrote("report", &["stopped by"]).bytes("ran").is_some());
}

#[test]
fn a_flag_beats_its_variable() {
    jobinit("-e 4").env("JOBINIT_REMAP_EXIT", "3").run("exit 3").exited(3);
    jobinit("--grace 1").env("JOBINIT_GRACE", "junk").run("exit 3").exited(3);
}

#[test]
fn empty_and_foreign_variables_change_nothing() {
    let spec = jobinit("").env("JOBINIT_GRACE", "").env("JOBINIT_PORT", "tcp://svc:80");
    spec.env("RUST_LOG", "trace").run("echo $RUST_LOG").exited(0).quietly().printed("trace\n");
}

#[test]
fn verbose_logs_each_event_with_its_time() {
    let spec = jobinit("-v").env("RUST_LOG", "off");
    let outcome = spec.start("note job ready; idle").stop_when_ready(&["job"]);
    for event in
        ["started the command", "received SIGTERM", "sending SIGTERM to group", "exited 143"]
    {
        let is_timed =
            |line: &&str| line.starts_with('[') && line.contains("s] ") && line.contains(event);
        assert!(outcome.said().iter().any(is_timed), "no {event}{outcome}");
    }
}

#[test]
fn bypass_runs_the_command_in_place() {
    jobinit("--bypass").run("echo $$").printed("1\n");
    let spec = jobinit("").env("JOBINIT_BYPASS", "on").launcher(r#"exec "$@""#);
    spec.run_words(&["grep", "SigBlk", "/proc/1/status"]).printed("SigBlk:\t0000000000000000\n");
    jobinit("")
        .env("JOBINIT_BYPASS", "1")
        .env("JOBINIT_GRACE", "30 sek")
        .run("echo $$")
        .printed("1\n");
    jobinit("--bypass").run_words(&["nowhere"]).exited(127).saying(&["nowhere"]);
}

#[test]
fn help_and_version_go_to_stdout() {
    let version = format!("jobinit {}\n", env!("CARGO_PKG_VERSION"));
    jobinit("--version").run_words(&[]).exited(0).printed(&version);
    let help = jobinit("-h").run_words(&[]);
    assert!(help.exited(0).stdout.contains("[env: JOBINIT_GRACE]"), "{help}");
}

#[test]
fn the_help_has_its_sections_and_ends_with_examples_that_work() {
    let help = jobinit("--help").run_words(&[]).stdout;
    let order = [
        "The stop:",
        "      --linger",
        "Holds:",
        "      --pre-stop",
        "The command:",
        "      --bypass",
        "Reporting:",
        "In place of a command:",
        "      --install",
        "Values:",
        "Examples:",
    ];
    let places = order.map(|part| help.find(&format!("\n{part}")).expect(part));
    assert!(places.is_sorted(), "{help}");

    let examples: Vec<_> =
        help.lines().filter_map(|line| line.strip_prefix("  jobinit ")).collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        let program = example.rsplit(' ').next().unwrap();
        jobinit(example).file(program, "echo ran", 0o755).run_words(&[]).exited(0).printed("ran\n");
    }
}

#[test]
fn the_reference_lists_every_flag_and_variable() {
    let reference = include_str!("../../docs/reference.md");
    for name in jobinit::settings::Name::ALL {
        let flags = name.flags.iter().flat_map(|flag| [flag.long, flag.variable]);
        let variables = name.variables.iter().map(|(variable, _)| *variable);
        for word in flags.chain(variables).chain(name.files.iter().copied()) {
            assert!(reference.contains(word), "docs/reference.md lacks {word}");
        }
    }
    // The guard's variables have no flags.
    let help = jobinit("--help").run_words(&[]).stdout;
    for variable in ["JOBINIT_CANCEL_GUARD", "JOBINIT_CANCEL_TIMEOUT"] {
        assert!(reference.contains(variable) && help.contains(variable), "{variable}");
    }
}

#[test]
fn a_variable_that_is_nearly_ours_gets_a_warning() {
    for (name, meant) in [
        ("JOBINIT_GRACE_PERIOD", "JOBINIT_GRACE"),
        ("JOBINIT_GRCAE", "JOBINIT_GRACE"),
        ("JOB_INIT_GRACE", "JOBINIT_GRACE"),
        ("jobinit_linger", "JOBINIT_LINGER"),
        ("JOBINIT_PARENT_FIRST", "JOBINIT_PARENTS_FIRST"),
        ("JOBINIT_PRESTOP", "JOBINIT_PRE_STOP"),
        ("JOBINIT_CANCEL_GAURD", "JOBINIT_CANCEL_GUARD"),
        ("JOBINIT_WRAPPERS", "JOBINIT_WRAPPER"),
    ] {
        let warning = format!("the variable {name} has no effect; did you mean {meant}?");
        jobinit("").env(name, "1").run("exit 3").exited(3).saying(&[&warning]);
    }
}

/// Kubernetes sets the last two for a Service named jobinit.
#[test]
fn other_variables_get_none() {
    let names = ["JOBINIT", "JOB_ID", "JOBINIT_VERSION", "JOBINIT_SERVICE_HOST", "JOBINIT_PORT"];
    names.iter().fold(jobinit(""), |spec, name| spec.env(name, "1")).run(":").exited(0).quietly();
}
