//! Stand-ins for the programs that a job needs while it stops: servers, workers and uploads.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::time::Duration;
use std::{fs, io, thread};

use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

use crate::launchers::SLOW_CLEAN_UP;
use crate::{CLEAN_UP, note, watch};

/// A watcher that listens on these sockets, and accepts nobody.
pub fn serve(name: &str, sockets: &[&str]) {
    let listen = |&kind: &&str| -> OwnedFd {
        match kind {
            "unix" => UnixListener::bind(format!("{name}.socket")).unwrap().into(),
            "tcp" => TcpListener::bind("127.0.0.1:0").unwrap().into(),
            "any-address" => TcpListener::bind("0.0.0.0:0").unwrap().into(),
            _ => panic!("unknown socket {kind}"),
        }
    };
    let _listeners = Vec::from_iter(sockets.iter().map(listen));
    watch(name, Some("TERM"));
}

/// Has this many sockets that do not listen.
pub fn hold_sockets(count: usize) {
    let _sockets = Vec::from_iter((0..count).map(|_| UnixDatagram::unbound().unwrap()));
    note("holder ready");
    thread::sleep(Duration::MAX);
}

/// As a game server does: saves when it reads `exit`, and has no handler.
pub fn console() {
    note("server ready");
    if io::stdin().lines().any(|line| line.unwrap() == "exit") {
        thread::sleep(CLEAN_UP);
        note("server saved");
    }
}

/// Reads its input to the end, and then takes its time to store it. It has no handler.
pub fn upload(file: &str) {
    note("upload ready");
    let log = io::read_to_string(io::stdin()).unwrap();
    thread::sleep(SLOW_CLEAN_UP);
    fs::write(file, log).unwrap();
}

/// The worker of `await-result`, with no handler. Its task lasts well into the stop.
pub fn task() {
    note("worker ready");
    io::stdin().lines().next();
    thread::sleep(SLOW_CLEAN_UP);
    println!("result");
}

/// As a bare `except:` does: INT only sends it on to its next step.
pub fn catch_only_int() {
    let mut signals = Signals::new([SIGINT]).unwrap();
    note("job ready");
    signals.forever().next();
    note("next ran");
}
