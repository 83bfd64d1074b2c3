//! The file that `kubectl describe pod` shows.

use std::ffi::{CStr, CString};
use std::fmt;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::{Mode, fstat};
use nix::sys::uio::pread;
use nix::time::ClockId;
use nix::unistd::{ftruncate, write};

use crate::logging::event;
use crate::settings::{self, Settings};
use crate::sys::{read_clock, strerror};
use crate::text::{Text, checksum, joined};

const LARGEST: usize = 1024;
const PREFIX: &str = "jobinit: ";
/// File times come from a clock that lags by a timer tick.
const CLOCK_LAG: Duration = Duration::from_millis(10);

pub struct TerminationLog {
    path: Option<CString>,
    may_create: bool,
    opened_at: Duration,
    /// The checksum of our last version, by which to tell that the job has not written since.
    written: Option<u64>,
}

impl TerminationLog {
    /// A relative path counts from `folder`.
    pub fn new(settings: &Settings, folder: &CStr) -> Self {
        let nowhere = &settings::TerminationLog::Nowhere;
        Self::at(if settings.plain.is_some() { nowhere } else { &settings.termination_log }, folder)
    }

    pub fn at(place: &settings::TerminationLog, folder: &CStr) -> Self {
        let path = match place {
            settings::TerminationLog::Default => Some(c"/dev/termination-log".to_owned()),
            settings::TerminationLog::At(path) => Some(joined(folder, path)),
            settings::TerminationLog::Nowhere => None,
        };
        let may_create = matches!(place, settings::TerminationLog::At(_));
        Self { path, may_create, opened_at: read_clock(ClockId::CLOCK_REALTIME), written: None }
    }

    pub fn has_written(&self) -> bool {
        self.written.is_some()
    }

    pub fn write(&mut self, report: fmt::Arguments) {
        let mut text = Text::<LARGEST>::of(format_args!("{PREFIX}{report}"));
        text.end_line();
        match self.replace(text.as_bytes()) {
            Ok(()) => {}
            Err(Errno::ENOENT) if !self.may_create => {}
            Err(error) => event!("cannot write the termination log: {}", strerror(error)),
        }
    }

    fn replace(&mut self, text: &[u8]) -> Result<(), Errno> {
        let Some(path) = self.path.as_deref() else { return Ok(()) };
        let mut flags = OFlag::O_RDWR | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
        flags.set(OFlag::O_CREAT, self.may_create);
        let file = open(path, flags, Mode::from_bits_truncate(0o666))?;
        let facts = fstat(&file)?;
        let is_regular = facts.st_mode & libc::S_IFMT == libc::S_IFREG;

        let mut buffer = [0; LARGEST + 1];
        let length = if is_regular { pread(&file, &mut buffer, 0)? } else { 0 };
        let present = buffer.get(..length).unwrap_or_default();
        let modified = Duration::from_secs(facts.st_mtime as u64)
            .saturating_add(Duration::from_nanos(facts.st_mtime_nsec as u64));
        let is_an_earlier_runs = present.starts_with(PREFIX.as_bytes())
            && modified.saturating_add(CLOCK_LAG) < self.opened_at;
        if !(present.is_empty() || self.written == Some(checksum(present)) || is_an_earlier_runs) {
            return Err(Errno::EEXIST);
        }
        // Written over the old version and then cut, so that a KILL in between leaves a report.
        write(&file, text)?;
        self.written = Some(checksum(text));
        if length > text.len() { ftruncate(&file, text.len() as libc::off_t) } else { Ok(()) }
    }
}
