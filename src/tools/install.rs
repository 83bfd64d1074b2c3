//! `--install`. Signals stay blocked, so only KILL can interrupt it.

use std::ffi::{CStr, CString};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::errno::Errno;
use nix::time::ClockId;

use crate::launch::formats::{Format, identify};
use crate::logging::say;
use crate::sys;
use crate::text::{Escaped, as_path};

/// Stops at the first destination that fails.
pub fn install(destinations: &[CString]) -> Result<(), String> {
    let binary = own_binary()
        .map_err(|error| format!("cannot read the running binary: {}", reason(&error)))?;
    for destination in destinations {
        copy(&binary, destination)?;
    }

    if let Format::Elf { loader: Some(loader), .. } = identify(&binary) {
        say!(
            "warning: this binary is dynamically linked, and will not start in an image without {}",
            Escaped(loader)
        );
    }
    Ok(())
}

fn copy(binary: &[u8], destination: &CStr) -> Result<(), String> {
    let mut path = as_path(destination.to_bytes()).to_owned();
    if path.is_dir() || destination.to_bytes().ends_with(b"/") {
        path.push("jobinit");
    }
    // Containers that share a volume all have the same PIDs, so the time names the draft.
    let now = sys::read_clock(ClockId::CLOCK_REALTIME);
    let draft = path.with_file_name(format!(".jobinit.{}.{}", now.as_secs(), now.subsec_nanos()));
    let refusal =
        |reason| format!("cannot install to {}: {reason}", Escaped(destination.to_bytes()));
    let failure = |error| refusal(reason(&error));
    if path.symlink_metadata().is_ok_and(|old| !old.is_file() && !old.is_symlink()) {
        return Err(refusal("something other than a file is there"));
    }
    let file = File::create_new(&draft).map_err(failure)?;
    fill_and_rename(file, binary, &draft, &path).map_err(|error| {
        let _ = fs::remove_file(&draft);
        failure(error)
    })
}

fn reason(error: &io::Error) -> &'static str {
    sys::strerror(error.raw_os_error().map_or(Errno::EIO, Errno::from_raw))
}

fn own_binary() -> io::Result<Vec<u8>> {
    fs::read("/proc/self/exe")
        .or_else(|error| fs::read(as_path(sys::files::own_path().ok_or(error)?.to_bytes())))
}

fn fill_and_rename(mut file: File, binary: &[u8], draft: &Path, path: &Path) -> io::Result<()> {
    file.write_all(binary)?;
    file.set_permissions(Permissions::from_mode(0o755))?;
    file.sync_all()?;
    // A file that is open for writing cannot be run.
    drop(file);
    fs::rename(draft, path)
}
