//! Why a program does not start: any bytes, and scripts and ELF files built around them.
#![no_main]

use std::env::consts::ARCH;

use jobinit::launch::diagnosis::{explain, foresee};
use jobinit::launch::formats::{Format, identify};
use libfuzzer_sys::fuzz_target;
use nix::errno::Errno;

/// Whether it is 64-bit, whether it is big-endian, its machine, and the loader's header's index.
type Shape = (bool, bool, u8, u8);

fuzz_target!(|input: (Shape, (u8, u64), &[u8])| {
    let (shape, (at, damage), bytes) = input;
    any_bytes(bytes);
    a_script_reads_back(bytes);

    let mut file = an_elf_file_reads_back(shape, bytes);
    let damaged = file.iter_mut().skip(at.into());
    damaged.zip(damage.to_le_bytes()).for_each(|(byte, damage)| *byte ^= damage);
    any_bytes(&file);
});

fn any_bytes(head: &[u8]) {
    let format = identify(head);
    assert_eq!(matches!(format, Format::Script { .. }), head.starts_with(b"#!"));
    assert!(foresee(&format).is_none() || head.contains(&b'\r'));
    if let Format::Elf { loader, .. } = format {
        assert!(head.starts_with(b"\x7fELF") && loader.is_none_or(|path| !path.contains(&0)));
    }
    for error in [Errno::ENOENT, Errno::ENOEXEC, Errno::EACCES, Errno::ELOOP] {
        let reason = explain(Some(head), error);
        assert!(!reason.is_empty() && !reason.contains(char::is_control), "{reason:?}");
    }
}

fn a_script_reads_back(bytes: &[u8]) {
    let mut word = b"/no-such-folder/".to_vec();
    word.extend(bytes.iter().take(100).take_while(|byte| !b" \t\r\n\0".contains(byte)));
    let script = |before: &[u8], after: &[u8]| [before, &word, after, bytes].concat();

    let unix = script(b"#! \t", b"\t -e\n");
    assert_eq!(identify(&unix), Format::Script { interpreter: &word, argument: b"-e" });
    assert_eq!(foresee(&identify(&unix)), None);
    assert!(explain(Some(&unix), Errno::ENOENT).starts_with("its interpreter /no-such-folder/"));

    assert!(explain(Some(&script(b"#!", b"\r\n")), Errno::ENOENT).contains("CRLF"));
    let through_env = script(b"#!/usr/bin/env ", b"\r\n");
    assert!(foresee(&identify(&through_env)).is_some_and(|reason| reason.contains("CRLF")));
}

fn an_elf_file_reads_back(
    (is_64_bit, is_big_endian, machine, index): Shape,
    rest: &[u8],
) -> Vec<u8> {
    let (number, machine) =
        [(62, "x86_64"), (183, "aarch64"), (22, "s390x"), (40, "arm")][usize::from(machine) % 4];
    let mut loader = b"/lib/".to_vec();
    loader.extend(rest.iter().take_while(|&&byte| byte != 0));
    let (word, header_size, entry_size) = if is_64_bit { (8, 64, 56) } else { (4, 52, 32) };
    let count = usize::from(index % 4) + 1;

    let mut file = b"\x7fELF".to_vec();
    file.extend([1 + u8::from(is_64_bit), 1 + u8::from(is_big_endian), 1]);
    file.resize(16, 0);
    let mut put = |fields: &[(usize, usize)]| {
        for &(value, size) in fields {
            let mut digits = (value as u64).to_le_bytes()[..size].to_vec();
            if is_big_endian {
                digits.reverse();
            }
            file.extend(digits);
        }
    };
    // The fields in the order of elf(5), from e_type on.
    put(&[(2, 2), (number, 2), (1, 4), (0, word), (header_size, word), (0, word), (0, 4)]);
    put(&[(header_size, 2), (entry_size, 2), (count, 2), (0, 2), (0, 2), (0, 2)]);
    for kind in std::iter::repeat_n(1, count - 1).chain([3]) {
        let (flags_early, flags_late) = if is_64_bit { (4, 0) } else { (0, 4) };
        put(&[(kind, 4), (4, flags_early), (header_size + count * entry_size, word)]);
        put(&[(0, word), (0, word), (loader.len() + 1, word), (0, word), (4, flags_late)]);
        put(&[(1, word)]);
    }
    file.extend(loader.iter().chain(&[0]));

    assert_eq!(identify(&file), Format::Elf { machine, loader: Some(&loader) });
    assert!(explain(Some(&file), Errno::ENOENT).starts_with("its ELF loader /lib/"));
    assert_eq!(explain(Some(&file), Errno::ENOEXEC).contains("built for"), machine != ARCH);
    file
}
