//! The programs that run inside the containers. Most print `ready` once they are set up.

use crate::timing::{median, now, random_below};
use crate::{Result, sys};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, pause, setpgid, setsid};
use signal_hook::iterator::Signals;
use std::collections::VecDeque;
use std::os::unix::net::UnixStream;
use std::process::{Command, exit};
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

pub fn run(arguments: &[&str]) -> Result<()> {
    match arguments {
        ["idle", ..] => ready_and_idle(),
        ["round-trips", count] => time_round_trips(count.parse()?),
        ["acknowledge"] => acknowledge_signals(),
        ["clean-up"] => clean_up_on_term(),
        ["crowd", count, kind] => crowd(count.parse()?, kind),
        ["chain", length, kind] => chain(length.parse()?, kind),
        ["sockets", children, each] => hold_sockets(children.parse()?, each.parse()?),
        ["spin"] => spin(),
        ["orphans", batch] => make_orphans(batch.parse()?),
        ["fork-forever", groups] => fork_forever(*groups == "own-groups"),
        _ => Err("start this through benches/run or benches/load".into()),
    }
}

fn idle() -> Result<()> {
    loop {
        pause();
    }
}

/// Not a session: on a host, but not in a container, the scheduler gives each session a fair share.
fn lead_a_group() -> Result<()> {
    Ok(setpgid(Pid::from_raw(0), Pid::from_raw(0))?)
}

fn ready_and_idle() -> Result<()> {
    println!("ready");
    idle()
}

/// Signals the init, waits for the signal to come back, and prints the median in seconds.
fn time_round_trips(count: usize) -> Result<()> {
    if std::process::id() != 2 {
        return Err("not the first child in a new PID namespace".into());
    }
    let signal = SigSet::from(Signal::SIGUSR1);
    signal.thread_block()?;
    let round_trip = |_| {
        let sent = now();
        kill(Pid::from_raw(1), Signal::SIGUSR1)?;
        signal.wait()?;
        Ok((now() - sent).as_secs_f64())
    };
    println!("{}", median((0..count).map(round_trip).collect::<Result<_>>()?));
    Ok(())
}

/// Prints the number of each signal that arrives.
fn acknowledge_signals() -> Result<()> {
    SigSet::all().thread_block()?;
    println!("ready");
    loop {
        println!("{}", sys::take_signal()?);
    }
}

/// Ends a random while after TERM, so as to fall anywhere between an init's polls, and says when.
fn clean_up_on_term() -> Result<()> {
    setsid()?;
    let mut signals = Signals::new([libc::SIGTERM])?;
    println!("ready");
    signals.forever().next();
    std::thread::sleep(Duration::from_millis(20) + random_below(Duration::from_millis(480)));
    println!("{}", now().as_nanos());
    Ok(())
}

/// Sleeps until URG, so that the CPU limit can be set first.
fn spin() -> Result<()> {
    let start = SigSet::from(Signal::SIGURG);
    start.thread_block()?;
    start.wait()?;
    loop {
        std::hint::spin_loop();
    }
}

/// Starts idle children: plain ones, ones in their `own-groups`, or ones `deaf` to TERM. `patient`
/// ones, and their parent too, handle TERM and go on waiting.
fn crowd(count: usize, kind: &str) -> Result<()> {
    sys::set_term_ignored(kind == "deaf")?;
    if kind == "patient" {
        signal_hook::flag::register(libc::SIGTERM, Arc::default())?;
    }
    for _ in 0..count {
        sys::fork(|| {
            if kind == "own-groups" {
                lead_a_group()?;
            }
            idle()
        })?;
    }
    if kind == "deaf" {
        sys::set_term_ignored(false)?;
    }
    ready_and_idle()
}

/// Starts children that hold `each` sockets. All handle TERM and go on waiting.
fn hold_sockets(children: usize, each: usize) -> Result<()> {
    signal_hook::flag::register(libc::SIGTERM, Arc::default())?;
    for _ in 0..children {
        // The parent closes its copies before it makes the next child's.
        let _pairs = (0..each / 2).map(|_| UnixStream::pair()).collect::<io::Result<Vec<_>>>()?;
        sys::fork(idle)?;
    }
    ready_and_idle()
}

/// Each process starts the next and waits for it. `forwarding` ones pass TERM on, as a launcher
/// does, and `plain` ones die of it. The last one prints when its TERM came.
fn chain(length: usize, kind: &str) -> Result<()> {
    if length == 1 {
        return time_term();
    }
    let mut command = Command::new(env::current_exe()?);
    command.args(["chain", &(length - 1).to_string(), kind]);
    if kind == "forwarding" {
        forward_term(command)?;
    } else {
        command.status()?;
    }
    exit(128 + libc::SIGTERM)
}

/// Returns when the command has ended.
fn forward_term(mut command: Command) -> Result<()> {
    let mut signals = Signals::new([libc::SIGTERM, libc::SIGCHLD])?;
    let mut child = command.spawn()?;
    while child.try_wait()?.is_none() {
        if signals.wait().any(|signal| signal == libc::SIGTERM) {
            kill(Pid::from_raw(child.id().try_into()?), Signal::SIGTERM)?;
        }
    }
    Ok(())
}

fn time_term() -> Result<()> {
    let mut signals = Signals::new([libc::SIGTERM])?;
    println!("ready");
    signals.forever().next();
    println!("{}", now().as_nanos());
    Ok(())
}

/// Makes a batch of orphans for each line of input, which says how many share a parent.
fn make_orphans(batch: usize) -> Result<()> {
    for line in io::stdin().lines() {
        let siblings: usize = line?.parse()?;
        for _ in 0..batch / siblings {
            let parent =
                sys::fork(|| (0..siblings).try_for_each(|_| sys::fork(|| Ok(())).map(drop)))?;
            if waitpid(parent, None)? != WaitStatus::Exited(parent, 0) {
                return Err("a parent could not fork".into());
            }
        }
        println!("made");
    }
    Ok(())
}

/// No child ends by itself, so a single one that a stop misses holds the container.
fn fork_forever(own_groups: bool) -> Result<()> {
    const MOST_ALIVE: usize = 50;
    let mut children = VecDeque::new();
    println!("ready");
    loop {
        children.push_back(sys::fork(|| {
            if own_groups {
                lead_a_group()?;
            }
            idle()
        })?);
        if children.len() > MOST_ALIVE
            && let Some(oldest) = children.pop_front()
        {
            kill(oldest, Signal::SIGKILL)?;
            waitpid(oldest, None)?;
        }
    }
}
