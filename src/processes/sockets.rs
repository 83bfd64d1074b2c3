//! Which processes listen on sockets. The kernel's tables are slow to read, so a scan reads each at
//! most once, and a process is asked only once.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use super::parse::{self, Address};
use super::{Identity, Listening, Proc, Process, Stream};
use crate::sys::Pid;

/// A server opens its listener before its thousands of connections.
const DESCRIPTORS_READ: i32 = 256;
/// The kernel walks a table until it has filled the buffer, and TCP's listeners come first.
const TCP_BUFFER: usize = 256;

/// What earlier scans found, by process and by the program that it ran.
#[derive(Default)]
pub struct KnownListeners(BTreeMap<(Identity, u64), Listening>);

/// One scan's questions.
pub struct Listeners<'a> {
    proc: &'a Proc,
    earlier: KnownListeners,
    known: &'a mut KnownListeners,
    /// The network namespaces whose tables have been read.
    networks: Vec<u64>,
    /// The listening sockets in those, by inode.
    addresses: BTreeMap<i64, Address>,
}

impl<'a> Listeners<'a> {
    /// Those that this scan does not ask about are forgotten.
    pub fn new(proc: &'a Proc, known: &'a mut KnownListeners) -> Self {
        let earlier = std::mem::take(known);
        Self { proc, earlier, known, networks: Vec::new(), addresses: BTreeMap::new() }
    }

    /// Unless it `may_read`, it gives only what is known.
    pub fn of(&mut self, it: &Process, may_read: bool) -> Listening {
        let key = (it.identity(), it.program);
        let listening = match self.earlier.0.get(&key) {
            Some(&listening) => listening,
            None if may_read => self.read(it),
            None => return Listening::default(),
        };
        self.known.0.insert(key, listening);
        listening
    }

    fn read(&mut self, it: &Process) -> Listening {
        let mut sockets = self.sockets_of(it.pid);
        if !sockets.is_empty() {
            self.read_tables_once(it.pid);
        }
        sockets.retain(|inode| self.addresses.contains_key(inode));
        let mut listening = Listening::default();
        if sockets.is_empty() {
            return listening;
        }
        // A socket that a worker has from its parent is no service to that parent.
        let inherited = self.sockets_of(it.parent);
        for inode in sockets.iter().filter(|inode| !inherited.contains(inode)) {
            match self.addresses.get(inode) {
                Some(Address::Unix) => listening.on_unix = true,
                Some(Address::Loopback) => listening.on_loopback = true,
                Some(Address::Network) => listening.on_network = true,
                None => {}
            }
        }
        listening
    }

    fn sockets_of(&self, pid: Pid) -> Vec<i64> {
        let mut sockets = Vec::new();
        self.proc.find_descriptor(pid, &mut |descriptor| {
            if let Stream::Socket(inode) = self.proc.stream(pid, descriptor) {
                sockets.push(inode);
            }
            descriptor >= DESCRIPTORS_READ
        });
        sockets
    }

    fn read_tables_once(&mut self, pid: Pid) {
        let network = self.proc.network(pid);
        if self.networks.contains(&network) {
            return;
        }
        self.networks.push(network);
        let open = |table| self.proc.open_file(pid, table).ok().map(File::from);
        if let Some(table) = open("net/unix") {
            let lines = rows(BufReader::new(table));
            self.addresses.extend(lines.filter_map(|line| parse::unix_listener(&line)));
        }
        for table in ["net/tcp", "net/tcp6"].into_iter().filter_map(open) {
            let lines = rows(BufReader::with_capacity(TCP_BUFFER, table));
            self.addresses.extend(lines.map_while(|line| parse::tcp_listener(&line)));
        }
    }
}

/// The lines below the heading.
fn rows(table: impl BufRead) -> impl Iterator<Item = Vec<u8>> {
    table.split(b'\n').map_while(Result::ok).skip(1)
}
