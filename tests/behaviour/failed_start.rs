//! A failed start names its real cause.

use crate::harness::{Outcome, jobinit};

fn run_file(content: impl AsRef<[u8]>, mode: u32) -> Outcome {
    jobinit("").file("job", content, mode).run_words(&["./job", "one"])
}

/// This machine's `true`, changed by `edit`.
fn edited_program(edit: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let mut program = std::fs::read("/bin/true").unwrap();
    edit(&mut program);
    program
}

#[test]
fn a_missing_command() {
    jobinit("").run_words(&["nowhere"]).exited(127).saying(&["nowhere", "not found in PATH"]);
    jobinit("").run_words(&["./nowhere"]).exited(127).saying(&["./nowhere", "not found"]);
    jobinit("").run_words(&[""]).exited(127).saying(&["not found"]);
}

#[test]
fn crlf_line_endings() {
    run_file("#!/bin/sh\r\necho hi\r\n", 0o755).exited(127).saying(&["carriage return", "CRLF"]);
    run_file("#!/usr/bin/env bash\r\necho hi\r\n", 0o755).exited(127).saying(&["CRLF"]);
    jobinit("").run_words(&["true\r"]).exited(127).saying(&[r"true\r", "CRLF"]);
}

#[test]
fn a_missing_interpreter() {
    run_file("#! /opt/no/python -u\n", 0o755).exited(127).saying(&["interpreter /opt/no/python "]);
}

#[test]
fn a_missing_elf_loader() {
    let program = edited_program(|bytes| {
        let at = bytes.windows(4).position(|part| part == b"/ld-").unwrap();
        bytes[at..at + 4].copy_from_slice(b"/no-");
    });
    run_file(program, 0o755).exited(127).saying(&["ELF loader /lib", "/no-"]);
}

#[test]
fn another_cpus_binary() {
    // s390x, but little-endian, so that no emulator takes it.
    let program = edited_program(|bytes| bytes[18] = 22);
    run_file(program, 0o755).exited(126).saying(&["built for s390x", std::env::consts::ARCH]);
}

#[test]
fn a_folder() {
    jobinit("").run_words(&["/usr"]).exited(126).saying(&["folder"]);
}

#[test]
fn no_run_bit() {
    run_file("#!/bin/sh\n", 0o644).exited(126).saying(&["chmod +x"]);
}

#[test]
fn a_command_line_as_one_word() {
    jobinit("").run_words(&["echo hello"]).exited(127).saying(&["one word"]);
    jobinit("").run_words(&["/bin/echo hello"]).exited(127).saying(&["one word"]);
}

#[test]
fn a_text_file_with_no_shebang_runs_under_sh_and_a_binary_one_does_not() {
    run_file("echo $0 $1; exit 3\n", 0o755).exited(3).quietly().printed("./job one\n");
    run_file("\0\x01\x02", 0o755).exited(126).saying(&["Exec format error"]);
}

#[test]
fn the_search_of_path_passes_over_what_cannot_be_run() {
    let spec = jobinit("")
        .file("a/job", "", 0o644)
        .file("b/job/x", "", 0o644)
        .file("c/job", "echo c", 0o755);
    spec.env("PATH", "a:b:c:/usr/bin:/bin").run_words(&["job"]).printed("c\n");
}
