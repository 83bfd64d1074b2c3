//! Whether a process listens on a socket.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;

use super::{Proc, Stream, parse};
use crate::set::Set;
use crate::sys::{Pid, files};
use crate::text::number;

pub fn listens(proc: &Proc, pid: Pid) -> bool {
    let sockets = sockets_of(proc, pid);
    !sockets.is_empty()
        && ["net/unix", "net/tcp", "net/tcp6"].iter().any(|table| {
            let Ok(file) = proc.open_file(pid, table) else { return false };
            let mut lines = BufReader::new(File::from(file)).split(b'\n').map_while(Result::ok);
            lines.any(|line| parse::listener(&line).is_some_and(|inode| sockets.contains(inode)))
        })
}

fn sockets_of(proc: &Proc, pid: Pid) -> Set<i64> {
    let mut sockets = Set::default();
    if let Ok(folder) = proc.open_file(pid, "fd") {
        let _ = files::list(folder.as_fd(), &mut |name| {
            if let Some(Stream::Socket(inode)) = number(name).map(|at| proc.stream(pid, at)) {
                sockets.insert(inode);
            }
            Ok(())
        });
    }
    sockets
}
