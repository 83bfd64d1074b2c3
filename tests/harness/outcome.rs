//! What a container did. Every failed assertion shows all of it.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

pub struct Outcome {
    /// `None` while it runs; minus N if signal N ended PID 1.
    pub status: Option<i32>,
    pub events: Vec<String>,
    pub stdout: String,
    pub stderr: String,
    pub(super) files: BTreeMap<String, Vec<u8>>,
}

impl Outcome {
    pub(super) fn read(folder: &Path, stdout: String, stderr: String) -> Self {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder).unwrap().flatten() {
            if entry.metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 16) {
                let content = fs::read(entry.path()).unwrap_or_default();
                files.insert(entry.file_name().to_string_lossy().into(), content);
            }
        }
        let events =
            fs::read_to_string(folder.join("events")).unwrap().lines().map(Into::into).collect();
        Self { status: None, events, stdout, stderr, files }
    }

    pub fn has(&self, event: &str) -> bool {
        self.events.iter().any(|seen| seen == event)
    }

    pub fn count(&self, event: &str) -> usize {
        self.events.iter().filter(|&seen| seen == event).count()
    }

    /// What `name` noted after it was ready, in order.
    pub fn of(&self, name: &str) -> Vec<&str> {
        let own =
            self.events.iter().filter_map(|event| event.strip_prefix(name)?.strip_prefix(' '));
        own.filter(|&event| event != "ready").collect()
    }

    /// A small file of the starting folder.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(Vec::as_slice)
    }

    pub fn file(&self, name: &str) -> String {
        String::from_utf8_lossy(self.bytes(name).unwrap_or_default()).into()
    }

    /// jobinit's own lines, without those of the shells.
    pub fn said(&self) -> Vec<&str> {
        self.stderr.lines().filter_map(|line| line.strip_prefix("jobinit: ")).collect()
    }

    #[track_caller]
    pub fn exited(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    /// jobinit printed nothing, so it also killed nothing.
    #[track_caller]
    pub fn quietly(&self) -> &Self {
        assert!(self.said().is_empty(), "jobinit was not quiet{self}");
        self
    }

    /// As `quietly`, for a stop that may last long enough to say what it is waiting for.
    #[track_caller]
    pub fn killed_nothing(&self) -> &Self {
        assert!(!self.said().iter().any(|line| line.contains("killed")), "jobinit killed{self}");
        self
    }

    /// jobinit printed one line, with all of these in it.
    #[track_caller]
    pub fn saying(&self, parts: &[&str]) -> &Self {
        let said = self.said();
        assert!(
            said.len() == 1 && parts.iter().all(|part| said[0].contains(part)),
            "expected {parts:?}{self}"
        );
        self
    }

    #[track_caller]
    pub fn printed(&self, stdout: &str) -> &Self {
        assert_eq!(self.stdout, stdout, "{self}");
        self
    }

    #[track_caller]
    pub fn saw(&self, name: &str, events: &[&str]) -> &Self {
        assert_eq!(self.of(name), events, "for {name}{self}");
        self
    }

    /// As `saw`, for a process whose group may have been paused for a moment.
    #[track_caller]
    pub fn saw_besides_cont(&self, name: &str, events: &[&str]) -> &Self {
        let seen: Vec<_> = self.of(name).into_iter().filter(|&event| event != "CONT").collect();
        assert_eq!(seen, events, "for {name}{self}");
        self
    }

    #[track_caller]
    pub fn in_order(&self, events: &[&str]) -> &Self {
        let places: Vec<_> =
            events.iter().map(|event| self.events.iter().position(|seen| seen == event)).collect();
        assert!(
            places.is_sorted() && !places.contains(&None),
            "expected the order {events:?}{self}"
        );
        self
    }

    #[track_caller]
    pub fn wrote(&self, name: &str, parts: &[&str]) -> &Self {
        let text = self.file(name);
        assert!(
            parts.iter().all(|part| text.contains(part)),
            "expected {parts:?} in {name}: {text:?}{self}"
        );
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { status, events, stdout, stderr, .. } = self;
        write!(
            out,
            "\n--- status: {status:?}\n--- events: {events:?}\n--- stdout:\n{stdout}\n--- stderr:\n{stderr}"
        )
    }
}
