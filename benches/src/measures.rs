//! The speed measures. README.md gives the method of each.

use crate::Result;
use crate::container::{Container, PATIENCE};
use crate::inits::{Init, WORKLOAD, inits, program};
use crate::rounds::{interleave, medians, medians_of, side_by_side, slowest_of};
use crate::table::{Row, Target, Unit};
use crate::timing::on_one_cpu;
use crate::{chains, endings, guard, limits};
use std::time::Duration;

type Measure = fn() -> Result<Vec<Row>>;

pub const ALL: [(&str, Measure); 17] = [
    ("size", size),
    ("start", start_and_exit),
    ("signal", signal_round_trip),
    ("memory", idle_memory),
    ("wake-ups", idle_wake_ups),
    ("idle-stop", stop_idle_shell),
    ("exec-end", exec_end_to_exit),
    ("crowd", stop_crowds),
    ("launchers", chains::through_launchers),
    ("chain", chains::stop_chains),
    ("hangs", endings::tight_loops),
    ("sockets", endings::grace_with_sockets),
    ("waiting", limits::waiting_stop),
    ("cpu-limit", limits::cpu_limit),
    ("headroom", limits::memory_headroom),
    ("probe", probe),
    ("guard", guard::cost_of_a_stage),
];

fn size() -> Result<Vec<Row>> {
    let figures = medians(1, |init| Ok(std::fs::metadata(program(init.name()))?.len() as f64))?;
    let target =
        if cfg!(target_arch = "x86_64") { Target::AtMost(400_000.0) } else { Target::None };
    Ok(vec![Row::new("file size in bytes", Unit::Count, figures, target)])
}

fn idle_container(argv: &[String]) -> Result<Container> {
    let mut container = Container::start(argv)?;
    container.wait_until_idle()?;
    Ok(container)
}

fn start_and_exit() -> Result<Vec<Row>> {
    let noop = program("noop");
    let sample = |init: Init| {
        let mut container = Container::start(&init.with_defaults(&[&noop]))?;
        let ended = container.expect_exit(0, PATIENCE)?;
        Ok((ended - container.init.exec_time()).as_secs_f64())
    };
    let entrants = [inits(), &[Init::NONE]].concat();
    let mut figures = medians_of(&on_one_cpu(|| interleave(&entrants, 1000, sample))?);
    let floor = Unit::Seconds.show(figures.remove(inits().len()));
    let fastest =
        Init::DEBIANS.map(|init| figures[init.column()]).into_iter().fold(f64::NAN, f64::min);
    let measure = format!("start and exit around a static no-op ({floor} with no init)");
    let target = Target::Times(1.0, fastest, "the fastest of Debian's");
    let mut rows = vec![Row::new(&measure, Unit::Seconds, figures.clone(), target)];
    if inits().contains(&Init::DUMB_ON_MUSL) {
        let target = Target::times(1.1, Init::DUMB_ON_MUSL, &figures);
        rows.push(Row::new("the same runs", Unit::Seconds, figures, target));
    } else {
        eprintln!("one target of the start is not checked: no --peer is named dumb-init-musl");
    }
    Ok(rows)
}

fn signal_round_trip() -> Result<Vec<Row>> {
    let sample = |init: Init| {
        let argv = init.with_defaults(&[&WORKLOAD, "round-trips", "2000"]);
        Ok(Container::start(&argv)?.read_line()?.parse()?)
    };
    let figures = on_one_cpu(|| medians(100, sample))?;
    let target = Target::times_fastest_peer(1.1, &figures, "the fastest peer");
    Ok(vec![Row::new("signal round trip", Unit::Seconds, figures, target)])
}

fn idle_memory() -> Result<Vec<Row>> {
    let figures = medians(50, |init| {
        let container = idle_container(&init.with_defaults(&[&WORKLOAD, "idle"]))?;
        Ok(container.anonymous_kilobytes()? as f64)
    })?;
    Ok(vec![Row::new("private memory while idle", Unit::Kilobytes, figures, Target::AtMost(48.0))])
}

fn idle_wake_ups() -> Result<Vec<Row>> {
    let figures = side_by_side(|init| {
        let mut container = idle_container(&init.with_defaults(&[&WORKLOAD, "idle"]))?;
        let before = container.context_switches()?;
        std::thread::sleep(Duration::from_secs(10));
        let switches = container.context_switches()? - before;
        // An init that had died would not have woken either.
        container.time_stop(PATIENCE)?;
        Ok(switches as f64)
    })?;
    Ok(vec![Row::new("wake-ups in 10 idle seconds", Unit::Count, figures, Target::AtMost(0.0))])
}

fn idle_shell(init: Init) -> Result<Container> {
    let mut container = Container::start(&init.for_stop(&["bash"]))?;
    container.send_line("echo ready")?;
    container.wait_until_idle()?;
    Ok(container)
}

fn stop_idle_shell() -> Result<Vec<Row>> {
    let sample = |init| Ok(idle_shell(init)?.time_stop(PATIENCE)?.as_secs_f64());
    let figures = on_one_cpu(|| medians(300, sample))?;
    let target = Target::times(1.5, Init::DUMB, &figures);
    Ok(vec![Row::new("TERM to exit, idle shell", Unit::Seconds, figures, target)])
}

fn exec_end_to_exit() -> Result<Vec<Row>> {
    let samples = interleave(inits(), 30, |init| {
        let mut container = idle_shell(init)?;
        container.exec(&[&WORKLOAD, "clean-up"])?;
        container.wait_until_idle()?;
        container.init.signal(libc::SIGTERM)?;
        let exited = container.expect_exit(143, PATIENCE)?;
        match container.rest_of_output()?.trim() {
            "" if init == Init::JOBINIT => Err("the exec'd process did not finish".into()),
            "" => Ok(f64::NAN),
            ended => Ok((exited - Duration::from_nanos(ended.parse()?)).as_secs_f64()),
        }
    })?;
    let slowest = slowest_of(&samples);
    let measure = "last exec'd process's end to exit";
    Ok(vec![
        Row::new(measure, Unit::Seconds, medians_of(&samples), Target::AtMost(0.02)),
        Row::new("the same, slowest run", Unit::Seconds, slowest, Target::None),
    ])
}

fn stop_crowds() -> Result<Vec<Row>> {
    const GRACE: Duration = Duration::from_secs(2);
    let mut rows = Vec::new();
    for (kind, description, rounds) in [
        ("plain", "processes in one group", 5),
        ("own-groups", "processes in a group each", 5),
        ("deaf", "processes that ignore TERM", 2),
    ] {
        let stop = |count, rounds| {
            interleave(inits(), rounds, |init| {
                let argv = init.with_grace(GRACE, &[&WORKLOAD, "crowd", count, kind]);
                Ok(idle_container(&argv)?.time_stop(PATIENCE)?.as_secs_f64())
            })
        };
        let row = |measure: &str, factor, figures| {
            // Those that ignore TERM are given until the deadline, on purpose.
            let target = if kind == "deaf" {
                Target::None
            } else {
                Target::times(factor, Init::DUMB, &figures)
            };
            Row::new(measure, Unit::Seconds, figures, target)
        };
        let (small, large) = (stop("1000", 2 * rounds - 1)?, stop("10000", rounds)?);
        rows.extend([
            row(&format!("stopping 1,000 {description}"), 2.0, medians_of(&small)),
            row("the same, 10,000", 3.0, medians_of(&large)),
            Row::new(
                "the same, 10,000, slowest run",
                Unit::Seconds,
                slowest_of(&large),
                Target::AtMost(GRACE.as_secs_f64()),
            ),
        ]);
    }
    Ok(rows)
}

fn probe() -> Result<Vec<Row>> {
    // The text comes in two halves, or pgrep would find it in the script's own command line.
    const SCRIPT: &str = r#"if pgrep -f "$0$1" >/dev/null; then exit 0; else exit 1; fi"#;
    let mut containers = Vec::new();
    for init in inits() {
        let argv = init.with_defaults(&[&WORKLOAD, "crowd", "998", "plain"]);
        let mut container = idle_container(&argv)?;
        container.exec(&[&WORKLOAD, "idle", "wanted-newest"])?;
        container.wait_until_idle()?;
        containers.push(container);
    }
    let row = |(measure, suffix, expected): (&str, &str, i32)| {
        let text = format!("wanted-{suffix}");
        let figures = medians(25, |init| {
            let own_program = program(init.name());
            let argv: &[&str] = if init.is_jobinit() {
                &[&own_program, "--probe", "--match", &text]
            } else {
                &["/bin/bash", "-c", SCRIPT, "wanted-", suffix]
            };
            let execution = containers[init.column()].exec(argv)?;
            match execution.join().map_err(|_| "the exec thread panicked")?? {
                (code, time) if code == Some(expected) => Ok(time.as_secs_f64()),
                (code, _) => Err(format!("the probe for {text} exited with {code:?}").into()),
            }
        })?;
        let target = Target::times_fastest_peer(0.25, &figures, "bash and pgrep");
        Ok(Row::new(measure, Unit::Seconds, figures, target))
    };
    let searches = [
        ("probe for the newest of 1,000 processes", "newest", 0),
        ("the same, with no match", "absent", 1),
    ];
    searches.into_iter().map(row).collect()
}
