//! Reads `/proc`. Only `cgroup` allocates.

use std::ffi::CStr;
use std::os::fd::{AsFd, OwnedFd};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open, openat};
use nix::sys::stat::Mode;
use nix::unistd::read;

use super::parse;
use crate::stop::{Process, Stream};
use crate::sys::{self, Pid};
use crate::text::{Text, contains, number};

const READ_ONLY: OFlag = OFlag::O_RDONLY.union(OFlag::O_CLOEXEC);
const CGROUP_FILE_SIZE: usize = 4096;

pub struct Proc(OwnedFd);

impl Proc {
    /// Fails if `/proc` is missing or belongs to another PID namespace.
    pub fn open() -> Result<Self, Errno> {
        let proc = Self(open(c"/proc", READ_ONLY, Mode::empty())?);
        let status = openat(&proc.0, c"self/status", READ_ONLY, Mode::empty())?;
        let mut buffer = [0; 2048];
        let length = read(status, &mut buffer)?;
        let is_ours =
            parse::is_own_status(buffer.get(..length).unwrap_or_default(), sys::process::own_pid());
        is_ours.then_some(proc).ok_or(Errno::EXDEV)
    }

    pub fn for_each_pid(
        &self,
        visit: &mut dyn FnMut(Pid) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        nix::unistd::lseek(&self.0, 0, nix::unistd::Whence::SeekSet)?;
        sys::files::list(self.0.as_fd(), &mut |name| number(name).map_or(Ok(()), &mut *visit))
    }

    pub fn open_file(&self, pid: Pid, file: &str) -> Result<OwnedFd, Errno> {
        with_path(pid, file, |path| openat(&self.0, path, READ_ONLY, Mode::empty()))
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

    pub fn stream(&self, pid: Pid, descriptor: &str) -> Stream {
        with_path(pid, descriptor, |path| {
            let mut buffer = [0; 32];
            match sys::files::read_link(self.0.as_fd(), path, &mut buffer) {
                Ok(b"/dev/null") | Err(Errno::ENOENT | Errno::ESRCH) => Stream::Other,
                // A named pipe's inode is from another series than the nameless ones'.
                Ok([b'/', ..]) => sys::files::fifo_inode(self.0.as_fd(), path)
                    .map_or(Stream::Other, |inode| Stream::Pipe(!inode)),
                Ok(link) => parse::pipe_inode(link).map_or(Stream::Other, Stream::Pipe),
                Err(_) => Stream::Unknown,
            }
        })
    }

    pub fn is_in_sigwait(&self, pid: Pid) -> bool {
        self.read(pid, "wchan", &mut [0; 64]).is_ok_and(|place| contains(place, b"sigtimedwait"))
    }
}

fn with_path<T>(pid: Pid, file: &str, action: impl FnOnce(&CStr) -> T) -> T {
    let path = Text::<32>::of(format_args!("{pid}/{file}\0"));
    action(CStr::from_bytes_with_nul(path.as_bytes()).unwrap_or_default())
}
