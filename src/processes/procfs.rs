//! Reads `/proc`.

use std::os::fd::{AsFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open, openat};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::{Whence, lseek, read};

use super::{MANY_PROCESSES, Owners, Process, State, Stream, parse};
use crate::sys::{Pid, files, process::own_pid};
use crate::text::{Text, checksum, number};

const READ_ONLY: OFlag = OFlag::O_RDONLY.union(OFlag::O_CLOEXEC);
/// Where the processes begin in a listing of `/proc`, after its other files.
const FIRST_PROCESS_ENTRY: libc::off_t = 256;
/// A process that forks and ends between the listing and the reading of its `stat` would hide its child, so the
/// listing is repeated. A job that forks all the time must not keep that going.
const MOST_LISTINGS: usize = 3;
const CGROUP_FILE_SIZE: usize = 4096;

type Visit<'a, T> = &'a mut dyn FnMut(Pid) -> Result<T, Errno>;

pub struct Proc(OwnedFd);

impl Proc {
    /// Fails if `/proc` is missing or belongs to another PID namespace.
    pub fn open() -> Result<Self, Errno> {
        let (proc, status) = (open(c"/proc", READ_ONLY, Mode::empty())?, &mut [0; 2048]);
        let length = read(openat(&proc, c"self/status", READ_ONLY, Mode::empty())?, status)?;
        let is_ours = parse::is_own_status(status.get(..length).unwrap_or_default(), own_pid());
        is_ours.then_some(Self(proc)).ok_or(Errno::EXDEV)
    }

    /// It may also visit a PID or two below `first`.
    pub fn for_each_pid(&self, first: Pid, visit: Visit<()>) -> Result<(), Errno> {
        lseek(&self.0, FIRST_PROCESS_ENTRY + libc::off_t::from(first), Whence::SeekSet)?;
        files::list(self.0.as_fd(), &mut |name| number(name).map_or(Ok(()), &mut *visit))
    }

    /// Every process that has not ended, in the order of their PIDs.
    pub fn list(&self, read: Visit<Option<Process>>) -> Result<Vec<Process>, Errno> {
        let mut processes = Vec::<Process>::new();
        for _ in 0..MOST_LISTINGS {
            let known = processes.len();
            // Of very many, only the end is listed again, which is where new PIDs are until they wrap.
            let first =
                processes.last().filter(|_| known > MANY_PROCESSES).map_or(0, |last| last.pid);
            self.for_each_pid(first, &mut |pid| {
                if let Err(at) = processes.binary_search_by_key(&pid, |process| process.pid) {
                    processes.try_reserve(1).map_err(|_| Errno::ENOMEM)?;
                    let gone = Process { pid, state: State::Ended, ..Process::default() };
                    processes.insert(at, read(pid)?.unwrap_or(gone));
                }
                Ok(())
            })?;
            if processes.len() == known {
                break;
            }
        }
        processes.retain(|process| process.state != State::Ended);
        Ok(processes)
    }

    pub fn oldest(&self, is_wanted: &dyn Fn(&Process) -> bool) -> Option<Process> {
        let processes = self.list(&mut |pid| self.process(pid)).ok()?;
        processes.iter().filter(|it| is_wanted(it)).min_by_key(|it| it.started).copied()
    }

    pub fn open_file(&self, pid: Pid, file: &str) -> Result<OwnedFd, Errno> {
        let path = Text::<32>::of(format_args!("{pid}/{file}\0"));
        openat(&self.0, path.as_c_str(), READ_ONLY, Mode::empty())
    }

    /// As much of a file as fits `buffer`.
    pub fn read<'a>(&self, pid: Pid, file: &str, buffer: &'a mut [u8]) -> Result<&'a [u8], Errno> {
        let length = read(self.open_file(pid, file)?, buffer)?;
        Ok(buffer.get(..length).unwrap_or_default())
    }

    /// For the tools. The init reads nothing that has no bound.
    pub fn read_whole(&self, pid: Pid, file: &str) -> Result<Vec<u8>, Errno> {
        let (file, mut whole, part) = (self.open_file(pid, file)?, Vec::new(), &mut [0; 4096]);
        loop {
            let length = read(&file, part)?;
            whole.extend(part.get(..length).unwrap_or_default());
            if length < part.len() {
                return Ok(whole);
            }
        }
    }

    /// `None` if it is gone or hidden.
    pub fn process(&self, pid: Pid) -> Result<Option<Process>, Errno> {
        match self.read(pid, "stat", &mut [0; 1024]) {
            Err(Errno::ENOENT | Errno::ESRCH | Errno::EACCES | Errno::EPERM) => Ok(None),
            line => line.map(parse::stat),
        }
    }

    pub fn is_in_cgroup(&self, pid: Pid, cgroup: &[u8]) -> bool {
        self.read(pid, "cgroup", &mut [0; CGROUP_FILE_SIZE]) == Ok(cgroup)
    }

    pub fn cgroup(&self, pid: Pid) -> Option<Vec<u8>> {
        self.read(pid, "cgroup", &mut [0; CGROUP_FILE_SIZE]).ok().map(<[u8]>::to_vec)
    }

    pub fn owners(&self, pid: Pid) -> Owners {
        parse::owners(self.read(pid, "status", &mut [0; 1024]).unwrap_or_default())
    }

    /// The path of its program. The command line is the last resort, since reading it waits for a
    /// process whose memory hangs.
    pub fn program<'a>(&self, it: &Process, buffer: &'a mut [u8]) -> &'a [u8] {
        let path = Text::<32>::of(format_args!("{}/exe\0", it.pid));
        let link = files::read_link(self.0.as_fd(), path.as_c_str(), buffer).unwrap_or_default();
        // A package upgrade replaces the file under a running program.
        let link = link.strip_suffix(b" (deleted)").unwrap_or(link);
        let length = link.len();
        if !link.is_empty() && !link.ends_with(b"/busybox") {
            return buffer.get(..length).unwrap_or_default();
        }
        if it.is_shell {
            return b"sh";
        }
        let line = self.read(it.pid, "cmdline", buffer).unwrap_or_default();
        line.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    pub fn stream(&self, pid: Pid, descriptor: RawFd) -> Stream {
        let path = descriptor_path(pid, descriptor);
        match files::read_link(self.0.as_fd(), path.as_c_str(), &mut [0; 256]) {
            Ok(link) => parse::stream(link).unwrap_or_else(|| {
                let inode = files::fifo_inode(self.0.as_fd(), path.as_c_str());
                inode.map_or(Stream::File(checksum(link)), |inode| {
                    Stream::Pipe(inode as i64 | i64::MIN)
                })
            }),
            Err(Errno::ENOENT | Errno::ESRCH) => Stream::Other,
            Err(_) => Stream::Unknown,
        }
    }

    /// Whether one of its descriptors is wanted. They come from the lowest up.
    pub fn find_descriptor(&self, pid: Pid, is_wanted: &mut dyn FnMut(RawFd) -> bool) -> bool {
        const FOUND: Errno = Errno::ECANCELED;
        let visit = &mut |name: &[u8]| match number(name).is_some_and(&mut *is_wanted) {
            true => Err(FOUND),
            false => Ok(()),
        };
        self.open_file(pid, "fd").and_then(|folder| files::list(folder.as_fd(), visit))
            == Err(FOUND)
    }

    /// A checksum that tells network namespaces apart.
    pub fn network(&self, pid: Pid) -> u64 {
        let (path, buffer) = (Text::<32>::of(format_args!("{pid}/ns/net\0")), &mut [0; 32]);
        checksum(files::read_link(self.0.as_fd(), path.as_c_str(), buffer).unwrap_or_default())
    }

    /// The name of the kernel function in which it sleeps, or `0`.
    pub fn sleeps_in<'a>(&self, pid: Pid, buffer: &'a mut [u8; 64]) -> &'a [u8] {
        self.read(pid, "wchan", buffer).unwrap_or_default()
    }

    pub fn unread_bytes(&self, reader: Pid, descriptor: RawFd) -> i32 {
        let pipe = self.open_pipe(reader, descriptor, OFlag::O_RDONLY);
        pipe.map_or(0, |pipe| files::unread_bytes(pipe.as_fd()))
    }

    pub fn is_copy_of_stderr(&self, pid: Pid, descriptor: RawFd) -> bool {
        let [copy, stderr] = [descriptor, 2].map(|descriptor| {
            let (path, mut link) = (descriptor_path(pid, descriptor), [0; 32]);
            files::read_link(self.0.as_fd(), path.as_c_str(), &mut link).ok()?;
            Some(link)
        });
        copy.is_some() && copy == stderr
    }

    /// Opens an end of the pipe at a process's descriptor, unless something else is there by now.
    pub fn open_pipe(&self, pid: Pid, descriptor: RawFd, end: OFlag) -> Option<OwnedFd> {
        let flags = end | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
        let path = descriptor_path(pid, descriptor);
        let file = openat(&self.0, path.as_c_str(), flags, Mode::empty()).ok()?;
        (fstat(&file).ok()?.st_mode & libc::S_IFMT == libc::S_IFIFO).then_some(file)
    }

    pub fn input_is_open(&self, reader: Pid) -> Option<bool> {
        let pipe = self.open_pipe(reader, 0, OFlag::O_RDONLY)?;
        let hang_up = PollFd::new(pipe.as_fd(), PollFlags::empty());
        Some(poll(&mut [hang_up], PollTimeout::ZERO).ok()? == 0)
    }
}

fn descriptor_path(pid: Pid, descriptor: RawFd) -> Text<32> {
    Text::of(format_args!("{pid}/fd/{descriptor}\0"))
}
