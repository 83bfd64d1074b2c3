//! Descriptors and the terminal.

use std::ffi::{CStr, c_uint};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;

/// Where `close_range` is missing (before Linux 5.9), descriptors are closed one by one up to here.
const DESCRIPTOR_SWEEP: RawFd = 16384;

// The standard streams, without std's buffers and locks.
// SAFETY: if the descriptor is closed, calls on it fail with EBADF and nothing more.
pub const STDIN: BorrowedFd = unsafe { BorrowedFd::borrow_raw(libc::STDIN_FILENO) };
// SAFETY: as above.
pub const STDOUT: BorrowedFd = unsafe { BorrowedFd::borrow_raw(libc::STDOUT_FILENO) };
// SAFETY: as above.
pub const STDERR: BorrowedFd = unsafe { BorrowedFd::borrow_raw(libc::STDERR_FILENO) };

/// Closes the inherited descriptors. A file of jobinit's own that is open now would go with them.
pub fn close_from(first: RawFd) {
    // SAFETY: this touches no memory; a value that owned a descriptor would only get EBADF.
    if unsafe { libc::syscall(libc::SYS_close_range, first, c_uint::MAX, 0) } != 0 {
        for descriptor in first..DESCRIPTOR_SWEEP {
            // SAFETY: as above.
            unsafe { libc::close(descriptor) };
        }
    }
}

/// # Safety
/// `result` is that of a system call that returns a new descriptor.
pub(super) unsafe fn adopt(result: libc::c_long) -> Result<OwnedFd, Errno> {
    // SAFETY: the descriptor is new, so nothing else owns it.
    Errno::result(result).map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor as RawFd) })
}

/// The number of bytes that wait in a pipe or a socket.
pub fn unread_bytes(file: BorrowedFd) -> libc::c_int {
    let mut count: libc::c_int = 0;
    // SAFETY: this ioctl fills one integer.
    unsafe { libc::ioctl(file.as_raw_fd(), libc::FIONREAD, &raw mut count) };
    count
}

/// Reads from a socket without waiting, and without a change to the open file.
pub fn receive_without_waiting(socket: BorrowedFd, buffer: &mut [u8]) -> Result<usize, Errno> {
    let (into, size) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: the pointer and size are those of `buffer`.
    let length = unsafe { libc::recv(socket.as_raw_fd(), into, size, libc::MSG_DONTWAIT) };
    Ok(Errno::result(length)? as usize)
}

pub fn give_up_terminal() -> Result<(), Errno> {
    // SAFETY: this ioctl takes no argument.
    Errno::result(unsafe { libc::ioctl(libc::STDIN_FILENO, libc::TIOCNOTTY) }).map(drop)
}

pub fn take_terminal() {
    // SAFETY: this ioctl takes an integer; 0 never steals the terminal from another session.
    unsafe { libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY, 0) };
}

/// Writes to a socket, or since Linux 6.4 a pipe, without waiting and without a change to the open
/// file, which the job shares. Fails with EAGAIN if it is full.
pub fn write_without_waiting(file: BorrowedFd, bytes: &[u8]) -> Result<(), Errno> {
    const RWF_NOWAIT: libc::c_int = 8;
    let (file, start, length) = (file.as_raw_fd(), bytes.as_ptr().cast_mut().cast(), bytes.len());
    // SAFETY: the pointer and length are those of a live slice, which is only read.
    match Errno::result(unsafe { libc::send(file, start, length, libc::MSG_DONTWAIT) }) {
        Ok(_) => Ok(()),
        Err(Errno::EAGAIN) => Err(Errno::EAGAIN),
        Err(_) => {
            let part = libc::iovec { iov_base: start, iov_len: length };
            let (parts, here) = (&raw const part, -1 as libc::c_long);
            // SAFETY: one iovec over the same slice. The offset is passed as two halves.
            let written = unsafe {
                libc::syscall(libc::SYS_pwritev2, file, parts, 1usize, here, here, RWF_NOWAIT)
            };
            Errno::result(written).map(drop)
        }
    }
}

/// The inode number of a named pipe. Unlike `stat`, this never waits for a network file system.
pub fn fifo_inode(folder: BorrowedFd, path: &CStr) -> Option<u64> {
    /// The kernel's `struct statx`, which the libc crate lacks for musl.
    #[repr(C)]
    #[derive(Default)]
    struct Statx {
        before: [u32; 7],
        mode: u16,
        inode: u64,
        after: [u64; 27],
    }
    const DONT_SYNC: libc::c_int = 0x4000;
    const TYPE_AND_INODE: c_uint = 0x101;
    let mut facts = Statx::default();
    let (folder, path, into) = (folder.as_raw_fd(), path.as_ptr(), &raw mut facts);
    // SAFETY: `path` is NUL-terminated, and `facts` has the 256 bytes that the kernel fills.
    unsafe { libc::syscall(libc::SYS_statx, folder, path, DONT_SYNC, TYPE_AND_INODE, into) };
    (libc::mode_t::from(facts.mode) & libc::S_IFMT == libc::S_IFIFO).then_some(facts.inode)
}

/// The path that this program was started by.
pub fn own_path() -> Option<&'static CStr> {
    // SAFETY: getauxval takes an integer, and gives 0 for an entry that is missing.
    let path = unsafe { libc::getauxval(libc::AT_EXECFN) } as *const libc::c_char;
    // SAFETY: this entry points to a NUL-terminated string that lasts as long as the process.
    (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })
}

/// Calls `visit` with each name in `folder`. std's and nix's iterators panic if `close` is refused.
pub fn list(
    folder: BorrowedFd,
    visit: &mut dyn FnMut(&[u8]) -> Result<(), Errno>,
) -> Result<(), Errno> {
    const LENGTH_AT: usize = 16;
    const NAME_AT: usize = 19;
    let mut buffer = [0u8; 4096];
    loop {
        let (into, size) = (buffer.as_mut_ptr(), buffer.len());
        // SAFETY: the pointer and size are those of `buffer`.
        let filled = unsafe { libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), into, size) };
        let mut entries = buffer.get(..Errno::result(filled)? as usize).unwrap_or_default();
        if entries.is_empty() {
            return Ok(());
        }
        while let Some(&[low, high]) = entries.get(LENGTH_AT..LENGTH_AT + 2) {
            let length = u16::from_ne_bytes([low, high]).into();
            let (entry, rest) = entries.split_at_checked(length).ok_or(Errno::EIO)?;
            let name = CStr::from_bytes_until_nul(entry.get(NAME_AT..).ok_or(Errno::EIO)?);
            visit(name.map_err(|_| Errno::EIO)?.to_bytes())?;
            entries = rest;
        }
    }
}

/// As much of a link's target as fits `buffer`. nix's version allocates.
pub fn read_link<'a>(
    folder: BorrowedFd,
    path: &CStr,
    buffer: &'a mut [u8],
) -> Result<&'a [u8], Errno> {
    let (into, size) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: `path` is NUL-terminated, and the pointer and size are those of `buffer`.
    let length = unsafe { libc::readlinkat(folder.as_raw_fd(), path.as_ptr(), into, size) };
    Ok(buffer.get(..Errno::result(length)? as usize).unwrap_or_default())
}
