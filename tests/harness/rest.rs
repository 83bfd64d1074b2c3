//! Tells when all of a container's processes sleep, so that a test knows what a signal will find.

use std::fs;
use std::path::PathBuf;

use super::{Container, Outcome};

/// Each thread, and how often it has run. If two are equal, nothing ran between them.
#[derive(PartialEq)]
pub struct Rest(Vec<(PathBuf, String)>);

impl Container {
    /// `None` if a thread is at work, or the container has ended.
    pub fn rest(&self) -> Option<Rest> {
        let mut threads = Vec::new();
        for entry in fs::read_dir(format!("/proc/{}/root/proc", self.pid_if_running()?)).ok()? {
            let process = entry.ok()?;
            if process.file_name().to_string_lossy().parse::<u32>().is_err() {
                continue;
            }
            for thread in fs::read_dir(process.path().join("task")).ok()? {
                let path = thread.ok()?.path();
                let status = fs::read_to_string(path.join("status")).ok()?;
                if status.contains("State:\tR") || status.contains("State:\tD") {
                    return None;
                }
                let switches = status.lines().filter(|line| line.contains("ctxt_switches"));
                threads.push((path, switches.collect()));
            }
        }
        Some(Rest(threads))
    }

    pub fn is_at_rest(&self) -> bool {
        self.rest().is_some_and(|first| self.rest() == Some(first))
    }

    #[track_caller]
    pub fn wait_for_rest(&self) {
        self.wait_until("all processes to sleep", |_| self.is_at_rest());
    }

    /// As `stop_when_ready`, once nothing is still starting either.
    #[track_caller]
    pub fn stop_at_rest(self, names: &[&str]) -> Outcome {
        for name in names {
            self.wait_for(&format!("{name} ready"));
        }
        self.wait_for_rest();
        self.stop_when_ready(&[])
    }
}
