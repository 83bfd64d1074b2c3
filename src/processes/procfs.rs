//! Reads `/proc`. Only `cgroup` allocates.

use std::os::fd::{AsFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open, openat};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::read;

use super::{Input, Process, Stream, is_shell, parse};
use crate::sys::{self, Pid};
use crate::text::{Text, file_name, number};

const READ_ONLY: OFlag = OFlag::O_RDONLY.union(OFlag::O_CLOEXEC);
/// Where the processes begin in a listing of `/proc`, after its other files.
const FIRST_PROCESS_ENTRY: libc::off_t = 256;
const CGROUP_FILE_SIZE: usize = 4096;

type Path = Text<32>;

pub struct Proc(OwnedFd);

impl Proc {
    /// Fails if `/proc` is missing or belongs to another PID namespace.
    pub fn open() -> Result<Self, Errno> {
        let proc = Self::open_any()?;
        let status = openat(&proc.0, c"self/status", READ_ONLY, Mode::empty())?;
        let mut buffer = [0; 2048];
        let length = read(status, &mut buffer)?;
        let is_ours =
            parse::is_own_status(buffer.get(..length).unwrap_or_default(), sys::process::own_pid());
        is_ours.then_some(proc).ok_or(Errno::EXDEV)
    }

    pub fn open_any() -> Result<Self, Errno> {
        open(c"/proc", READ_ONLY, Mode::empty()).map(Self)
    }

    /// It may also visit a PID or two below `first`.
    pub fn for_each_pid(
        &self,
        first: Pid,
        visit: &mut dyn FnMut(Pid) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        nix::unistd::lseek(
            &self.0,
            FIRST_PROCESS_ENTRY + libc::off_t::from(first),
            nix::unistd::Whence::SeekSet,
        )?;
        sys::files::list(self.0.as_fd(), &mut |name| number(name).map_or(Ok(()), &mut *visit))
    }

    pub fn open_file(&self, pid: Pid, file: &str) -> Result<OwnedFd, Errno> {
        openat(
            &self.0,
            Path::of(format_args!("{pid}/{file}\0")).as_c_str(),
            READ_ONLY,
            Mode::empty(),
        )
    }

    /// As much of a file as fits `buffer`.
    pub fn read<'a>(&self, pid: Pid, file: &str, buffer: &'a mut [u8]) -> Result<&'a [u8], Errno> {
        let length = read(self.open_file(pid, file)?, buffer)?;
        Ok(buffer.get(..length).unwrap_or_default())
    }

    /// `None` if it is gone or hidden.
    pub fn process(&self, pid: Pid) -> Result<Option<Process>, Errno> {
        match self.read(pid, "stat", &mut [0; 1024]) {
            Ok(line) => Ok(parse::stat(line)),
            Err(Errno::ENOENT | Errno::ESRCH | Errno::EACCES | Errno::EPERM) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn is_in_cgroup(&self, pid: Pid, cgroup: &[u8]) -> bool {
        self.read(pid, "cgroup", &mut [0; CGROUP_FILE_SIZE]) == Ok(cgroup)
    }

    pub fn cgroup(&self, pid: Pid) -> Option<Vec<u8>> {
        self.read(pid, "cgroup", &mut [0; CGROUP_FILE_SIZE]).ok().map(<[u8]>::to_vec)
    }

    pub fn stream(&self, pid: Pid, descriptor: RawFd) -> Stream {
        let path = descriptor_path(pid, descriptor);
        match sys::files::read_link(self.0.as_fd(), path.as_c_str(), &mut [0; 32]) {
            Ok(link) => parse::stream(link).unwrap_or_else(|| {
                let inode = sys::files::fifo_inode(self.0.as_fd(), path.as_c_str());
                inode.map_or(Stream::Other, |inode| Stream::Pipe(inode as i64 | i64::MIN))
            }),
            Err(Errno::ENOENT | Errno::ESRCH) => Stream::Other,
            Err(_) => Stream::Unknown,
        }
    }

    /// A script that was run by its `#!` line has its own name, not its shell's. The command line is
    /// the last resort, since reading it waits for a process whose memory hangs.
    pub fn runs_shell(&self, pid: Pid) -> bool {
        let (path, buffer) = (Path::of(format_args!("{pid}/exe\0")), &mut [0; 256]);
        let program = match sys::files::read_link(self.0.as_fd(), path.as_c_str(), buffer) {
            Ok(program) if !program.ends_with(b"/busybox") => program,
            _ => self.read(pid, "cmdline", buffer).unwrap_or_default(),
        };
        is_shell(file_name(program.split(|&byte| byte == 0).next().unwrap_or_default()))
    }

    /// A parent's descriptor for `stream`, if it is among the first few hundred.
    pub fn find_descriptor(&self, pid: Pid, stream: Stream) -> Option<RawFd> {
        (3..256).find(|&descriptor| self.stream(pid, descriptor) == stream)
    }

    pub fn is_same_file(&self, pid: Pid, descriptor: RawFd, other: RawFd) -> bool {
        let [first, second] = [descriptor, other].map(|descriptor| {
            let (path, mut link) = (descriptor_path(pid, descriptor), [0; 32]);
            sys::files::read_link(self.0.as_fd(), path.as_c_str(), &mut link).ok()?;
            Some(link)
        });
        first.is_some() && first == second
    }

    /// Opens an end of the pipe at a process's descriptor, unless something else is there by now.
    pub fn open_pipe(&self, pid: Pid, descriptor: RawFd, end: OFlag) -> Option<OwnedFd> {
        let flags = end | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
        let path = descriptor_path(pid, descriptor);
        let file = openat(&self.0, path.as_c_str(), flags, Mode::empty()).ok()?;
        (fstat(&file).ok()?.st_mode & libc::S_IFMT == libc::S_IFIFO).then_some(file)
    }

    pub fn input(&self, reader: Pid) -> Input {
        let Some(pipe) = self.open_pipe(reader, 0, OFlag::O_RDONLY) else { return Input::Unknown };
        match poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::empty())], PollTimeout::ZERO) {
            Ok(0) => Input::Open,
            Ok(_) => Input::Ended,
            Err(_) => Input::Unknown,
        }
    }
}

fn descriptor_path(pid: Pid, descriptor: RawFd) -> Path {
    Path::of(format_args!("{pid}/fd/{descriptor}\0"))
}
