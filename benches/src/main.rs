//! The harness behind `benches/run` and `benches/load`, and the workloads that they start.

mod cgroup;
mod chains;
mod container;
mod endings;
mod guard;
mod inits;
mod jobs;
mod limits;
mod load;
mod measures;
mod rounds;
mod stop_cases;
#[allow(unsafe_code)]
mod sys;
mod table;
mod timing;
mod workloads;

use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let passed = match arguments.as_slice() {
        ["run", arguments @ ..] => benchmark(arguments),
        ["load", names @ ..] => load_test(names),
        workload => workloads::run(workload).map(|()| true),
    };
    match passed {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("jobinit-bench: {error}");
            ExitCode::from(2)
        }
    }
}

/// Returns whether jobinit met every target and passed every stop case.
fn benchmark(arguments: &[&str]) -> Result<bool> {
    let (mut peers, mut names, mut words) = (Vec::new(), Vec::new(), arguments.iter().copied());
    while let Some(word) = words.next() {
        match word {
            "--peer" => peers.push(words.next().ok_or("--peer needs a path")?),
            "--quick" => rounds::IS_QUICK.store(true, Relaxed),
            name => names.push(name),
        }
    }
    inits::choose_peers(&peers)?;
    let known: Vec<_> = measures::ALL.iter().map(|(name, _)| *name).collect();
    let is_chosen = choose(&names, &[&known[..], &["stop-cases"]].concat())?;
    let (mut rows, mut all_measured) = (Vec::new(), true);
    for (name, measure) in measures::ALL.iter().filter(|(name, _)| is_chosen(name)) {
        let began = timing::now();
        let outcome = measure();
        eprintln!("measured {name} in {:.0?}", timing::now() - began);
        match outcome {
            Ok(measured) => rows.extend(measured),
            Err(error) => {
                println!("FAILED  {name}: {error}");
                all_measured = false;
            }
        }
    }
    println!("{}", table::machine()?);
    if rounds::IS_QUICK.load(Relaxed) {
        println!("Measured with `--quick`.");
    }
    if !rows.is_empty() {
        table::print_speed(&rows);
    }
    let cases_passed = !is_chosen("stop-cases") || stop_cases::run_and_print()?;
    Ok(all_measured && cases_passed && rows.iter().all(|row| row.met() != Some(false)))
}

fn load_test(names: &[&str]) -> Result<bool> {
    let is_chosen = choose(names, &load::ALL.map(|(name, _)| name))?;
    let mut passed = true;
    for (name, test) in load::ALL.iter().filter(|(name, _)| is_chosen(name)) {
        let began = timing::now();
        let outcome = test();
        let seconds = (timing::now() - began).as_secs_f64();
        match &outcome {
            Ok(summary) => println!("ok      {name} ({seconds:.1} s): {summary}"),
            Err(error) => println!("FAILED  {name} ({seconds:.1} s): {error}"),
        }
        passed &= outcome.is_ok();
    }
    Ok(passed)
}

/// No name chooses everything.
fn choose<'a>(names: &'a [&str], known: &[&str]) -> Result<impl Fn(&str) -> bool + use<'a>> {
    match names.iter().find(|name| !known.contains(name)) {
        Some(name) => Err(format!("{name} is not one of: {}", known.join(", ")).into()),
        None => Ok(|name: &str| names.is_empty() || names.contains(&name)),
    }
}
