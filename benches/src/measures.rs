//! The speed measures. docs/performance.md gives the method of each.

use crate::Result;
use crate::container::{Container, PATIENCE};
use crate::inits::{INITS, Init, WORKLOAD, program};
use crate::table::{Figures, Row, Target, Unit};
use crate::timing::{median, on_one_cpu, random_below};
use std::time::Duration;

type Measure = fn() -> Result<Vec<Row>>;
type Samples = [Vec<f64>; INITS.len()];

pub const ALL: [(&str, Measure); 8] = [
    ("start", start_and_exit),
    ("signal", signal_round_trip),
    ("memory", idle_memory),
    ("wake-ups", idle_wake_ups),
    ("idle-stop", stop_idle_shell),
    ("exec-end", exec_end_to_exit),
    ("crowd", stop_crowds),
    ("probe", probe),
];

/// Takes one sample of each init in every round, in a new random order.
fn interleave(rounds: usize, mut sample: impl FnMut(Init) -> Result<f64>) -> Result<Samples> {
    let mut samples = Samples::default();
    for _ in 0..rounds {
        let mut order = INITS;
        order.sort_by_cached_key(|_| random_below(Duration::from_secs(1)));
        for init in order {
            let value = sample(init).map_err(|error| format!("{}: {error}", init.name()))?;
            samples[init as usize].push(value);
        }
    }
    Ok(samples)
}

fn medians(rounds: usize, sample: impl FnMut(Init) -> Result<f64>) -> Result<Figures> {
    Ok(interleave(rounds, sample)?.map(median))
}

fn slowest(samples: &Samples) -> Figures {
    samples.each_ref().map(|values| values.iter().copied().fold(f64::NAN, f64::max))
}

fn fastest_peer(figures: Figures) -> f64 {
    figures[1..].iter().copied().fold(f64::INFINITY, f64::min)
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
    let figures = on_one_cpu(|| medians(1000, sample))?;
    let target = Target::Times(0.65, figures[Init::Tini as usize], "tini-static");
    Ok(vec![Row::new("start and exit around a static no-op", Unit::Seconds, figures, target)])
}

fn signal_round_trip() -> Result<Vec<Row>> {
    let sample = |init: Init| {
        let argv = init.with_defaults(&[&WORKLOAD, "round-trips", "2000"]);
        Ok(Container::start(&argv)?.read_line()?.parse()?)
    };
    let figures = on_one_cpu(|| medians(100, sample))?;
    let target = Target::Times(1.1, fastest_peer(figures), "the fastest peer");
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
    let mut watched = Vec::new();
    for init in INITS {
        let container = idle_container(&init.with_defaults(&[&WORKLOAD, "idle"]))?;
        watched.push((container.context_switches()?, container));
    }
    std::thread::sleep(Duration::from_secs(10));
    let mut figures = Figures::default();
    for (figure, (before, container)) in figures.iter_mut().zip(&mut watched) {
        *figure = (container.context_switches()? - *before) as f64;
        // An init that had died would not have woken either.
        container.time_stop(PATIENCE)?;
    }
    Ok(vec![Row::new("wake-ups in 10 idle seconds", Unit::Count, figures, Target::AtMost(0.0))])
}

fn idle_shell(init: Init) -> Result<Container> {
    let mut container = Container::start(&init.for_stop("30s", &["bash"]))?;
    container.send_line("echo ready")?;
    container.wait_until_idle()?;
    Ok(container)
}

fn stop_idle_shell() -> Result<Vec<Row>> {
    let sample = |init| Ok(idle_shell(init)?.time_stop(PATIENCE)?.as_secs_f64());
    let figures = on_one_cpu(|| medians(300, sample))?;
    let target = Target::Times(2.0, figures[Init::Dumb as usize], "dumb-init");
    Ok(vec![Row::new("TERM to exit, idle shell", Unit::Seconds, figures, target)])
}

fn exec_end_to_exit() -> Result<Vec<Row>> {
    let samples = interleave(30, |init| {
        let mut container = idle_shell(init)?;
        container.exec(&[&WORKLOAD, "clean-up"])?;
        container.wait_until_idle()?;
        container.init.signal(libc::SIGTERM)?;
        let exited = container.expect_exit(143, PATIENCE)?;
        match container.rest_of_output()?.trim() {
            "" if init == Init::Jobinit => Err("the exec'd process did not finish".into()),
            "" => Ok(f64::NAN),
            ended => Ok((exited - Duration::from_nanos(ended.parse()?)).as_secs_f64()),
        }
    })?;
    let slowest = slowest(&samples);
    let measure = "last exec'd process's end to exit";
    Ok(vec![
        Row::new(measure, Unit::Seconds, samples.map(median), Target::AtMost(0.02)),
        Row::new("the same, slowest run", Unit::Seconds, slowest, Target::None),
    ])
}

fn stop_crowds() -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (kind, description, rounds) in [
        ("plain", "processes in one group", 5),
        ("own-groups", "processes in a group each", 5),
        ("deaf", "processes that ignore TERM", 3),
    ] {
        let stop = |init: Init, count| -> Result<f64> {
            let argv = init.for_stop("2s", &[&WORKLOAD, "crowd", count, kind]);
            Ok(idle_container(&argv)?.time_stop(PATIENCE)?.as_secs_f64())
        };
        // The two sizes take turns, so that a slow spell of the machine falls on both.
        let mut small = Samples::default();
        let large = interleave(rounds, |init| {
            small[init as usize].push(stop(init, "1000")?);
            stop(init, "10000")
        })?;
        let (small, slowest) = (small.map(median), slowest(&large));
        let scaling = Target::Times(12.0, small[Init::Jobinit as usize], "its time for 1,000");
        rows.extend([
            Row::new(&format!("stopping 1,000 {description}"), Unit::Seconds, small, Target::None),
            Row::new("the same, 10,000", Unit::Seconds, large.map(median), scaling),
            Row::new("the same, 10,000, slowest run", Unit::Seconds, slowest, Target::AtMost(2.0)),
        ]);
    }
    Ok(rows)
}

fn probe() -> Result<Vec<Row>> {
    // The text comes in two halves, or pgrep would find it in the script's own command line.
    const SCRIPT: &str = r#"if pgrep -f "$0$1" >/dev/null; then exit 0; else exit 1; fi"#;
    let jobinit = program("jobinit");
    let mut containers = Vec::new();
    for init in INITS {
        let argv = init.with_defaults(&[&WORKLOAD, "crowd", "998", "plain"]);
        let mut container = idle_container(&argv)?;
        container.exec(&[&WORKLOAD, "idle", "wanted-newest"])?;
        container.wait_until_idle()?;
        containers.push(container);
    }
    let row = |(measure, suffix, expected): (&str, &str, i32)| {
        let text = format!("wanted-{suffix}");
        let figures = medians(25, |init| {
            let argv: &[&str] = match init {
                Init::Jobinit => &[&jobinit, "--probe", "--match", &text],
                _ => &["/bin/bash", "-c", SCRIPT, "wanted-", suffix],
            };
            let execution = containers[init as usize].exec(argv)?;
            match execution.join().map_err(|_| "the exec thread panicked")?? {
                (code, time) if code == Some(expected) => Ok(time.as_secs_f64()),
                (code, _) => Err(format!("the probe for {text} exited with {code:?}").into()),
            }
        })?;
        let target = Target::Times(0.25, fastest_peer(figures), "bash and pgrep");
        Ok(Row::new(measure, Unit::Seconds, figures, target))
    };
    let searches = [
        ("probe for the newest of 1,000 processes", "newest", 0),
        ("the same, with no match", "absent", 1),
    ];
    searches.into_iter().map(row).collect()
}
